"""From a DAG's tasks to what its graph holds of them, and what can be wrong with one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import PurePosixPath

from tidegate.errors import Invalid
from tidegate.loading.catalog import Catalog
from tidegate.loading.problems import Problems, describe
from tidegate.model.manifest import TaskSpec
from tidegate.sdk.configuration.options import is_from_airflow
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.operator import DEFAULT_POOL, BaseOperator
from tidegate.sdk.home.folders import Home
from tidegate.sdk.home.plugins import links_of
from tidegate.sdk.params import param_specs
from tidegate.sdk.states import TriggerRule, WeightRule
from tidegate.sdk.templating.templates import check_template, names_file, template_file
from tidegate.sensors.external_task import ExternalTaskMarker
from tidegate.settings import Settings

_NO_LIMIT = -1


def limited_pools(settings: Settings) -> dict[str, int]:
    return {name: slots for name, slots in sorted(settings.pools.items()) if slots != _NO_LIMIT}


def check_task(task: BaseOperator, dag: DAG, settings: Settings, problems: Problems) -> None:
    for argument, message in (*_faults(task, dag), *_pool_faults(task, settings)):
        problems.error(task.defined_at, message, argument)
    try:
        param_specs(task.params)
    except Invalid as error:
        problems.error(task.defined_at, str(error), "params")
    for message in _files_that_stay_behind(task, problems.home):
        problems.error(task.defined_at, message)
    for message, is_certain in _failures_to_come(task):
        if is_from_airflow() or not is_certain:
            problems.warn(task.defined_at, f"Task {task.task_id} will fail if it runs. {message}")
        else:
            problems.error(task.defined_at, message)


def _files_that_stay_behind(task: BaseOperator, home: Home) -> Iterator[str]:
    named = (v for v in task.template_values() if isinstance(v, str) and names_file(v, task))
    for file in filter(None, (template_file(text, task) for text in named)):
        name = PurePosixPath(home.shown(file))
        # A package's own templates ship with that package.
        of_a_package = name.is_absolute() or name.parts[0][0] == "." or "site-packages" in file
        if not (of_a_package or home.holds(file)):
            part = name.parent if name.parent.name else name
            yield f'The template {name} does not ship. Add "{part}" to include in tidegate.toml.'


def _failures_to_come(task: BaseOperator) -> Iterator[tuple[str, bool]]:
    """Each with whether it is certain. A search path may lead to files that only a worker has."""
    starts_deferred = task.start_from_trigger or task.operator_class.start_from_trigger
    if task.operator_class.execute is BaseOperator.execute and not starts_deferred:
        yield f"{task.operator_name} must define execute(self, context).", True
    if _renders_in_its_own_way(task.operator_class):
        return
    for value in task.template_values():
        try:
            if isinstance(value, str):
                check_template(value, task)
        except Exception as error:  # The options of the Jinja environment are the user's.
            unseen = names_file(str(value), task) and not template_file(str(value), task)
            yield describe(error), not (unseen and task.dag and task.dag.template_searchpath)


def _renders_in_its_own_way(kind: type[BaseOperator]) -> bool:
    """It may add filters or folders as it does so, as Slack's transfers add `tabulate`."""
    methods = ("get_template_env", "render_template", "render_template_fields")
    return any(getattr(kind, name) is not getattr(BaseOperator, name) for name in methods)


def _faults(task: BaseOperator, dag: DAG) -> Iterator[tuple[str | None, str]]:
    if type(task) is task.operator_class:
        for name in task.template_names():
            if not hasattr(task, name):
                yield (
                    None,
                    f"{task.operator_name} lists {name} in template_fields, but never sets it.",
                )
    if task.is_setup and task.is_teardown:
        yield None, f"Task {task.task_id} cannot be both a setup and a teardown."
    if task.is_teardown or task.trigger_rule == TriggerRule.ALL_SUCCESS:
        return
    if dag.fail_fast:
        yield "trigger_rule", f"With fail_fast, {task.task_id} must have the rule all_success."
    if any(parent.is_setup for parent in task.upstream_list):
        yield (
            "trigger_rule",
            f"Task {task.task_id} follows a setup, so its rule must be all_success.",
        )


def _pool_faults(task: BaseOperator, settings: Settings) -> Iterator[tuple[str, str]]:
    slots = settings.pools.get(task.pool, _NO_LIMIT)
    if task.pool not in settings.pools and task.pool != DEFAULT_POOL:
        yield (
            "pool",
            f"There is no pool {task.pool}. Give its slots under [pools] in tidegate.toml.",
        )
    # A pool of no slots is closed on purpose, and holds its tasks until it is opened.
    elif 0 < slots < task.pool_slots:
        yield (
            "pool_slots",
            f"Task {task.task_id} takes {task.pool_slots} slots of pool {task.pool}, "
            f"which has {slots}, so it would never start.",
        )


class _Lineage:
    """Each task's ancestors and descendants, as bits: sets would be slow on a long chain."""

    def __init__(self, ordered: Sequence[BaseOperator]) -> None:
        self._bits = {task.task_id: 1 << position for position, task in enumerate(ordered)}
        self._above = self._reach(ordered, upstream=True)
        self._below = self._reach(ordered[::-1], upstream=False)
        self._by_weight: dict[int, int] = defaultdict(int)
        for task in ordered:
            self._by_weight[task.priority_weight] |= self._bits[task.task_id]
        self._scopes = {task.task_id: self._scope(task) for task in ordered if task.is_setup}

    def _reach(self, tasks: Sequence[BaseOperator], *, upstream: bool) -> dict[str, int]:
        reach = dict.fromkeys(self._bits, 0)
        for task in tasks:
            for other in task.get_direct_relative_ids(upstream):
                reach[task.task_id] |= self._bits[other] | reach[other]
        return reach

    def _scope(self, setup: BaseOperator) -> int:
        """The tasks between it and its teardowns; with no teardown, all that follow it."""
        below, scope = self._below[setup.task_id], 0
        for task in setup.downstream_list:
            if task.is_teardown:
                scope |= self._above[task.task_id]
        return below & scope if scope else below

    def setups(self, task: BaseOperator) -> tuple[str, ...]:
        return tuple(
            setup
            for setup, scope in self._scopes.items()
            if scope & self._bits[task.task_id]
            and setup not in task.upstream_task_ids
            and not task.is_teardown
        )

    def priority(self, task: BaseOperator) -> int:
        if task.weight_rule == WeightRule.ABSOLUTE:
            return task.priority_weight
        relatives = self._above if task.weight_rule == WeightRule.UPSTREAM else self._below
        return task.priority_weight + sum(
            weight * (tasks & relatives[task.task_id]).bit_count()
            for weight, tasks in self._by_weight.items()
        )


def _outer_groups(task: BaseOperator) -> tuple[str, ...]:
    groups = task.mapped_group.mapped_groups if task.mapped_group else []
    return tuple(group.group_id for group in groups[:-1])


def task_specs(
    dag: DAG,
    ordered: Sequence[BaseOperator],
    catalog: Catalog,
    in_utc: Callable[[datetime | None], datetime | None],
) -> tuple[TaskSpec, ...]:
    lineage = _Lineage(ordered)

    def own(date: datetime | None, of_dag: datetime | None) -> datetime | None:
        return None if in_utc(date) == in_utc(of_dag) else in_utc(date)

    return tuple(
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
            expansion=task.expansion.length() if task.expansion else None,
            mapped_group=task.mapped_group.group_id if task.mapped_group else None,
            outer_groups=_outer_groups(task),
            is_setup=task.is_setup,
            is_teardown=task.is_teardown,
            on_failure_fail_dagrun=task.on_failure_fail_dagrun,
            setups=lineage.setups(task),
            depends_on_past=task.depends_on_past,
            wait_for_downstream=task.wait_for_downstream,
            needs_past_instance=task.depends_on_past and not task.ignore_first_depends_on_past,
            clears=ExternalTaskMarker.target_of(task),
            start_date=own(task.start_date, dag.start_date),
            end_date=own(task.end_date, dag.end_date),
            pool=task.pool,
            pool_slots=task.pool_slots,
            priority=lineage.priority(task),
            max_active_per_dag=task.max_active_tis_per_dag,
            max_active_per_run=task.max_active_tis_per_dagrun,
            execution_timeout=task.execution_timeout,
            has_callbacks=bool(task.on_failure_callback or task.on_retry_callback or task.mails_on),
            group=task.task_group.group_id if task.task_group else None,
            links=tuple(sorted((str(link.name), link.xcom_key) for link in links_of(task))),
            display_name=None
            if task.task_display_name == task.task_id
            else str(task.task_display_name),
        )
        for task in ordered
    )
