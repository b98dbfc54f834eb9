"""What alerts, policies and providers read of a task in Airflow 3, besides its arguments."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tidegate.sdk.assets.assets import named_assets
from tidegate.sdk.graph.derived import derived
from tidegate.sdk.states import WeightRule
from tidegate.sdk.unsupported import refused_method

if TYPE_CHECKING:
    from tidegate.sdk.graph.groups import TaskGroup


def _has(name: str) -> derived[bool]:
    return derived(lambda task: bool(getattr(task, name)))


class TaskFacts:
    # Airflow's defaults, for what has no effect here.
    doc = doc_json = doc_md = doc_rst = doc_yaml = logger_name = None
    resources = run_as_user = sla = task_concurrency = None
    subdag: Any = None
    allow_nested_operators = show_return_value_in_logs = True
    overwrite_rtif_after_execution = returns_dag_result = False
    wait_for_past_depends_before_skipping = False
    deserialization_allowed_class_fields = ()

    task_id: str
    task_group: TaskGroup | None
    mapped_group: TaskGroup | None

    # These two are the DAG's, unless the task has its own.
    start_date: Any = derived(lambda task: task.dag and task.dag.start_date)
    end_date: Any = derived(lambda task: task.dag and task.dag.end_date)
    # Providers read it under this name too.
    _dag = derived(lambda task: task.dag)
    extra_links = derived(lambda task: sorted(link.name for link in task.operator_extra_links))

    has_on_execute_callback = _has("on_execute_callback")
    has_on_failure_callback = _has("on_failure_callback")
    has_on_retry_callback = _has("on_retry_callback")
    has_on_skipped_callback = _has("on_skipped_callback")
    has_on_success_callback = _has("on_success_callback")
    has_retry_policy = _has("retry_policy")

    @derived
    def node_id(self) -> str:
        return self.task_id

    @derived
    def label(self: Any) -> str:
        if self.task_display_name != self.task_id or not self.task_group:
            return str(self.task_display_name)
        return str(self.task_id.removeprefix(self.task_group.child_id("")))

    @derived
    def default_args(self: Any) -> dict[str, Any]:
        holders = filter(None, (self.dag, self.task_group))
        return {name: value for each in holders for name, value in each.default_args.items()}

    @derived
    def is_mapped(self: Any) -> bool:
        return self.operator_class is not type(self)

    @derived
    def is_async(self) -> bool:
        return False

    @derived
    def inherits_from_empty_operator(self: Any) -> bool:
        return any(base.__name__ == "EmptyOperator" for base in self.operator_class.__mro__)

    @derived
    def inherits_from_skipmixin(self: Any) -> bool:
        return any(base.__name__ == "SkipMixin" for base in self.operator_class.__mro__)

    @derived
    def priority_weight_total(self: Any) -> int:
        if self.weight_rule == WeightRule.ABSOLUTE:
            return int(self.priority_weight)
        others = self.get_flat_relatives(upstream=self.weight_rule == WeightRule.UPSTREAM)
        return sum(task.priority_weight for task in (self, *others))

    def add_inlets(self: Any, inlets: Any) -> None:
        self.inlets = [*self.inlets, *named_assets("inlets", inlets)]

    def add_outlets(self: Any, outlets: Any) -> None:
        self.outlets = [*self.outlets, *named_assets("outlets", outlets)]

    def update_relative(
        self: Any, other: Any, upstream: bool = True, edge_modifier: Any = None
    ) -> None:
        """Airflow calls it as it joins two tasks, and there is nothing to do."""

    def iter_mapped_task_groups(self) -> Iterator[TaskGroup]:
        """From the inside out."""
        return reversed(self.task_group.mapped_groups if self.task_group else [])

    def get_closest_mapped_task_group(self) -> TaskGroup | None:
        return self.mapped_group

    def get_needs_expansion(self: Any) -> bool:
        return self.expansion is not None

    dry_run = refused_method("dry_run")
    expand_start_trigger_args = refused_method("expand_start_trigger_args")
    get_serialized_fields = refused_method("get_serialized_fields")
    get_upstreams_follow_setups = refused_method("get_upstreams_follow_setups")
    get_upstreams_only_setups = refused_method("get_upstreams_only_setups")
    get_upstreams_only_setups_and_teardowns = refused_method(
        "get_upstreams_only_setups_and_teardowns"
    )
    iter_mapped_dependants = refused_method("iter_mapped_dependants")
    prepare_for_execution = refused_method("prepare_for_execution")
    resume_with_input = refused_method("resume_with_input")
    run = refused_method("run")
    serialize_for_task_group = refused_method("serialize_for_task_group")
    unmap = refused_method("unmap")
