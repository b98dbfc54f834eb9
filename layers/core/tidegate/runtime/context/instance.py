"""The context's `ti`: the task instance whose try is running."""

from __future__ import annotations

import socket
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from types import SimpleNamespace
from typing import Any

from tidegate.errors import Invalid
from tidegate.model.orders import UNMAPPED, RunToTrigger, WorkOrder
from tidegate.model.runs import Run, TaskInstance
from tidegate.runtime.context.lookups import Lookups
from tidegate.runtime.context.stored_instance import StoredInstanceView
from tidegate.runtime.context.views import running_lookups
from tidegate.runtime.context.xcoms import MISSING, TaskInRun, XComs
from tidegate.sdk.context import Context, get_current_context
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.states import TaskInstanceState


class TaskInstanceView(StoredInstanceView):
    # These tell of Airflow's own machinery.
    bundle_instance = context_carrier = dag_version_id = None
    sentry_integration = ""
    test_mode = False

    def __init__(
        self,
        order: WorkOrder,
        task: BaseOperator,
        xcoms: XComs,
        run: Run,
        lookups: Lookups,
        started_at: datetime,
    ) -> None:
        record = TaskInstance(
            dag_id=order.dag_id,
            run_id=order.run_id,
            task_id=order.task_id,
            map_index=order.map_index,
            state="running",
            try_number=order.try_number,
            max_tries=order.max_tries,
            start_date=started_at,
        )
        super().__init__(record, run, lookups)
        self.task = self._as_defined = task
        self.queue, self.is_mapped = task.queue, task.expansion is not None
        self.skipped: dict[str, None] = {}
        self.triggered: RunToTrigger | None = None
        self.mapped_input: dict[str, Any] = {}
        self._xcoms = xcoms
        self._has_waited = order.deferrals > 0

    @property
    def hostname(self) -> str:
        return socket.gethostname()

    @property
    def stats_tags(self) -> dict[str, str]:
        return {"dag_id": self.dag_id, "task_id": self.task_id}

    def skip(self, tasks: Iterable[str | BaseOperator]) -> None:
        """Leave these downstream tasks out, if this try succeeds."""
        for task in [tasks] if isinstance(tasks, str) else tasks:
            self.skipped[task if isinstance(task, str) else task.task_id] = None

    def trigger(self, run: RunToTrigger) -> None:
        """Have a run created, if this try succeeds."""
        if self.triggered:
            raise Invalid("A task can trigger one run. Map a TriggerDagRunOperator for several.")
        self.triggered = run

    def mapped_values(self, task_id: str, key: str) -> Sequence[Any]:
        """Unlike `xcom_pull`, this reads each value only when it is used."""
        values = self._xcoms.pull(TaskInRun(self.dag_id, self.run_id, task_id), key)
        return [] if values is MISSING else values

    def xcom_push(self, key: str, value: Any, execution_date: datetime | None = None) -> None:
        """Other tasks see the value once this try has ended. Airflow 2 ignores the date too."""
        self._xcoms.push(key, value)

    async def axcom_push(self, key: str, value: Any) -> None:
        self.xcom_push(key, value)

    def get_template_context(self, session: object = None) -> Context:
        return get_current_context()

    def render_templates(
        self, context: Context | None = None, jinja_env: Any = None
    ) -> BaseOperator:
        context = context or get_current_context()
        if self.task is self._as_defined:
            context["task"] = self.task = self.task.prepared_for(context)
        else:
            self.task.render_template_fields(context, jinja_env)
        return self._as_defined

    def get_first_reschedule_date(self, context: Context) -> datetime | None:
        return self.start_date if self._has_waited else None

    def get_relevant_upstream_map_indexes(
        self, upstream: BaseOperator, ti_count: int | None = None, session: object = None
    ) -> int | range | None:
        group = upstream.mapped_group
        return group.partners(self.task.mapped_group, get_current_context()) if group else None

    @staticmethod
    def get_dag(dag_id: str) -> SimpleNamespace:
        return running_lookups().dag(dag_id)

    @staticmethod
    def get_dagrun_state(dag_id: str, run_id: str) -> str:
        return running_lookups().require_run(dag_id, run_id).state

    @staticmethod
    def get_dr_count(
        dag_id: str,
        logical_dates: Sequence[datetime] | None = None,
        run_ids: Sequence[str] | None = None,
        states: Sequence[str] | None = None,
    ) -> int:
        runs = running_lookups().runs(dag_id, run_ids, logical_dates)
        return sum(not states or run.state in states for run in runs)

    @staticmethod
    def get_ti_count(
        dag_id: str,
        map_index: int | None = None,
        task_ids: Sequence[str] | None = None,
        task_group_id: str | None = None,
        logical_dates: Sequence[datetime] | None = None,
        run_ids: Sequence[str] | None = None,
        states: Sequence[str] | None = None,
    ) -> int:
        """The state `"null"` is that of an instance whose turn has not come."""
        which = (map_index, task_ids, task_group_id, logical_dates, run_ids)
        found = running_lookups().instances(dag_id, *which)
        return sum(not states or (each.state or "null") in states for each in found)

    @staticmethod
    def get_task_states(
        dag_id: str,
        map_index: int | None = None,
        task_ids: Sequence[str] | None = None,
        task_group_id: str | None = None,
        logical_dates: Sequence[datetime] | None = None,
        run_ids: Sequence[str] | None = None,
    ) -> dict[str, dict[str, str | None]]:
        """By run id, and then by task id. A mapped instance is named as in `load_0`."""
        which = (map_index, task_ids, task_group_id, logical_dates, run_ids)
        states: dict[str, dict[str, str | None]] = defaultdict(dict)
        for each in running_lookups().instances(dag_id, *which):
            index = "" if each.map_index == UNMAPPED else f"_{each.map_index}"
            states[each.run_id][each.task_id + index] = each.state and each.state.value
        return dict(states)

    @staticmethod
    def get_task_breadcrumbs(dag_id: str, run_id: str) -> list[dict[str, Any]]:
        """The instances that have ended."""
        found = running_lookups().instances(dag_id, None, None, None, None, [run_id])
        names = ("task_id", "map_index", "state", "operator", "duration")
        return [
            {name: getattr(each, name) for name in names}
            for each in sorted(found, key=lambda each: (each.task_id, each.map_index))
            if each.state in TaskInstanceState.finished
        ]
