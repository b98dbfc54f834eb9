"""A run, in the shape that Airflow gives it to a task."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pendulum

from tidegate.model.runs import Run
from tidegate.sdk.states import DagRunState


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
    partition_key: str | None
    partition_date: pendulum.DateTime | None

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
            conf=copy.deepcopy(run.conf),
            note=run.note,
            triggering_user_name=run.triggered_by,
            partition_key=run.partition_key,
            partition_date=optional(run.partition_date),
        )
