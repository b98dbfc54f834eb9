"""Runs and events as plain values, for a test to compare."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tidegate import limits
from tidegate.control.views.instances import InstanceScope, InstanceView, list_instances
from tidegate.control.views.outputs import read_xcom
from tidegate.control.views.paging import Selection
from tidegate.control.views.runs import RunScope
from tidegate.model.events import AssetEvent, EventStatus
from tidegate.model.orders import UNMAPPED
from tidegate.model.runs import Run, RunEvents, RunState, RunType, TaskInstance, TaskState
from tidegate.runtime.context.serialization import loads
from tidegate.sdk.graph.xcom_arg import RETURN_KEY
from tidegate.testing.stack import WorkingStack


@dataclass(frozen=True, kw_only=True)
class Event:
    id: int
    # The asset's name.
    asset: str
    uri: str
    timestamp: datetime
    extra: dict[str, Any]
    partition_key: str | None
    status: EventStatus
    # Why it was quarantined.
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class InstanceResult:
    task_id: str
    map_index: int
    state: TaskState | None
    try_number: int
    # Those of its run, by task and then by key.
    _xcoms: dict[str, dict[str, Any]] = field(repr=False, compare=False)

    def xcom_pull(self, task_ids: str | None = None, *, key: str = RETURN_KEY) -> Any:
        return self._xcoms.get(task_ids or _name(self), {}).get(key)


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """A run as it stood when this was made. An instance of a mapped task is named `copy[0]`."""

    dag_id: str
    run_id: str
    run_type: RunType
    state: RunState
    run_after: datetime
    logical_date: datetime | None
    data_interval_start: datetime | None
    data_interval_end: datetime | None
    partition_key: str | None
    partition_date: datetime | None
    conf: dict[str, Any]
    # Why the run failed, where its tasks do not say.
    error: str | None
    tasks: dict[str, TaskState | None]
    task_errors: dict[str, str]
    # By task, and then by key.
    xcoms: dict[str, dict[str, Any]] = field(repr=False)
    consumed: list[Event]
    emitted: list[Event]
    task_instances: list[InstanceResult] = field(default_factory=list, repr=False)

    def get_task_instances(self, state: Collection[str] | None = None) -> list[InstanceResult]:
        """This and the next are what tests ask of the run that Airflow's `dag.test()` gives."""
        wanted = [state] if isinstance(state, str) else state
        return [each for each in self.task_instances if not wanted or each.state in wanted]

    def get_task_instance(self, task_id: str, map_index: int = UNMAPPED) -> InstanceResult | None:
        by_place = {(each.task_id, each.map_index): each for each in self.task_instances}
        return by_place.get((task_id, map_index))


def event_of(event: AssetEvent) -> Event:
    return Event(
        id=event.id,
        asset=event.asset.name,
        uri=event.asset.uri,
        timestamp=event.timestamp,
        extra=event.extra,
        partition_key=event.partition_key,
        status=event.status,
        reason=event.reason,
    )


def results_of(stack: WorkingStack, runs: Iterable[Run]) -> list[RunResult]:
    emitted = defaultdict(list)
    for event in stack.all(AssetEvent):
        if source := event.source:
            emitted[source.dag_id, source.run_id].append(event_of(event))
    return [_result(stack, run, emitted[run.dag_id, run.run_id]) for run in runs]


def _result(stack: WorkingStack, run: Run, emitted: list[Event]) -> RunResult:
    services = stack.services
    scope = InstanceScope(runs=RunScope(dag_id=run.dag_id), run_id=run.run_id)
    page = list_instances(services, scope, Selection(keep=bool, limit=limits.INSTANCES_PER_RUN))
    views = {_name(view.record): view for view in page.entries}
    xcoms = {
        name: {key: loads(read_xcom(services, view, key)) for key in view.record.xcoms}
        for name, view in views.items()
    }
    taken = stack.store.get(RunEvents.at(run.dag_id, run.run_id))
    keys = [AssetEvent.at(event_id) for event_id in (taken.event_ids if taken else ())]
    return RunResult(
        dag_id=run.dag_id,
        run_id=run.run_id,
        run_type=run.run_type,
        state=run.state,
        run_after=run.run_after,
        logical_date=run.logical_date,
        data_interval_start=run.data_interval_start,
        data_interval_end=run.data_interval_end,
        partition_key=run.partition_key,
        partition_date=run.partition_date,
        conf=run.conf,
        error=run.error,
        tasks={name: view.record.state for name, view in views.items()},
        task_errors={name: view.record.error for name, view in views.items() if view.record.error},
        xcoms=xcoms,
        consumed=[event_of(event) for key in keys if (event := stack.store.get(key))],
        emitted=emitted,
        task_instances=[_instance(view, xcoms) for view in views.values()],
    )


def _instance(view: InstanceView, xcoms: dict[str, dict[str, Any]]) -> InstanceResult:
    record = view.record
    return InstanceResult(
        task_id=record.task_id,
        map_index=record.map_index,
        state=record.state,
        try_number=record.try_number,
        _xcoms=xcoms,
    )


def _name(instance: TaskInstance | InstanceResult) -> str:
    task_id, index = instance.task_id, instance.map_index
    return task_id if index == UNMAPPED else f"{task_id}[{index}]"
