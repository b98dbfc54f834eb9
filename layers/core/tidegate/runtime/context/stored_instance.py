"""What a task can learn of any task instance, in the shape that Airflow gives it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any
from uuid import UUID

import pendulum

from tidegate.model.links import console_url, run_link
from tidegate.model.manifest import TaskSpec
from tidegate.model.orders import UNMAPPED
from tidegate.model.runs import Run, TaskInstance
from tidegate.runtime.context.models import Model
from tidegate.runtime.context.views import DagRunView, optional_utc
from tidegate.runtime.context.xcoms import MISSING, MappedValues, TaskInRun, XComs
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.graph.links import TaskInstanceKey
from tidegate.sdk.graph.operator import DEFAULT_POOL
from tidegate.sdk.graph.xcom_arg import RETURN_KEY
from tidegate.sdk.params import NOTSET, Unset
from tidegate.sdk.states import TaskInstanceState

if TYPE_CHECKING:
    from tidegate.runtime.context.lookups import Lookups


class StoredInstanceView(Model):
    _DUMPED = (
        *("id", "dag_id", "run_id", "task_id", "map_index", "try_number", "max_tries"),
        *("state", "start_date", "end_date", "rendered_map_index"),
    )

    def __init__(self, record: TaskInstance, run: Run, lookups: Lookups) -> None:
        self.dag_id = record.dag_id
        self.run_id = record.run_id
        self.task_id = record.task_id
        self.map_index = record.map_index
        self.rendered_map_index = record.rendered_map_index
        self.try_number = record.try_number
        # As Airflow counts: the number of the last try, less one.
        self.max_tries = record.max_tries - 1
        self.start_date = optional_utc(record.start_date)
        self.end_date = optional_utc(record.end_date)
        self.state = record.state and TaskInstanceState(record.state)
        self._console = console_url(os.environ)
        self._record, self._run, self._lookups = record, run, lookups

    def __repr__(self) -> str:
        index = "" if self.map_index == UNMAPPED else f"[{self.map_index}]"
        return f"<TaskInstance: {self.dag_id}.{self.task_id}{index} {self.run_id} [{self.state}]>"

    @cached_property
    def _xcoms(self) -> XComs:
        return self._lookups.xcoms_of(self._record, self._run)

    @property
    def _spec(self) -> TaskSpec:
        return self._lookups.graph(self._run.graph).task(self.task_id)

    @property
    def id(self) -> UUID:
        return self._record.id

    @property
    def key(self) -> TaskInstanceKey:
        place = (self.dag_id, self.task_id, self.run_id, self.try_number, self.map_index)
        return TaskInstanceKey(*place)

    @property
    def dag_run(self) -> DagRunView:
        return self._lookups.view(self._run)

    @property
    def logical_date(self) -> pendulum.DateTime | None:
        return self.dag_run.logical_date

    execution_date = logical_date

    @property
    def duration(self) -> float | None:
        start, end = self.start_date, self.end_date
        return (end - start).total_seconds() if start and end else None

    @property
    def operator(self) -> str:
        return self._spec.operator

    operator_name = operator

    @property
    def pool(self) -> str:
        return self._spec.pool or DEFAULT_POOL

    @property
    def priority_weight(self) -> int:
        return self._spec.priority

    @property
    def next_try_number(self) -> int:
        return self.try_number + 1

    @property
    def task_display_name(self) -> str:
        return self._spec.display_name or self.task_id

    @property
    def prev_attempted_tries(self) -> int:
        return self.try_number

    @property
    def log_url(self) -> str:
        """Opens this try in the console."""
        place = (self.dag_id, self.run_id, self.task_id, self.map_index, self.try_number)
        return run_link(self._console, *place)

    # That page has the button.
    mark_success_url = log_url

    def current_state(self, session: object = None) -> str | None:
        found = self.dag_run.get_task_instance(self.task_id, map_index=self.map_index)
        return found.state if found else None

    def get_dagrun(self, session: object = None) -> DagRunView:
        return self.dag_run

    def get_previous_dagrun(
        self, state: str | None = None, session: object = None
    ) -> DagRunView | None:
        return self.dag_run.get_previous_dagrun(state)

    def get_previous_ti(
        self,
        state: str | None = None,
        logical_date: datetime | None = None,
        map_index: int = UNMAPPED,
    ) -> StoredInstanceView | None:
        """Of this task, in the latest run that is dated earlier."""
        runs = self._lookups.runs_before(self._run, logical_date or self.logical_date)
        found = (self._lookups.instances_of(run, [self.task_id], map_index) for run in runs)
        return next((ti for ti in chain.from_iterable(found) if state in (None, ti.state)), None)

    def xcom_pull(
        self,
        task_ids: str | Iterable[str] | None = None,
        dag_id: str | None = None,
        key: str | None = RETURN_KEY,
        include_prior_dates: bool = False,
        *,
        map_indexes: int | Iterable[int] | Unset | None = NOTSET,
        default: Any = None,
        run_id: str | None = None,
    ) -> Any:
        """One value for one task and one index, else a flat list. No id means this task.

        In Airflow 2 no id means any task, and no key any key. The last one pushed counts.
        And a list leaves out the tasks that have no value.
        """
        if task_ids is None and is_airflow2():
            task_ids = self._xcoms.last_to_push(dag_id or self.dag_id, run_id or self.run_id, key)
            task_ids = None if task_ids == self.task_id else task_ids

        def pull(task_id: str, index: int | None) -> Any:
            task = TaskInRun(dag_id or self.dag_id, run_id or self.run_id, task_id)
            earlier = self._xcoms.in_earlier_runs(task) if include_prior_dates else ()
            name = key or self._xcoms.last_key_of(task)
            values = (self._xcoms.pull(place, name, index) for place in chain([task], earlier))
            return next((value for value in values if value is not MISSING), MISSING)

        def listed(found: list[Any]) -> list[Any]:
            kept = (each for each in found if each is not MISSING or not is_airflow2())
            return [default if each is MISSING else each for each in kept]

        indexes: list[int | None]
        if isinstance(map_indexes, Iterable):
            indexes = list(map_indexes)
        elif map_indexes is NOTSET:
            indexes = [self.map_index if task_ids is None and not dag_id else None]
        else:
            indexes = [UNMAPPED if map_indexes is None else map_indexes]
        if task_ids is None or isinstance(task_ids, str):
            found = [pull(task_ids or self.task_id, index) for index in indexes]
            if isinstance(map_indexes, Iterable):
                return listed(found)
            if found[0] is MISSING:
                return default
            return list(found[0]) if isinstance(found[0], MappedValues) else found[0]
        found = listed([pull(task_id, index) for task_id in task_ids for index in indexes])
        return [v for each in found for v in (each if isinstance(each, MappedValues) else [each])]

    async def axcom_pull(self, *args: Any, **kwargs: Any) -> Any:
        import asyncio  # Slow to import, and seldom needed.

        return await asyncio.to_thread(self.xcom_pull, *args, **kwargs)
