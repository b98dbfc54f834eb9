"""Task instances and their tries."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from tidegate.control.views import instances, outputs
from tidegate.control.views.dags import Dags
from tidegate.control.views.instances import InstanceScope, InstanceView
from tidegate.control.views.paging import Page
from tidegate.control.views.runs import RunScope
from tidegate.errors import NotFound
from tidegate.model.orders import UNMAPPED
from tidegate.model.rendered import Rendered
from tidegate.model.strands import Instance
from tidegate_functions.api.dag_bodies import DEFAULT_POOL
from tidegate_functions.api.filters import (
    RunDates,
    Span,
    StartAndEnd,
    among,
    fits,
    seconds_between,
    zone_of,
)
from tidegate_functions.api.lists import Collection, ListQuery, Orders, paging
from tidegate_functions.api.routing import MapIndex, Name, Number, Router, unless_every
from tidegate_functions.api.runs import RUN, Action

router = Router()

INSTANCES = f"{RUN}/taskInstances"
INSTANCE = f"{INSTANCES}/<task_id>"

StateFilter = Literal[
    "none",
    "no_status",
    "scheduled",
    "queued",
    "running",
    "success",
    "failed",
    "skipped",
    "upstream_failed",
    "up_for_retry",
    "up_for_reschedule",
    "deferred",
    "awaiting_input",
    "restarting",
    "removed",
]
_ORDERS: Orders[InstanceView] = {
    "run_after": None,
    "id": None,
    "task_id": lambda view: view.record.task_id,
    "map_index": lambda view: view.record.map_index,
    "rendered_map_index": lambda view: (
        view.record.rendered_map_index or "",
        view.record.map_index,
    ),
    "state": lambda view: view.record.state,
    "try_number": lambda view: view.record.try_number,
    "operator": lambda view: view.task.operator,
    "start_date": lambda view: view.record.start_date,
    "end_date": lambda view: view.record.end_date,
    "duration": lambda view: seconds_between(view.record.start_date, view.record.end_date),
    "logical_date": lambda view: view.run.logical_date,
    "data_interval_start": lambda view: view.run.data_interval_start,
    "data_interval_end": lambda view: view.run.data_interval_end,
}


def _name_of(view: InstanceView) -> str | None:
    record = view.record
    return record.rendered_map_index or (
        None if record.map_index == UNMAPPED else str(record.map_index)
    )


class TaskInstance(BaseModel):
    id: UUID
    dag_id: str
    dag_display_name: str
    dag_run_id: str
    task_id: str
    task_display_name: str
    map_index: int
    state: str | None
    logical_date: datetime | None
    run_after: datetime
    scheduled_when: datetime | None
    queued_when: datetime | None
    start_date: datetime | None
    end_date: datetime | None
    duration: float | None
    try_number: int
    max_tries: int
    operator: str
    operator_name: str
    pool: str
    pool_slots: int
    priority_weight: int
    rendered_map_index: str | None
    executor: str
    queue: str | None
    # Beyond Airflow: why the try failed, and what the instance waits for, in one line each.
    error: str | None
    waiting_for: str | None
    # Beyond Airflow: when the try first deferred, and when it last began to work again.
    deferred_at: datetime | None
    resumed_at: datetime | None
    # Beyond Airflow: when its wait times out. None if it never does.
    gives_up_at: datetime | None
    # Beyond Airflow: when its next try starts, and who cut this one short or marked it.
    retry_at: datetime | None
    action: Action | None
    rendered_fields: dict[str, Any] = Field(default={})
    # Beyond Airflow: what `expand` gave it, or its group.
    mapped_input: dict[str, Any] = Field(default={})
    executor_config: str = "{}"
    note: str | None = None
    hostname: None = None
    unixname: None = None
    pid: None = None
    trigger: None = None
    triggerer_job: None = None
    dag_version: None = None

    @classmethod
    def of(cls, view: InstanceView, dags: Dags) -> Self:
        record = view.record
        placement = view.task.placed(moved=record.moved).placement
        waits = record.state in ("deferred", "up_for_reschedule", "awaiting_input")
        return cls(
            id=record.id,
            dag_id=record.dag_id,
            dag_display_name=dags.display_name(record.dag_id),
            dag_run_id=record.run_id,
            task_id=record.task_id,
            task_display_name=view.task.display_name or record.task_id,
            map_index=record.map_index,
            state=record.state,
            logical_date=view.run.logical_date,
            run_after=view.run.run_after,
            scheduled_when=record.scheduled_at,
            queued_when=record.scheduled_at,
            start_date=record.start_date,
            end_date=record.end_date,
            duration=seconds_between(record.start_date, record.end_date),
            try_number=record.try_number,
            # Airflow's count leaves out the first try.
            max_tries=record.max_tries - 1,
            operator=view.task.operator,
            operator_name=view.task.operator,
            pool=view.task.pool or DEFAULT_POOL,
            pool_slots=view.task.pool_slots,
            priority_weight=view.task.priority,
            rendered_map_index=_name_of(view),
            executor=placement.executor,
            queue=placement.profile if placement.executor == "queue" else None,
            error=record.error,
            waiting_for=record.waiting_for,
            deferred_at=record.deferred_at,
            resumed_at=record.resumed_at,
            gives_up_at=record.deferral.gives_up_at if record.deferral and waits else None,
            retry_at=record.retry_at if record.state == "up_for_retry" else None,
            action=Action.of(record.action) if record.action else None,
        )

    def called_with(self, rendered: Rendered) -> Self:
        return self.model_copy(
            update={"rendered_fields": rendered.fields, "mapped_input": rendered.mapped_input}
        )


class TaskInstanceCollection(Collection):
    task_instances: list[TaskInstance]


class TryCollection(BaseModel):
    task_instances: list[TaskInstance]
    total_entries: int


class MappedQuery(ListQuery, RunDates, StartAndEnd):
    state: list[StateFilter] = Field(default=[])
    map_index: list[int] = Field(default=[])
    try_number: list[int] = Field(default=[])
    operator: list[str] = Field(default=[])
    pool: list[str] = Field(default=[])
    operator_name_pattern: str | None = None
    operator_name_prefix_pattern: str | None = None


class InstanceQuery(MappedQuery):
    task_id: str | None = None
    task_display_name_pattern: str | None = None
    task_display_name_prefix_pattern: str | None = None
    dag_id_pattern: str | None = None
    dag_id_prefix_pattern: str | None = None
    run_id_pattern: str | None = None
    run_id_prefix_pattern: str | None = None


@router.get(INSTANCES, summary="List task instances")
def list_instances(
    dag_id: Name, dag_run_id: Name, query: Annotated[InstanceQuery, Query()]
) -> TaskInstanceCollection:
    dags, only = Dags(router.services), unless_every(dag_id)
    local = zone_of(dags, only)
    due, dated, started, ended = (
        Span.of(query, name, local)
        for name in ("run_after", "logical_date", "start_date", "end_date")
    )
    states = [None if state in ("none", "no_status") else state for state in query.state]

    def keep(view: InstanceView) -> bool:
        record, operator = view.record, view.task.operator
        return (
            view.run.run_after in due
            and view.run.logical_date in dated
            and record.start_date in started
            and record.end_date in ended
            and among(record.state, states)
            and among(record.map_index, query.map_index)
            and among(record.try_number, query.try_number)
            and among(view.task.pool or DEFAULT_POOL, query.pool)
            and among(operator, query.operator)
            and fits(operator, query.operator_name_pattern, query.operator_name_prefix_pattern)
            and fits(record.dag_id, query.dag_id_pattern, query.dag_id_prefix_pattern)
            and fits(record.run_id, query.run_id_pattern, query.run_id_prefix_pattern)
            and fits(
                view.task.display_name or record.task_id,
                query.task_display_name_pattern,
                query.task_display_name_prefix_pattern,
            )
        )

    scope = InstanceScope(
        runs=RunScope(dag_id=only, earliest=due.earliest, latest=due.latest),
        run_id=unless_every(dag_run_id),
        task_id=query.task_id or None,
    )
    page = instances.list_instances(router.services, scope, query.select(keep, _ORDERS))
    if scope.run_id:
        found = _listed(page.entries, dags)
    else:
        # Lists across runs are for charts and searches, which a read for each entry would slow.
        found = [TaskInstance.of(view, dags) for view in page.entries]
    return TaskInstanceCollection(task_instances=found, **paging(page))


@router.get(f"{INSTANCE}/listMapped", summary="List the instances of a mapped task")
def list_mapped(
    dag_id: Name, dag_run_id: Name, task_id: Name, query: Annotated[MappedQuery, Query()]
) -> TaskInstanceCollection:
    of_task = InstanceQuery(task_id=task_id, **query.model_dump())
    found: TaskInstanceCollection = list_instances(dag_id, dag_run_id, of_task)
    if any(instance.map_index == UNMAPPED for instance in found.task_instances):
        if not _view(dag_id, dag_run_id, task_id, UNMAPPED).task.expansion:
            raise NotFound(f"Task {task_id!r} is not mapped.")
        # It has not been expanded yet, or was expanded over nothing.
        return TaskInstanceCollection(task_instances=[], **paging(Page([], 0)))
    return found


@router.get(INSTANCE, summary="Get a task instance")
def get_instance(dag_id: Name, dag_run_id: Name, task_id: Name) -> TaskInstance:
    return _whole(_view(dag_id, dag_run_id, task_id, UNMAPPED))


@router.get(f"{INSTANCE}/tries", summary="List the tries of a task instance")
def list_tries(
    dag_id: Name, dag_run_id: Name, task_id: Name, map_index: int = UNMAPPED
) -> TryCollection:
    return _tries(_tried(dag_id, dag_run_id, task_id, map_index))


@router.get(f"{INSTANCE}/tries/<try_number>", summary="Get a try")
def get_try(
    dag_id: Name, dag_run_id: Name, task_id: Name, try_number: Number, map_index: int = UNMAPPED
) -> TaskInstance:
    made = instances.get_try(_tried(dag_id, dag_run_id, task_id, map_index), try_number)
    return _whole(made)


@router.get(f"{INSTANCE}/<map_index>", summary="Get a mapped task instance")
def get_mapped(dag_id: Name, dag_run_id: Name, task_id: Name, map_index: MapIndex) -> TaskInstance:
    return _whole(_view(dag_id, dag_run_id, task_id, map_index))


@router.get(f"{INSTANCE}/<map_index>/tries", summary="List the tries of a mapped task instance")
def list_mapped_tries(
    dag_id: Name, dag_run_id: Name, task_id: Name, map_index: MapIndex
) -> TryCollection:
    return _tries(_tried(dag_id, dag_run_id, task_id, map_index))


@router.get(f"{INSTANCE}/<map_index>/tries/<try_number>", summary="Get a mapped instance's try")
def get_mapped_try(
    dag_id: Name, dag_run_id: Name, task_id: Name, map_index: MapIndex, try_number: Number
) -> TaskInstance:
    made = instances.get_try(_tried(dag_id, dag_run_id, task_id, map_index), try_number)
    return _whole(made)


def _view(dag_id: str, run_id: str, task_id: str, map_index: int) -> InstanceView:
    return instances.get_instance(router.services, dag_id, run_id, Instance(task_id, map_index))


def _tried(dag_id: str, run_id: str, task_id: str, map_index: int) -> InstanceView:
    return instances.get_tried(router.services, dag_id, run_id, Instance(task_id, map_index))


def _whole(view: InstanceView) -> TaskInstance:
    rendered = outputs.read_rendered(router.services, view)
    return TaskInstance.of(view, Dags(router.services)).called_with(rendered)


def _listed(views: Sequence[InstanceView], dags: Dags) -> list[TaskInstance]:
    pairs = zip(views, outputs.read_all_rendered(router.services, views), strict=True)
    return [TaskInstance.of(view, dags).called_with(rendered) for view, rendered in pairs]


def _tries(view: InstanceView) -> TryCollection:
    tries = _listed(instances.tries(view), Dags(router.services))
    return TryCollection(task_instances=tries, total_entries=len(tries))
