"""A stack in memory whose worker runs a deployment's code, or answers in its place."""

import sys
from collections.abc import Callable
from contextlib import closing
from datetime import date, datetime
from typing import Any

from tidegate.control.jobs.registration import register
from tidegate.errors import Invalid
from tidegate.memory.stack import MemoryStack
from tidegate.memory.vault import MemoryVault
from tidegate.model import codec
from tidegate.model.orders import CheckReply, Outcome, PollReply, WorkOrder, XCom
from tidegate.model.record import R
from tidegate.ports import Clock
from tidegate.runtime import Worker
from tidegate.sdk.secrets.lookup import Stored
from tidegate.settings import DEFAULT_PROFILE
from tidegate.testing.deployment import Deployment, environment, stored_variables
from tidegate.zones import utc, zone

Moment = date | str


class WorkingStack(MemoryStack):
    """`stand_in` gives the outcome of a try whose code is not to run, and None for any other."""

    def __init__(
        self,
        deployment: Deployment,
        clock: Clock,
        stand_in: Callable[[WorkOrder], Outcome | None],
        *,
        callbacks: bool = True,
        checks: bool = True,
        isolate: Callable[[], bool] = lambda: False,
        vault: MemoryVault | None = None,
    ) -> None:
        super().__init__(clock, self._work)
        self._vault = vault or self.vault
        for key, text in stored_variables().items():  # Those that the test itself has set.
            self._vault.kept["variables", key] = Stored(text)
        self._deployment = deployment
        self._stand_in = stand_in
        self._callbacks = callbacks
        self._checks = checks
        self._isolate = isolate
        register(self.services, deployment.release)

    def all(self, kind: type[R]) -> list[R]:
        return [record for record in self.store.records.values() if isinstance(record, kind)]

    def assumed_success(self, order: WorkOrder) -> Outcome:
        """A task that is mapped over this one's result gets one instance."""
        graph = self.services.catalog.graph(self._deployment.spec(order.dag_id).graph)
        names = graph.mapped_over.get(order.task_id, ())
        return Outcome(state="success", xcoms=dict.fromkeys(names, XCom(text="[null]", length=1)))

    def _work(self, payload: dict[str, Any]) -> Any:
        if payload["kind"] in ("callback", "deadline") and not self._callbacks:
            return {}
        if payload["kind"] == "check" and not self._checks:
            return codec.to_plain(CheckReply(failure=None))
        if payload["kind"] == "poll":
            # A trigger may use up what it finds, which a test must not do to the real thing.
            return codec.to_plain(PollReply())
        if payload["kind"] == "task":
            outcome = self._stand_in(codec.from_plain(WorkOrder, payload))
            if outcome:
                return codec.to_plain(outcome)
        deployment, blobs = self._deployment, self.services.blobs
        # Made anew, since pytest gives each test another `sys.stdout`.
        worker = Worker(
            self.store,
            blobs,
            self.clock,
            dags=deployment.source,
            vault=self._vault,
            terminal=sys.stdout,
            isolate=payload["kind"] == "task" and self._isolate(),
        )
        with (
            closing(worker),
            environment(deployment.settings.profiles[DEFAULT_PROFILE].environment),
        ):
            return worker.handle(payload)


def moment_in(timezone: str, given: Moment) -> datetime:
    try:
        moment = datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
    except ValueError:
        raise Invalid(f"{given!r} is not a date such as 2026-01-31 or 2026-01-31 09:00.") from None
    return utc(moment, zone(timezone))
