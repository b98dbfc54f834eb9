"""Waiting for runs of another DAG to reach a state."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import TYPE_CHECKING, Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.trigger import TriggerEvent
from tidegate.sdk.waits.wait import Wait, moment_of
from tidegate.triggers.native import NativeTrigger

if TYPE_CHECKING:
    from tidegate.model.manifest import Graph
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


def tasks_in_group(graph: Graph, group_id: str) -> list[str]:
    return [task.task_id for task in graph.tasks if f"{task.group}.".startswith(f"{group_id}.")]


def states_in(awaited: AwaitedRun, task_ids: Collection[str], group_id: str | None) -> set[str]:
    """Of those tasks, or else of the run. What does not exist or has not begun is `none`."""
    run = wait_context().find_run(awaited)
    if run is None:
        return {"none"}
    if group_id:
        task_ids = tasks_in_group(wait_context().graph(run.graph), group_id)
    if not task_ids:
        return {"none" if group_id else run.state}
    return {state or "none" for each in task_ids for state in wait_context().task_states(run, each)}


def _awaited(dag_id: str, run_ids: Sequence[str], dates: Sequence[datetime]) -> list[AwaitedRun]:
    from tidegate.model.orders import AwaitedRun  # It brings pydantic, which is slow.

    by_id = [AwaitedRun(dag_id=dag_id, run_id=each) for each in run_ids]
    return by_id or [AwaitedRun(dag_id=dag_id, logical_date=date) for date in dates]


class WorkflowTrigger(NativeTrigger):
    """What `ExternalTaskSensor` waits for. Its payload's `status` says how the wait ended."""

    def __init__(
        self,
        external_dag_id: str,
        run_ids: Sequence[str] | None = None,
        execution_dates: Sequence[datetime] | None = None,
        logical_dates: Sequence[datetime] | None = None,
        external_task_ids: Collection[str] | None = None,
        external_task_group_id: str | None = None,
        failed_states: Collection[str] | None = None,
        skipped_states: Collection[str] | None = None,
        allowed_states: Collection[str] | None = None,
        poke_interval: float = 2.0,
        soft_fail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        dates = logical_dates or execution_dates or ()
        if not run_ids and not dates:
            raise Invalid("WorkflowTrigger needs run_ids or logical_dates.")
        self.external_dag_id = external_dag_id
        self.run_ids = list(run_ids or ())
        self.logical_dates = [moment_of("logical_dates", date) for date in dates]
        self.external_task_ids = list(external_task_ids or ())
        self.external_task_group_id = external_task_group_id
        self.failed_states = list(map(str, failed_states or ()))
        self.skipped_states = list(map(str, skipped_states or ()))
        self.allowed_states = list(map(str, allowed_states or ()))
        self.poke_interval, self.soft_fail = poke_interval, soft_fail

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return self._serialized(
            *("external_dag_id", "run_ids", "logical_dates"),
            *("external_task_ids", "external_task_group_id", "poke_interval", "soft_fail"),
            *("failed_states", "skipped_states", "allowed_states"),
        )

    def look(self) -> TriggerEvent | Wait:
        found = {
            run: states_in(run, self.external_task_ids, self.external_task_group_id)
            for run in _awaited(self.external_dag_id, self.run_ids, self.logical_dates)
        }
        for status, ending in (("failed", self.failed_states), ("skipped", self.skipped_states)):
            if any(states.intersection(ending) for states in found.values()):
                return TriggerEvent({"status": status})
        # As in Airflow, with no allowed states any will do.
        allowed = {*self.allowed_states} or {*chain(*found.values())} - {"none"}
        if not (unmet := [run for run, states in found.items() if not states <= allowed]):
            return TriggerEvent({"status": "success"})
        watched = [*(self.allowed_states or ["running"]), *self.failed_states, *self.skipped_states]
        return wait_for_runs(f"run {run_name(unmet[0])} of {self.external_dag_id}", unmet, watched)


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
        return _awaited(self.dag_id, self.run_ids, self.execution_dates)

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
