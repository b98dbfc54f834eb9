"""A task instance, in the shape that Airflow gives it to a task: the context's `ti`."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from typing import Any

import pendulum

from tidegate.errors import Invalid
from tidegate.model.links import console_url, run_link
from tidegate.model.orders import UNMAPPED, RunToTrigger, WorkOrder
from tidegate.runtime.context.history import History
from tidegate.runtime.context.views import in_utc
from tidegate.runtime.context.xcoms import MISSING, MappedValues, TaskInRun, XComs
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.graph.xcom_arg import RETURN_KEY
from tidegate.sdk.params import NOTSET, Unset
from tidegate.sdk.states import TaskInstanceState


class TaskInstanceView:
    def __init__(
        self,
        order: WorkOrder,
        task: BaseOperator,
        xcoms: XComs,
        history: History,
        started_at: datetime,
    ) -> None:
        self.dag_id = order.dag_id
        self.run_id = order.run_id
        self.task_id = order.task_id
        self.map_index = order.map_index
        self.try_number = order.try_number
        # As Airflow counts: the number of the last try, less one.
        self.max_tries = order.max_tries - 1
        self.start_date = in_utc(started_at)
        self.end_date: pendulum.DateTime | None = None
        self.state = TaskInstanceState.RUNNING
        self.task = task
        self.skipped: dict[str, None] = {}
        self.triggered: RunToTrigger | None = None
        self.mapped_input: dict[str, Any] = {}
        self._console = console_url(os.environ)
        self._xcoms = xcoms
        self._history = history

    def __repr__(self) -> str:
        index = "" if self.map_index == UNMAPPED else f"[{self.map_index}]"
        return f"<TaskInstance: {self.dag_id}.{self.task_id}{index} {self.run_id} [{self.state}]>"

    @property
    def hostname(self) -> str:
        return socket.gethostname()

    @property
    def duration(self) -> float | None:
        return (self.end_date - self.start_date).total_seconds() if self.end_date else None

    @property
    def log_url(self) -> str:
        """Opens this try in the console."""
        place = (self.dag_id, self.run_id, self.task_id, self.map_index, self.try_number)
        return run_link(self._console, *place)

    def skip(self, tasks: Iterable[str | BaseOperator]) -> None:
        """Leave these downstream tasks out, if this try succeeds."""
        for task in [tasks] if isinstance(tasks, str) else tasks:
            self.skipped[task if isinstance(task, str) else task.task_id] = None

    def trigger(self, run: RunToTrigger) -> None:
        """Have a run created, if this try succeeds."""
        if self.triggered:
            raise Invalid("A task can trigger one run. Map a TriggerDagRunOperator for several.")
        self.triggered = run

    def xcom_push(self, key: str, value: Any) -> None:
        """Other tasks see the value once this try has ended."""
        self._xcoms.push(key, value)

    def xcom_pull(
        self,
        task_ids: str | Iterable[str] | None = None,
        dag_id: str | None = None,
        key: str = RETURN_KEY,
        include_prior_dates: bool = False,
        *,
        map_indexes: int | Iterable[int] | Unset | None = NOTSET,
        default: Any = None,
        run_id: str | None = None,
    ) -> Any:
        """One value for one task and one index, else a flat list. No id means this task."""

        def pull(task_id: str, index: int | None) -> Any:
            task = TaskInRun(dag_id or self.dag_id, run_id or self.run_id, task_id)
            places = chain([task], self._in_earlier_runs(task) if include_prior_dates else ())
            values = (self._xcoms.pull(place, key, index) for place in places)
            return next((value for value in values if value is not MISSING), default)

        indexes: list[int | None]
        if isinstance(map_indexes, Iterable):
            indexes = list(map_indexes)
        elif map_indexes is NOTSET:
            indexes = [self.map_index if task_ids is None and not dag_id else None]
        else:
            indexes = [UNMAPPED if map_indexes is None else map_indexes]
        if task_ids is None or isinstance(task_ids, str):
            found = [pull(task_ids or self.task_id, index) for index in indexes]
            return found if isinstance(map_indexes, Iterable) else found[0]
        found = [pull(task_id, index) for task_id in task_ids for index in indexes]
        return [v for each in found for v in (each if isinstance(each, MappedValues) else [each])]

    def _in_earlier_runs(self, task: TaskInRun) -> Iterable[TaskInRun]:
        run = self._history.find_run(self.dag_id, task.run_id) or self._history.run
        if run.logical_date:
            for run_id in self._history.run_ids_until(task.dag_id, run.logical_date):
                yield task._replace(run_id=run_id)
