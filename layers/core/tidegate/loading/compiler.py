"""From `DAG` objects to the manifest and the graphs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from math import prod
from typing import Literal

from tidegate import limits
from tidegate.decorators.asset import AssetOperator
from tidegate.errors import Invalid
from tidegate.loading.catalog import Catalog
from tidegate.loading.cycles import order_and_cycles
from tidegate.loading.dag_warnings import warn_of_dag
from tidegate.loading.placement import placement_of
from tidegate.loading.problems import Problems
from tidegate.loading.references import warn_of_unknown_names
from tidegate.loading.schedules import Schedule, schedule_of
from tidegate.loading.sensors import Sensed
from tidegate.loading.tasks import check_task, limited_pools, task_specs
from tidegate.loading.virtualenvs import virtualenv_of, warn_of_other_python
from tidegate.model import codec
from tidegate.model.manifest import (
    DagSpec,
    DeadlineSpec,
    Graph,
    Manifest,
    ParamSpec,
    Placement,
    TaskRef,
    TaskSpec,
)
from tidegate.scheduling import lengths
from tidegate.sdk.definitions import Trail
from tidegate.sdk.files.declarations import assets_of, declared_in
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.deadlines import DeadlineAlert
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.params import param_specs
from tidegate.settings import Settings
from tidegate.zones import utc, zone


@dataclass(frozen=True)
class _Accepted:
    file: str
    dag: DAG
    schedule: Schedule
    ordered_tasks: list[BaseOperator]
    params: dict[str, ParamSpec]


class _Blame:
    """What goes wrong with one DAG is an error of that DAG's file, and stops no other DAG."""

    def __init__(self, problems: Problems, trails: Mapping[int, Trail]) -> None:
        self._problems, self._trails = problems, trails

    @contextmanager
    def __call__(self, dag: DAG) -> Iterator[None]:
        with self._problems.reached_by(self._trails.get(id(dag), ())):
            try:
                yield
            except Exception as error:  # Timetables and operators are user code.
                self._problems.failure(error, dag.defined_at, f"DAG {dag.dag_id}: ")


def compile_dags(
    dags: Iterable[tuple[str, DAG]],
    code: str,
    settings: Settings,
    now: datetime,
    problems: Problems,
    trails: Mapping[int, Trail] | None = None,
) -> tuple[Manifest, list[Graph]]:
    """A DAG that is wrong in itself is reported and left out."""
    dags = list(dags)
    blame = _Blame(problems, trails or {})
    catalog = _catalog_of(dags, problems, blame)
    accepted = _accept(dags, catalog, settings, now, problems, blame)
    for each in accepted:
        with blame(each.dag):
            partitioned = each.schedule.resolved.partitioned is not None
            catalog.add_dag(each.dag, each.schedule.consumed, partitioned=partitioned)
    for each in accepted:
        with blame(each.dag):
            _look_up_inlets(each.dag, catalog, problems)
    catalog.check()
    warn_of_unknown_names((dag for _, dag in dags), problems)
    graphs, specs = [], []
    for each in accepted:
        with blame(each.dag):
            graph = _graph(each, catalog, settings, problems)
            _check_instances(each.dag, graph, problems)
            specs.append(_spec(each, graph, settings))
            graphs.append(graph)
    assets = catalog.specs()
    sensed = Sensed(assets, settings, problems)
    for each in accepted:
        with blame(each.dag):
            sensed.add_dag(each.dag)
    manifest = Manifest(
        code=code,
        dags={spec.dag_id: spec for spec in specs},
        assets=assets,
        aliases=catalog.alias_specs(),
        unresolved=catalog.unresolved,
        max_runs_per_hour=settings.max_runs_per_hour,
        pools=limited_pools(settings),
        max_workers=settings.max_workers,
        retention_days=settings.retention_days or None,
        sensed_objects=sensed.objects,
        sensed_events=sensed.events,
        places=_places(graphs, settings),
    )
    return manifest, graphs


def _check_instances(dag: DAG, graph: Graph, problems: Problems) -> None:
    """Those that the file shows. A task that is mapped over a result counts as one."""
    shapes = (lengths.shape(task, {}) if task.expansion else None for task in graph.tasks)
    if (count := sum(prod(shape or ()) for shape in shapes)) > limits.INSTANCES_PER_RUN:
        problems.error(
            dag.defined_at,
            f"A run of DAG {dag.dag_id} has {count:,} task instances. "
            f"The limit is {limits.INSTANCES_PER_RUN:,}. Give each instance a batch.",
        )


def _places(graphs: list[Graph], settings: Settings) -> tuple[str, ...]:
    """The stack has each profile's function, and the queues and containers that a task uses."""
    used = {each for graph in graphs for task in graph.tasks for each in task.placements}
    functions = {Placement(profile=name) for name in settings.functions}
    return tuple(sorted({each.place for each in used | functions}))


def _catalog_of(dags: list[tuple[str, DAG]], problems: Problems, blame: _Blame) -> Catalog:
    catalog = Catalog(problems)
    for file, dag in sorted(dags, key=lambda each: each[1].dag_id):
        with blame(dag):
            for asset in assets_of(dag):
                catalog.declare(asset, file)
    for file, asset in declared_in(problems.home):
        catalog.declare(asset, file)
    return catalog


def _accept(
    dags: Iterable[tuple[str, DAG]],
    catalog: Catalog,
    settings: Settings,
    now: datetime,
    problems: Problems,
    blame: _Blame,
) -> list[_Accepted]:
    seen: dict[str, tuple[str, DAG]] = {}
    accepted = []
    for file, dag in dags:
        with blame(dag):
            if (first := seen.setdefault(dag.dag_id, (file, dag)))[1] is not dag:
                elsewhere = _place_of(*first, problems)
                problems.error(
                    dag.defined_at, f"Duplicate dag_id {dag.dag_id}: see also {elsewhere}."
                )
                continue
            if len(seen) == limits.DAGS + 1:
                problems.error(
                    dag.defined_at, f"Too many DAGs. The limit is {limits.DAGS:,} a stack."
                )
            tasks = _ordered_tasks(dag, settings, problems)
            schedule = schedule_of(dag, catalog, settings, now)
            warn_of_dag(dag, schedule, now, problems)
            if tasks is not None:
                params = _params(dag, schedule, problems)
                accepted.append(_Accepted(file, dag, schedule, tasks, params))
    return sorted(accepted, key=lambda each: each.dag.dag_id)


def _place_of(file: str, dag: DAG, problems: Problems) -> str:
    """The line of a factory would be the same for all of its DAGs."""
    path = problems.home.path_of(file)
    return (
        problems.where(dag.defined_at)
        if str(path) == dag.defined_at.file
        else problems.home.shown(path)
    )


def _ordered_tasks(dag: DAG, settings: Settings, problems: Problems) -> list[BaseOperator] | None:
    if len(dag.task_dict) > limits.TASKS_PER_DAG:
        problems.error(
            dag.defined_at,
            f"DAG {dag.dag_id} has {len(dag.task_dict):,} tasks. "
            f"The limit is {limits.TASKS_PER_DAG:,}.",
        )
        return None
    for task in dag.tasks:
        check_task(task, dag, settings, problems)
    order, cycles = order_and_cycles({t.task_id: sorted(t.upstream_task_ids) for t in dag.tasks})
    for cycle in cycles:
        path = " >> ".join(reversed(cycle))
        problems.error(dag.defined_at, f"The tasks of DAG {dag.dag_id} form a cycle: {path}.")
    return None if cycles else [dag.task_dict[task_id] for task_id in order]


def _params(dag: DAG, schedule: Schedule, problems: Problems) -> dict[str, ParamSpec]:
    try:
        specs = param_specs(dag.params)
    except Invalid as error:
        problems.error(dag.defined_at, str(error), "params")
        return {}
    for name, spec in specs.items():
        if not spec.has_default and (schedule.time or schedule.assets):
            message = f"DAG {dag.dag_id} has a schedule, so its param {name} needs a default."
            problems.error(dag.defined_at, message, "params")
    return specs


def _look_up_inlets(dag: DAG, catalog: Catalog, problems: Problems) -> None:
    for task in dag.tasks:
        for name in task.inlet_names if isinstance(task, AssetOperator) else ():
            inlet = catalog.named(name)
            if inlet is None:
                problems.error(
                    task.defined_at,
                    f"The parameter {name} of {task.task_id} is not the name of an asset. "
                    "Rename it, or give it a default.",
                )
            else:
                task.inlets.append(inlet)
                catalog.add_reader(inlet, TaskRef(dag_id=dag.dag_id, task_id=task.task_id))


def _graph(accepted: _Accepted, catalog: Catalog, settings: Settings, problems: Problems) -> Graph:
    dag = accepted.dag
    naive_zone = getattr(dag.start_date, "tzinfo", None) or zone(settings.timezone)

    def in_utc(date: datetime | None) -> datetime | None:
        return None if date is None else utc(date, naive_zone)

    callbacks: dict[Literal["success", "failed"], object] = {
        "success": dag.on_success_callback,
        "failed": dag.on_failure_callback,
    }
    tasks = [
        _placed(spec, dag.task_dict[spec.task_id], settings, problems)
        for spec in task_specs(dag, accepted.ordered_tasks, catalog, in_utc)
    ]
    return Graph(
        dag_id=dag.dag_id,
        file=accepted.file,
        tasks=tuple(map(catalog.with_aliases_apart, tasks)),
        max_active_tasks=dag.max_active_tasks,
        doc=_text(dag.doc_md),
        params=accepted.params,
        start_date=in_utc(dag.start_date),
        end_date=in_utc(dag.end_date),
        timeout=dag.dagrun_timeout,
        fail_fast=dag.fail_fast,
        deadlines=tuple(_deadline(each, in_utc(each.reference.fixed)) for each in dag.deadline),
        callbacks=tuple(state for state, given in callbacks.items() if given),
    )


def _deadline(alert: DeadlineAlert, fixed: datetime | None) -> DeadlineSpec:
    return DeadlineSpec(
        reference=alert.reference.kind,
        interval=alert.interval,
        fixed=fixed,
        max_runs=alert.reference.max_runs,
        min_runs=alert.reference.min_runs,
    )


def _placed(spec: TaskSpec, task: BaseOperator, settings: Settings, problems: Problems) -> TaskSpec:
    placement = placement_of(task, settings, problems)
    warn_of_other_python(task, placement, settings, problems)
    return replace(spec, placement=placement, virtualenv=virtualenv_of(task, problems))


def _spec(accepted: _Accepted, graph: Graph, settings: Settings) -> DagSpec:
    dag = accepted.dag
    paused = dag.is_paused_upon_creation
    return DagSpec(
        dag_id=dag.dag_id,
        file=accepted.file,
        graph=codec.digest(codec.encode(graph)),
        time=accepted.schedule.time,
        assets=accepted.schedule.assets,
        moving_start=accepted.schedule.moving_start,
        max_active_runs=dag.max_active_runs,
        max_active_tasks=graph.max_active_tasks,
        has_task_concurrency_limits=any(
            task.max_active_per_dag or task.max_active_per_run for task in graph.tasks
        ),
        max_consecutive_failures=dag.max_consecutive_failed_dag_runs,
        start_paused=settings.start_paused if paused is None else bool(paused),
        on_pause=dag.on_pause,
        timezone=accepted.schedule.resolved.timezone,
        display_name=None if dag.dag_display_name == dag.dag_id else _text(dag.dag_display_name),
        description=_text(dag.description),
        tags=tuple(sorted(map(str, dag.tags))),
        owners=tuple(sorted({str(task.owner) for task in dag.tasks})),
    )


def _text(value: object) -> str | None:
    return None if value is None else str(value)
