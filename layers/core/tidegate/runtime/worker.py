"""Work orders in, outcomes out, both as plain JSON values."""

import fcntl
import json
import os
import sys
import tempfile
import time
import weakref
from collections.abc import Callable
from contextlib import chdir
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, TextIO

import pendulum

from tidegate import limits
from tidegate.model import codec
from tidegate.model.manifest import Graph
from tidegate.model.orders import Outcome, WorkOrder, outcome_key
from tidegate.model.runs import DateClaim, Progress, Run, TaskInstance
from tidegate.ports import Blobs, Clock, Reader
from tidegate.runtime.code import CodeCache, DagSource
from tidegate.runtime.context.standing import is_awaited
from tidegate.runtime.orders import AnyOrder, Json, carry_out, log_folder_of, order_in, reply_after
from tidegate.runtime.parent import Birth
from tidegate.runtime.process.deaths import Death
from tidegate.runtime.process.folders import fresh_folder
from tidegate.runtime.process.log import Spool, output_to
from tidegate.runtime.process.remote import Ports
from tidegate.runtime.process.time_limits import TimeLimits
from tidegate.runtime.session import Surroundings
from tidegate.runtime.supervisor import Parents, Supervision
from tidegate.sdk.secrets.lookup import Vault


class Worker:
    """Keep one for the life of a process. It carries out one order at a time.

    DAGs come from the bucket unless `dags` is given. Without a `vault`, variables and connections
    come from the environment alone. A `terminal` shows the output. With one, user code runs in
    this very process, so that debuggers work, unless `isolate` is set.
    """

    def __init__(
        self,
        store: Reader,
        blobs: Blobs,
        clock: Clock,
        *,
        dags: DagSource | None = None,
        vault: Vault | None = None,
        terminal: TextIO | None = None,
        isolate: bool = False,
        look_seconds: float = limits.CANCEL_LOOK_SECONDS,
    ) -> None:
        self._store, self._blobs, self._clock, self._vault = store, blobs, clock, vault
        self._dags = dags or CodeCache(blobs)
        self._terminal = terminal
        self._isolates = isolate or terminal is None
        self._look_seconds = look_seconds
        with tempfile.TemporaryFile() as file:
            self._log = os.dup(file.fileno())
        # It is cut short while others hold it open, so every write must find its end anew.
        fcntl.fcntl(self._log, fcntl.F_SETFL, os.O_APPEND)
        self._parents = Parents(self._log)
        # Ends its processes. That also happens when the worker is dropped, or this process ends.
        self.close = weakref.finalize(self, _close, self._parents, self._log)

    def handle(
        self,
        payload: dict[str, Any],
        deadline: datetime | None = None,
        wanted: Callable[[], bool] = lambda: True,
    ) -> dict[str, Any]:
        """`deadline` is when this process will be killed. User code is stopped just before.

        It is also stopped once `wanted` is false, or the table shows that its try is over.
        """
        order = order_in(payload)
        echo = self._terminal if self._isolates else None
        spool = Spool(self._log, self._blobs, log_folder_of(order), self._clock, echo)
        with fresh_folder() as folder:
            try:
                if self._isolates:
                    reply = self._in_a_fork(order, deadline, folder, spool, wanted)
                else:
                    reply = self._in_this_process(order, deadline, folder)
            finally:
                spool.finish()
        return self._outcome(order, reply) if isinstance(order, WorkOrder) else reply

    def _outcome(self, order: WorkOrder, reply: Json) -> Json:
        reply["answers"] = order.name
        encoded = json.dumps(reply, separators=(",", ":")).encode()
        if len(encoded) <= limits.INLINE_OUTCOME_BYTES:
            return reply
        digest = codec.digest(encoded)
        self._blobs.put(outcome_key(order, digest), encoded)
        return {"stored": digest}

    def _in_a_fork(
        self,
        order: AnyOrder,
        deadline: datetime | None,
        folder: Path,
        spool: Spool,
        wanted: Callable[[], bool],
    ) -> Json:
        _warm_up()
        code = self._dags.unpack(order.code) if isinstance(self._dags, CodeCache) else order.code
        birth = Birth(
            order=order,
            file=f"{code}/{order.file}",
            deadline=deadline,
            folder=str(folder),
            dags=self._dags,
            clock=self._clock,
            has_vault=self._vault is not None,
            imports=True,
        )
        ports = Ports(self._store, self._blobs, self._clock, self._vault)
        awaited = self._looking_now_and_then(order)
        supervision = Supervision(
            self._parents, birth, ports, spool, lambda: wanted() and awaited()
        )
        reply = supervision.run(codec.to_plain(order))
        return reply_after(reply, order) if isinstance(reply, Death) else reply

    def _looking_now_and_then(self, order: AnyOrder) -> Callable[[], bool]:
        look_at = time.monotonic() + self._look_seconds

        def awaited() -> bool:
            nonlocal look_at
            if time.monotonic() < look_at or not isinstance(order, WorkOrder):
                return True
            look_at = time.monotonic() + self._look_seconds
            return is_awaited(order, self._store, self._blobs)

        return awaited

    def _in_this_process(self, order: AnyOrder, deadline: datetime | None, folder: Path) -> Json:
        environment, path = dict(os.environ), list(sys.path)
        try:
            with chdir(folder), output_to(self._log, self._clock, self._terminal) as log:
                around = Surroundings(
                    store=self._store,
                    blobs=self._blobs,
                    clock=self._clock,
                    dags=self._dags,
                    vault=self._vault,
                    log=log,
                    limits=TimeLimits(self._clock, deadline),
                )
                return carry_out(order, around)
        finally:
            for name in os.environ.keys() - environment.keys():
                del os.environ[name]
            os.environ.update(environment.items() - os.environ.items())
            sys.path[:] = path


def _close(parents: Parents, log: int) -> None:
    parents.end()
    os.close(log)


@cache
def _warm_up() -> None:
    """What is made on first use, and which each try would otherwise make again."""
    codec.prepare(Outcome, Run, TaskInstance, Progress, DateClaim, Graph)
    pendulum.now("UTC").format("YYYY-MM-DD")
