"""A run and a task instance, in the shape that Airflow gives them to a task."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pendulum

from tidegate.errors import Refused
from tidegate.model.orders import UNMAPPED, WorkOrder
from tidegate.model.runs import Run, TaskInstance
from tidegate.runtime.xcoms import XComs
from tidegate.sdk.operator import BaseOperator
from tidegate.sdk.states import DagRunState, TaskInstanceState
from tidegate.sdk.unsupported import not_supported
from tidegate.sdk.xcom_arg import RETURN_KEY


def in_utc(moment: datetime) -> pendulum.DateTime:
    return pendulum.instance(moment).in_timezone("UTC")


@dataclass(frozen=True, kw_only=True)
class DagRunView:
    dag_id: str
    run_id: str
    run_type: str
    state: DagRunState
    logical_date: pendulum.DateTime | None
    data_interval_start: pendulum.DateTime | None
    data_interval_end: pendulum.DateTime | None
    run_after: pendulum.DateTime
    start_date: pendulum.DateTime | None
    end_date: pendulum.DateTime | None
    conf: dict[str, Any]
    note: str | None
    triggering_user_name: str | None
    partition_key: str | None = None

    @classmethod
    def of(cls, run: Run) -> DagRunView:
        def optional(moment: datetime | None) -> pendulum.DateTime | None:
            return None if moment is None else in_utc(moment)

        return cls(
            dag_id=run.dag_id,
            run_id=run.run_id,
            run_type=run.run_type,
            state=DagRunState(run.state),
            logical_date=optional(run.logical_date),
            data_interval_start=optional(run.data_interval_start),
            data_interval_end=optional(run.data_interval_end),
            run_after=in_utc(run.run_after),
            start_date=optional(run.start_date),
            end_date=optional(run.end_date),
            conf=run.conf,
            note=run.note,
            triggering_user_name=run.triggered_by,
        )


@dataclass(kw_only=True)
class TaskInstanceView:
    dag_id: str
    run_id: str
    task_id: str
    map_index: int
    try_number: int
    # As Airflow counts: the number of the last try, less one.
    max_tries: int
    start_date: pendulum.DateTime
    state: TaskInstanceState = TaskInstanceState.RUNNING
    task: BaseOperator = field(repr=False)
    _xcoms: XComs = field(repr=False)

    @classmethod
    def of(
        cls, order: WorkOrder, task: BaseOperator, xcoms: XComs, started_at: datetime
    ) -> TaskInstanceView:
        return cls(
            dag_id=order.dag_id,
            run_id=order.run_id,
            task_id=order.task_id,
            map_index=order.map_index,
            try_number=order.try_number,
            max_tries=order.max_tries - 1,
            start_date=in_utc(started_at),
            task=task,
            _xcoms=xcoms,
        )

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
        map_indexes: int | None = None,
        default: Any = None,
        run_id: str | None = None,
    ) -> Any:
        """One value for one task id, a list for several. No id means this task."""
        if include_prior_dates:
            raise Refused(not_supported("include_prior_dates"))

        def pull(task_id: str) -> Any:
            index = UNMAPPED if map_indexes is None else map_indexes
            instance = TaskInstance.at(dag_id or self.dag_id, run_id or self.run_id, task_id, index)
            return self._xcoms.pull(instance, key, default)

        if task_ids is None or isinstance(task_ids, str):
            return pull(task_ids or self.task_id)
        return [pull(task_id) for task_id in task_ids]
