"""What alerts, templates and DAG generators read of a DAG in Airflow 3, besides its arguments."""

from __future__ import annotations

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from types import MappingProxyType, SimpleNamespace
from typing import TYPE_CHECKING, Any

from tidegate.sdk.configuration.conf import conf
from tidegate.sdk.exceptions import AirflowDagCycleException
from tidegate.sdk.graph.dag_dates import zone_of
from tidegate.sdk.graph.derived import derived
from tidegate.sdk.unsupported import refused_method

if TYPE_CHECKING:
    from tidegate.sdk.graph.groups import TaskGroup
    from tidegate.sdk.graph.operator import BaseOperator
    from tidegate.timetables.base import Timetable


class DagFacts:
    # Airflow's defaults, for what has no effect here.
    access_control = allowed_run_types = last_loaded = None
    rerun_with_latest_version = sla_miss_callback = None
    disable_bundle_versioning = partial = False
    edge_info: Mapping[str, Any] = MappingProxyType({})
    owner_links: Mapping[str, str] = MappingProxyType({})

    dag_id: str
    task_dict: dict[str, BaseOperator]
    task_group_dict: dict[str, TaskGroup]

    # Once its DAG file has been imported, it is that file.
    fileloc: Any = derived(lambda dag: dag.defined_at.file)
    timezone = derived(lambda dag: zone_of(dag.start_date))

    @derived
    def owner(self) -> str:
        return ", ".join(dict.fromkeys(task.owner for task in self.task_dict.values()))

    @derived
    def relative_fileloc(self: Any) -> str:
        path, folder = Path(self.fileloc), conf.get("core", "dags_folder")
        return str(path.relative_to(folder) if path.is_relative_to(folder) else path)

    @derived
    def has_on_success_callback(self: Any) -> bool:
        return bool(self.on_success_callback)

    @derived
    def has_on_failure_callback(self: Any) -> bool:
        return bool(self.on_failure_callback)

    @derived
    def timetable(self: Any) -> Timetable:
        # These are slow to import.
        from tidegate.timetables import AssetTriggeredTimetable, NullTimetable, Timetable
        from tidegate.timetables.resolve import resolve_schedule

        if isinstance(self.schedule, Timetable):
            return self.schedule
        resolved = resolve_schedule(
            self.schedule,
            timezone=conf.get("core", "default_timezone"),
            semantics=conf.get("tidegate", "schedule_semantics", fallback="tidegate"),
            start_date=self.start_date,
        )
        if resolved.assets is not None:
            return AssetTriggeredTimetable(resolved.assets)
        return resolved.timetable or NullTimetable()

    @derived
    def task_group(self: Any) -> TaskGroup:
        from tidegate.sdk.graph.groups import RootGroup

        return RootGroup(self)

    @derived
    def teardowns(self) -> list[BaseOperator]:
        return [task for task in self.task_dict.values() if task.is_teardown]

    @derived
    def tasks_upstream_of_teardowns(self) -> list[BaseOperator]:
        before = (task for teardown in self.teardowns for task in teardown.upstream_list)
        return [task for task in before if not task.is_teardown]

    def has_task_group(self, task_group_id: str) -> bool:
        return task_group_id in self.task_group_dict

    def topological_sort(self) -> tuple[BaseOperator, ...]:
        edges = {name: sorted(task.upstream_task_ids) for name, task in self.task_dict.items()}
        try:
            return tuple(self.task_dict[name] for name in TopologicalSorter(edges).static_order())
        except CycleError as error:
            cycle = " >> ".join(error.args[1])
            raise AirflowDagCycleException(f"DAG {self.dag_id} has a cycle: {cycle}.") from None

    def check_cycle(self) -> None:
        self.topological_sort()

    def validate(self) -> None:
        """The rest is checked when the project is loaded."""
        self.timetable.validate()

    def get_template_env(self, *, force_sandboxed: bool = False) -> Any:
        from tidegate.sdk.templating.jinja import environment_of

        native = False if force_sandboxed else None
        return environment_of(SimpleNamespace(dag=self, render_template_as_native_obj=native))

    def resolve_template_files(self) -> None:
        for task in self.task_dict.values():
            task.resolve_template_files()

    def get_edge_info(self, upstream_task_id: str, downstream_task_id: str) -> dict[str, Any]:
        return dict(self.edge_info.get(upstream_task_id, {}).get(downstream_task_id, {}))

    def set_edge_info(self, upstream_task_id: str, downstream_task_id: str, info: Any) -> None:
        edges = {**self.edge_info.get(upstream_task_id, {}), downstream_task_id: info}
        self.edge_info = {**self.edge_info, upstream_task_id: edges}

    add_result = refused_method("add_result")
    cli = refused_method("cli")
    get_serialized_fields = refused_method("get_serialized_fields")
    partial_subset = refused_method("partial_subset")
    validate_setup_teardown = refused_method("validate_setup_teardown")
