"""A DAG and its tasks, in Airflow's words. A field with a default is the same for every DAG."""

from datetime import datetime, timedelta
from typing import Any, Self

from pydantic import BaseModel

from tidegate.control.views.dags import DagView, next_run_after
from tidegate.model.conditions import Condition, OnAsset
from tidegate.model.dags import DagState
from tidegate.model.manifest import DagSpec, Graph, Manifest, TaskSpec, alias_id
from tidegate.model.ticks import Tick

DEFAULT_POOL = "default_pool"


class PlannedRun(BaseModel):
    run_after: datetime
    logical_date: datetime
    data_interval_start: datetime
    data_interval_end: datetime
    partition_key: str | None
    partition_date: datetime | None

    @classmethod
    def of(cls, tick: Tick) -> Self:
        return cls(
            run_after=tick.run_after,
            logical_date=tick.logical_date,
            data_interval_start=tick.interval_start,
            data_interval_end=tick.interval_end,
            partition_key=tick.partition_key,
            partition_date=tick.logical_date if tick.partition_key else None,
        )


class Tag(BaseModel):
    name: str
    dag_id: str
    dag_display_name: str


class LastRun(BaseModel):
    dag_run_id: str
    state: str
    cancelled: bool
    end_date: datetime

    @classmethod
    def of(cls, state: DagState) -> Self | None:
        if (run := state.last_run) is None:
            return None
        return cls(
            dag_run_id=run.run_id, state=run.state, cancelled=run.cancelled, end_date=run.end_date
        )


class Dag(BaseModel):
    dag_id: str
    dag_display_name: str
    description: str | None
    is_paused: bool
    is_stale: bool
    tags: list[Tag]
    owners: list[str]
    fileloc: str
    relative_fileloc: str
    last_parsed_time: datetime | None
    timetable_summary: str | None
    timetable_description: str | None
    timetable_periodic: bool
    timetable_partitioned: bool
    is_backfillable: bool
    max_active_runs: int
    max_active_tasks: int
    max_consecutive_failed_dag_runs: int
    has_task_concurrency_limits: bool
    next_dagrun_run_after: datetime | None
    next_dagrun_logical_date: datetime | None
    next_dagrun_data_interval_start: datetime | None
    next_dagrun_data_interval_end: datetime | None
    # Beyond Airflow: why its timetable last gave no answer, and the run that ended last.
    timetable_error: str | None
    last_run: LastRun | None
    active_runs_count: int
    # Only in local mode: a file that does not load stops a deploy.
    has_import_errors: bool
    file_token: str = ""
    last_parse_duration: None = None
    last_expired: None = None
    bundle_name: None = None
    bundle_version: None = None
    allowed_run_types: None = None

    @classmethod
    def of(cls, view: DagView, **more: Any) -> Self:
        spec, state, tick = view.dag.spec, view.dag.state, view.next_tick
        name = spec.display_name or spec.dag_id
        path = view.dag.manifest.path_of(spec)
        periodic = bool(spec.time and spec.time.periodic)
        return cls(
            dag_id=spec.dag_id,
            dag_display_name=name,
            description=spec.description,
            is_paused=state.paused,
            is_stale=state.retired,
            tags=[Tag(name=tag, dag_id=spec.dag_id, dag_display_name=name) for tag in spec.tags],
            owners=list(spec.owners),
            fileloc=path,
            has_import_errors=path in view.dag.manifest.broken_files,
            relative_fileloc=spec.file,
            last_parsed_time=view.deployed_at,
            timetable_summary=schedule_summary(spec),
            timetable_description=schedule_summary(spec),
            timetable_periodic=periodic,
            timetable_partitioned=bool(
                (spec.assets and spec.assets.partitioning) or (tick and tick.partition_key)
            ),
            is_backfillable=periodic,
            max_active_runs=spec.max_active_runs,
            max_active_tasks=spec.max_active_tasks,
            max_consecutive_failed_dag_runs=spec.max_consecutive_failures,
            has_task_concurrency_limits=spec.has_task_concurrency_limits,
            next_dagrun_run_after=next_run_after(view.dag),
            next_dagrun_logical_date=tick.logical_date if tick else None,
            next_dagrun_data_interval_start=tick.interval_start if tick else None,
            next_dagrun_data_interval_end=tick.interval_end if tick else None,
            timetable_error=state.timetable_error,
            last_run=LastRun.of(state),
            active_runs_count=len(state.active),
            **more,
        )


class DagDetails(Dag):
    catchup: bool
    start_date: datetime | None
    end_date: datetime | None
    timezone: str
    asset_expression: dict[str, Any] | None
    doc_md: str | None
    is_paused_upon_creation: bool
    concurrency: int
    last_parsed: datetime | None
    dag_run_timeout: timedelta | None
    params: dict[str, Any]
    render_template_as_native_obj: bool = False
    template_search_path: None = None
    default_args: None = None
    latest_dag_version: None = None

    @classmethod
    def in_full(cls, view: DagView, graph: Graph) -> Self:
        dag, spec, time = view.dag, view.dag.spec, view.dag.spec.time
        return cls.of(
            view,
            catchup=bool(time and time.catchup),
            start_date=time.start_date if time else graph.start_date,
            end_date=time.end_date if time else graph.end_date,
            dag_run_timeout=graph.timeout,
            params={
                name: {
                    "value": one.default,
                    "description": one.description,
                    "schema": one.constraints,
                    **({} if one.has_default else {"required": True}),
                }
                for name, one in graph.params.items()
            },
            timezone=spec.timezone,
            asset_expression=spec.assets and _expression(spec.assets.condition, dag.manifest),
            doc_md=graph.doc,
            is_paused_upon_creation=spec.start_paused,
            concurrency=graph.max_active_tasks,
            last_parsed=view.deployed_at,
        )


class TimeDelta(BaseModel):
    days: int
    seconds: int
    microseconds: int

    @classmethod
    def of(cls, span: timedelta) -> Self:
        return cls(days=span.days, seconds=span.seconds, microseconds=span.microseconds)


class Task(BaseModel):
    task_id: str
    task_display_name: str
    operator_name: str
    class_ref: dict[str, str | None]
    trigger_rule: str
    downstream_task_ids: list[str]
    retries: int
    retry_delay: TimeDelta
    retry_exponential_backoff: float
    is_mapped: bool
    depends_on_past: bool
    pool: str
    pool_slots: int
    priority_weight: int
    execution_timeout: TimeDelta | None
    start_date: datetime | None
    end_date: datetime | None
    # Beyond Airflow.
    task_group_id: str | None
    wait_for_downstream: bool = False
    extra_links: list[str]
    owner: None = None
    queue: None = None
    weight_rule: None = None
    ui_color: None = None
    ui_fgcolor: None = None
    template_fields: None = None
    doc_md: None = None
    params: None = None

    @classmethod
    def of(cls, task: TaskSpec, graph: Graph) -> Self:
        return cls(
            task_id=task.task_id,
            task_display_name=task.display_name or task.task_id,
            operator_name=task.operator,
            class_ref={"module_path": None, "class_name": task.operator},
            trigger_rule=task.trigger_rule,
            downstream_task_ids=sorted(graph.downstream[task.task_id]),
            retries=task.retries,
            retry_delay=TimeDelta.of(task.retry_delay),
            retry_exponential_backoff=task.retry_backoff,
            is_mapped=task.expansion is not None,
            depends_on_past=task.depends_on_past,
            pool=task.pool or DEFAULT_POOL,
            pool_slots=task.pool_slots,
            priority_weight=task.priority,
            execution_timeout=TimeDelta.of(timeout)
            if (timeout := task.execution_timeout)
            else None,
            start_date=task.start_date or graph.start_date,
            end_date=task.end_date or graph.end_date,
            task_group_id=task.group,
            extra_links=[name for name, _ in task.links],
        )


def schedule_summary(spec: DagSpec) -> str | None:
    if spec.time and spec.assets:
        return f"Asset {'and' if spec.assets.gates_ticks else 'or'} {spec.time.summary}"
    if spec.time:
        return spec.time.summary
    return "Asset" if spec.assets else None


def _expression(condition: Condition, manifest: Manifest) -> dict[str, Any]:
    if isinstance(condition, OnAsset):
        return _named(condition.asset_id, manifest)
    return {condition.kind: [_expression(part, manifest) for part in condition.parts]}


def _named(id: int, manifest: Manifest) -> dict[str, Any]:
    if asset := manifest.assets_by_id.get(id):
        ref = asset.ref
        return {"asset": {"id": ref.id, "name": ref.name, "uri": ref.uri, "group": ref.group}}
    for alias in manifest.aliases:
        if alias_id(alias.name) == id:
            return {"alias": {"name": alias.name, "group": alias.group}}
    return {"asset_ref": {"name": manifest.names[id]}}
