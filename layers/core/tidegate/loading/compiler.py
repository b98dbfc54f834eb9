"""From `DAG` objects to the manifest and the graphs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.loading.catalog import Catalog
from tidegate.loading.cycles import order_and_cycles
from tidegate.loading.problems import Problems, describe
from tidegate.loading.schedules import Schedule, schedule_of
from tidegate.loading.surprises import warn_of_surprises
from tidegate.model import codec
from tidegate.model.manifest import DagSpec, Graph, Manifest, TaskRef, TaskSpec
from tidegate.sdk.asset_decorator import AssetOperator
from tidegate.sdk.dag import DAG
from tidegate.sdk.operator import BaseOperator
from tidegate.sdk.unsupported import not_supported
from tidegate.settings import Settings

_TEMPLATE = re.compile(r"\{\{.*\}\}|\{%.*%\}", re.S)


@dataclass(frozen=True)
class _Accepted:
    file: str
    dag: DAG
    schedule: Schedule
    ordered_tasks: list[BaseOperator]


def compile_dags(
    dags: Iterable[tuple[str, DAG]],
    code: str,
    settings: Settings,
    now: datetime,
    problems: Problems,
) -> tuple[Manifest, list[Graph]]:
    """A DAG that is wrong in itself is reported and left out."""
    accepted = _accept(dags, settings, now, problems)
    catalog = Catalog(problems)
    for each in accepted:
        catalog.add_dag(each.dag, each.schedule.consumed)
    for each in accepted:
        _look_up_inlets(each.dag, catalog, problems)
    catalog.check()
    graphs = [_graph(each, catalog) for each in accepted]
    specs = [_spec(each, graph, settings) for each, graph in zip(accepted, graphs, strict=True)]
    manifest = Manifest(
        code=code,
        dags={spec.dag_id: spec for spec in specs},
        assets=catalog.specs(),
        max_runs_per_hour=settings.max_runs_per_hour,
    )
    return manifest, graphs


def _accept(
    dags: Iterable[tuple[str, DAG]], settings: Settings, now: datetime, problems: Problems
) -> list[_Accepted]:
    seen: dict[str, DAG] = {}
    accepted = []
    for file, dag in dags:
        if (first := seen.setdefault(dag.dag_id, dag)) is not dag:
            elsewhere = problems.where(first.location)
            problems.error(dag.location, f"Duplicate dag_id {dag.dag_id}: see also {elsewhere}.")
            continue
        if len(seen) == limits.DAGS + 1:
            problems.error(dag.location, f"Too many DAGs. The limit is {limits.DAGS:,} a stack.")
        tasks = _ordered_tasks(dag, problems)
        try:
            schedule = schedule_of(dag, settings, now)
            warn_of_surprises(dag, schedule, now, problems)
        except Exception as error:  # A custom timetable is user code.
            where = problems.origin(error, dag.location)
            problems.error(where, f"DAG {dag.dag_id}: {describe(error)}")
            continue
        if tasks is not None:
            accepted.append(_Accepted(file, dag, schedule, tasks))
    return sorted(accepted, key=lambda each: each.dag.dag_id)


def _ordered_tasks(dag: DAG, problems: Problems) -> list[BaseOperator] | None:
    if len(dag.task_dict) > limits.TASKS_PER_DAG:
        problems.error(
            dag.location,
            f"DAG {dag.dag_id} has {len(dag.task_dict):,} tasks. "
            f"The limit is {limits.TASKS_PER_DAG:,}.",
        )
        return None
    for task in dag.tasks:
        try:
            _check_task(task)
        except Invalid as error:
            problems.error(task.location, str(error))
    order, cycles = order_and_cycles({t.task_id: sorted(t.upstream_task_ids) for t in dag.tasks})
    for cycle in cycles:
        path = " >> ".join(reversed(cycle))
        problems.error(dag.location, f"The tasks of DAG {dag.dag_id} form a cycle: {path}.")
    return None if cycles else [dag.task_dict[task_id] for task_id in order]


def _check_task(task: BaseOperator) -> None:
    if type(task).execute is BaseOperator.execute:
        raise Invalid(f"{task.operator_name} must define execute(self, context).")
    for value in task.template_values():
        if isinstance(value, str) and (template := _TEMPLATE.search(value)):
            shown = f"The template {template[0][:80]} in task {task.task_id}"
            raise Invalid(not_supported("templates", shown))


def _look_up_inlets(dag: DAG, catalog: Catalog, problems: Problems) -> None:
    for task in dag.tasks:
        for name in task.inlet_names if isinstance(task, AssetOperator) else ():
            inlet = catalog.named(name)
            if inlet is None:
                problems.error(
                    task.location,
                    f"The parameter {name} of {task.task_id} is not the name of an asset. "
                    "Rename it, or give it a default.",
                )
            else:
                task.inlets.append(inlet)
                catalog.add_reader(inlet, TaskRef(dag_id=dag.dag_id, task_id=task.task_id))


def _graph(accepted: _Accepted, catalog: Catalog) -> Graph:
    tasks = tuple(
        TaskSpec(
            task_id=task.task_id,
            operator=task.operator_name,
            upstream=tuple(sorted(task.upstream_task_ids)),
            trigger_rule=str(task.trigger_rule),
            retries=task.retries,
            retry_delay=task.retry_delay,
            retry_backoff=task.retry_exponential_backoff,
            max_retry_delay=task.max_retry_delay,
            outlets=tuple(dict.fromkeys(map(catalog.ref, task.outlets))),
            inlets=tuple(dict.fromkeys(map(catalog.ref, task.inlets))),
        )
        for task in accepted.ordered_tasks
    )
    dag = accepted.dag
    return Graph(
        dag_id=dag.dag_id,
        file=accepted.file,
        tasks=tasks,
        max_active_tasks=dag.max_active_tasks,
        doc=_text(dag.doc_md),
    )


def _spec(accepted: _Accepted, graph: Graph, settings: Settings) -> DagSpec:
    dag = accepted.dag
    paused = dag.is_paused_upon_creation
    return DagSpec(
        dag_id=dag.dag_id,
        file=accepted.file,
        graph=codec.digest(codec.encode(graph)),
        time=accepted.schedule.time,
        assets=accepted.schedule.assets,
        max_active_runs=dag.max_active_runs,
        start_paused=settings.start_paused if paused is None else bool(paused),
        timezone=accepted.schedule.resolved.timezone,
        display_name=None if dag.dag_display_name == dag.dag_id else _text(dag.dag_display_name),
        description=_text(dag.description),
        tags=tuple(sorted(map(str, dag.tags))),
        owners=tuple(sorted({str(task.owner) for task in dag.tasks})),
    )


def _text(value: object) -> str | None:
    return None if value is None else str(value)
