"""Waiting for runs of another DAG to reach a state."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.trigger import TriggerEvent
from tidegate.sdk.waits.wait import Wait, moment_of
from tidegate.triggers.native import NativeTrigger

if TYPE_CHECKING:
    from tidegate.model.orders import AwaitedRun

# Only these states of a run or a task are announced.
ENDINGS = frozenset({"success", "failed", "skipped", "upstream_failed"})


def wait_for_runs(what: str, runs: Sequence[AwaitedRun], states: Sequence[str]) -> Wait:
    """With more runs than one wait can follow, the rest are followed as the first ones end."""
    return Wait(what, runs=tuple(runs[: limits.TOPICS_PER_WAIT]), polled=not {*states} <= ENDINGS)


def known_states(name: str, given: Collection[str], known: Sequence[str]) -> list[str]:
    states = [str(state) for state in ([given] if isinstance(given, str) else given)]
    if unknown := [state for state in states if state not in known]:
        raise Invalid(f"{name} holds {unknown[0]!r}. The states here are {', '.join(known)}.")
    return list(dict.fromkeys(states))


def run_name(run: AwaitedRun) -> str:
    return run.logical_date.isoformat() if run.logical_date else str(run.run_id)


class DagStateTrigger(NativeTrigger):
    """Fires once each run is in one of `states`. Its payload has the state of each by run id."""

    def __init__(
        self,
        dag_id: str,
        states: Sequence[str],
        run_ids: Sequence[str] | None = None,
        execution_dates: Sequence[datetime] | None = None,
        poll_interval: float = 5.0,
    ) -> None:
        if not run_ids and not execution_dates:
            raise Invalid("DagStateTrigger needs run_ids or execution_dates.")
        self.dag_id = dag_id
        self.states = [str(state) for state in states]
        self.run_ids = list(run_ids or ())
        self.execution_dates = [moment_of("execution_dates", d) for d in execution_dates or ()]

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return self._serialized("dag_id", "states", "run_ids", "execution_dates")

    def awaited(self) -> list[AwaitedRun]:
        from tidegate.model.orders import AwaitedRun  # It brings pydantic, which is slow.

        by_id = [AwaitedRun(dag_id=self.dag_id, run_id=each) for each in self.run_ids]
        dated = [AwaitedRun(dag_id=self.dag_id, logical_date=d) for d in self.execution_dates]
        return by_id or dated

    def look(self) -> TriggerEvent | Wait:
        found = [(each, wait_context().find_run(each)) for each in self.awaited()]
        if unmet := [each for each, run in found if not run or run.state not in self.states]:
            what = f"run {run_name(unmet[0])} of {self.dag_id} to be {' or '.join(self.states)}"
            return wait_for_runs(what, unmet, self.states)
        path, arguments = self.serialize()
        return TriggerEvent((path, arguments | {run.run_id: run.state for _, run in found if run}))


class TriggeredRunTrigger(DagStateTrigger):
    """For `TriggerDagRunOperator`. A run that was reset for its date keeps its own id."""

    def awaited(self) -> list[AwaitedRun]:
        [named] = super().awaited()
        if wait_context().find_run(named) or not self.execution_dates:
            return [named]
        return [replace(named, run_id=None, logical_date=self.execution_dates[0])]

    def look(self) -> TriggerEvent | Wait:
        run = wait_context().find_run(self.awaited()[0])
        if run and (run.ended or run.state in self.states):
            return TriggerEvent({"run_id": run.run_id, "state": run.state})
        return super().look()
