"""The states of the state machine, carried out in this process."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from typing import Any

from tidegate.memory.agenda import Agenda
from tidegate.ports import Clock

Json = dict[str, Any]


class WorkerCrash(Exception):
    """Raised by a stand-in for a worker. Its text is the error's name, as Lambda would give it."""


class MemoryMachine:
    def __init__(
        self,
        agenda: Agenda,
        clock: Clock,
        runner: Callable[[Json], Json],
        worker: Callable[[Json], Any],
    ) -> None:
        self._agenda = agenda
        self._clock = clock
        self._runner = runner
        self._worker = worker
        self._awaiting: dict[str, tuple[str, Json]] = {}
        self._tokens = count()
        # How long each invocation of a worker seems to take.
        self.work_takes = timedelta()
        self.statuses: dict[str, str] = {}
        self.steps: dict[str, int] = {}

    def start(self, name: str, payload: Json) -> None:
        if name not in self.statuses:
            self.statuses[name], self.steps[name] = "running", 0
            self._advance_at(name, payload)

    def arn(self, name: str) -> str:
        return f"arn:aws:states:us-east-1:000000000000:execution:memory:{name}"

    def is_running(self, name: str) -> bool:
        return self.statuses.get(name) == "running"

    def resume(self, token: str) -> None:
        self._call_back(token, {})

    def fail(self, token: str, error: str, cause: str) -> None:
        self._call_back(token, {"crash": {"Error": error, "Cause": cause}})

    def _call_back(self, token: str, news: Json) -> None:
        if waiting := self._awaiting.pop(token, None):
            self._advance_at(waiting[0], {**waiting[1], **news})

    def work_remotely(self, order: Json, token: str) -> None:
        """What a queue's worker or a container does."""

        def work() -> None:
            news = self._invoke(order)
            self._agenda.add(
                partial(self._call_back, token, news), self._clock.now() + self.work_takes
            )

        self._agenda.add(work)

    def stop(self, name: str) -> None:
        if self.is_running(name):
            self.statuses[name] = "stopped"

    def _advance_at(self, name: str, state: Json, moment: datetime | None = None) -> None:
        self._agenda.add(partial(self._advance, name, state), moment)

    def _advance(self, name: str, state: Json) -> None:
        if not self.is_running(name):
            return
        self.steps[name] += 1
        state = self._runner(state)
        match state["do"]:
            case "work":
                self._agenda.add(partial(self._work, name, state))
            case "sleep":
                self._advance_at(name, state, datetime.fromisoformat(state["until"]))
            case "await" | "dispatch":
                self._agenda.add(partial(self._await, name, state))
            case ending:
                self.statuses[name] = "succeeded" if ending == "succeed" else "failed"

    def _work(self, name: str, state: Json) -> None:
        state = {**state, **self._invoke(state["order"])}
        self._advance_at(name, state, self._clock.now() + self.work_takes)

    def _invoke(self, order: Json) -> Json:
        try:
            return {"result": {"payload": self._worker(order)}}
        except WorkerCrash as crash:
            return {"crash": {"Error": str(crash), "Cause": ""}}

    def _await(self, name: str, state: Json) -> None:
        token = f"token-{next(self._tokens)}"
        self._awaiting[token] = (name, state)
        timed_out_at = self._clock.now() + timedelta(seconds=state["timeout"])
        self._agenda.add(partial(self.fail, token, "States.Timeout", ""), timed_out_at)
        self._runner({"cursor": state["cursor"], "token": token})
