"""The worker's side of a try: it gives the order, serves the try's calls and keeps the time."""

import logging
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from tidegate import limits
from tidegate.runtime.orders import Json
from tidegate.runtime.parent import CANCEL_SIGNAL, Birth, run_parent
from tidegate.runtime.process import remote
from tidegate.runtime.process.children import end_descendants
from tidegate.runtime.process.deaths import Death, death_of, lambda_memory, memory_kills
from tidegate.runtime.process.forks import Exit, Parent
from tidegate.runtime.process.line import Call, HungUp
from tidegate.runtime.process.log import Spool
from tidegate.runtime.process.time_limits import OUT_OF_TIME, SECONDS_TO_UNWIND, TimeLimits
from tidegate.sdk.secrets.lookup import mask_secret

_LOOK_SECONDS = 0.25
# For a process to write where it was, as it is killed.
_LAST_WORDS_SECONDS = 0.3
# Of the parents that are idle. They take memory from the try that runs.
_PARENTS_KEPT = 16
_IDLE_BYTES = 128 * limits.MIB
_IDLE_SHARE = 1 / 8
_CANCELLED = Death("The try was stopped, since its task was cancelled, cleared or marked.")
_NO_ANSWER = "It did not stop when asked, as a call into C code does not, so it was killed."


class Parents:
    """The parents of the DAG files that were used last."""

    def __init__(self, log: int) -> None:
        self._log = log
        # The most recently used comes last.
        self._kept: dict[str, Parent] = {}

    def warm(self, birth: Birth) -> Parent | None:
        own = self._kept.pop(birth.file, None)
        room = min(_IDLE_BYTES, (lambda_memory() or math.inf) * _IDLE_SHARE)
        while (
            len(self._kept) > _PARENTS_KEPT or sum(p.own_bytes for p in self._kept.values()) > room
        ):
            self._kept.pop(next(iter(self._kept))).end()
        return self._kept.setdefault(birth.file, own) if own and not own.exit() else None

    def start(self, birth: Birth) -> Parent:
        if old := self._kept.pop(birth.file, None):
            old.end()
        # Or the fork would write it again.
        for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
            with suppress(OSError, ValueError):
                stream.flush()
        return self._kept.setdefault(birth.file, Parent(partial(run_parent, birth), self._log))

    def end(self) -> None:
        while self._kept:
            self._kept.popitem()[1].end()


@dataclass(frozen=True)
class _Alarm:
    at: float
    death: Death


class Supervision:
    """One order. `wanted` says whether anybody still waits for it."""

    def __init__(
        self,
        parents: Parents,
        birth: Birth,
        ports: remote.Ports,
        spool: Spool,
        wanted: Callable[[], bool],
    ) -> None:
        self._parents, self._birth, self._ports = parents, birth, ports
        self._spool, self._wanted = spool, wanted
        self._memory_kills = memory_kills()
        warm = parents.warm(birth)
        self._parent, self._is_new = warm or parents.start(birth), not warm
        # The try's process, once it has the order.
        self._pid: int | None = None
        self._answer: Json | None = None
        self._death: Death | None = None
        self._alarms: dict[str, _Alarm] = {}
        if (left := TimeLimits(birth.clock, birth.deadline).until_killed()) is not None:
            self._set_alarm("worker", left.total_seconds(), Death(OUT_OF_TIME, "time"))

    def run(self, payload: Json) -> Json | Death:
        try:
            while (ended := self._step(payload)) is None:
                self._spool.follow()
        except BaseException:
            self._parent.end()
            raise
        if self._answer is None:
            death = self._death or death_of(
                ended, memory=lambda_memory(), killed_for_memory=memory_kills() > self._memory_kills
            )
            self._spool.note(logging.ERROR, death.reason)
            return death
        if "error" in self._answer:
            raise remote.revived(self._answer["error"])
        return dict(self._answer["reply"])

    def _step(self, payload: Json) -> Exit | None:
        """How the try's process ended, once it has."""
        if self._answer is None:
            self._keep_watch()
        soonest = min((alarm.at for alarm in self._alarms.values()), default=math.inf)
        try:
            call = self._parent.take_call(min(_LOOK_SECONDS, soonest - time.monotonic()))
        except HungUp:
            return self._after_parent()
        return self._serve(call, payload) if call else None

    def _serve(self, call: Call, payload: Json) -> Exit | None:
        given, birth = call.arguments, self._birth
        match call.name:
            case "order":
                deadline = birth.deadline and birth.deadline.isoformat()
                order = {"payload": payload, "deadline": deadline, "folder": birth.folder}
                if call.answer(order | {"environment": dict(os.environ)}):
                    self._pid = given["pid"]
            case "answer":
                call.answer()
                if given["pid"] == self._pid:
                    self._answer, self._alarms = given, {}
                    # Meanwhile its process ends.
                    self._spool.store_lines()
            case "ended":
                call.answer(self._answer and self._answer["modules"])
                self._parent.own_bytes = given["own_bytes"]
                return Exit(*given["exit"]) if self._pid else None
            case "unfit":
                call.answer()
                self._parent = self._parents.start(replace(birth, imports=False))
            case "secret":
                mask_secret(given["text"])
                call.answer()
            case "watch":
                self._set_alarm("task", given["seconds"], Death(f"{given['reason']} {_NO_ANSWER}"))
                call.answer()
            case _:
                self._ports.serve(call)
        return None

    def _after_parent(self) -> Exit | None:
        """It has ended: while it was idle, in the import, or by the hand of its try."""
        if self._pid:
            end_descendants(self._pid, session=self._pid)
        self._parent.end()
        if self._pid or self._is_new or self._death:
            return self._parent.exit()
        self._parent, self._is_new = self._parents.start(self._birth), True
        return None

    def _set_alarm(self, name: str, seconds: float | None, death: Death) -> None:
        self._alarms.pop(name, None)
        if seconds is not None:
            self._alarms[name] = _Alarm(time.monotonic() + seconds, death)

    def _keep_watch(self) -> None:
        if self._death is None and not self._wanted():
            self._death = _CANCELLED
            self._signal(CANCEL_SIGNAL)
            self._set_alarm("cancel", SECONDS_TO_UNWIND, _CANCELLED)
        for name, alarm in list(self._alarms.items()):
            if alarm.at <= time.monotonic():
                self._death, self._alarms = self._death or alarm.death, {}
                # At this signal Python's fault handler writes where the code was.
                self._signal(signal.SIGKILL if name == "kill" else signal.SIGABRT)
                self._set_alarm("kill", _LAST_WORDS_SECONDS, alarm.death)
                return

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid or self._parent.pid, number)
