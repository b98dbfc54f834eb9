"""A run, in the shape that Airflow gives it to a task."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pendulum

from tidegate.errors import Refused
from tidegate.model.orders import UNMAPPED
from tidegate.model.runs import Run
from tidegate.runtime.context.models import Model
from tidegate.sdk.context import get_current_context
from tidegate.sdk.states import DagRunState, DagRunType

if TYPE_CHECKING:
    from tidegate.runtime.context.event_reader import AssetEventView
    from tidegate.runtime.context.lookups import Lookups
    from tidegate.runtime.context.stored_instance import StoredInstanceView


def in_utc(moment: datetime) -> pendulum.DateTime:
    return pendulum.instance(moment).in_timezone("UTC")


def optional_utc(moment: datetime | None) -> pendulum.DateTime | None:
    return None if moment is None else in_utc(moment)


def listed(given: Any) -> list[Any]:
    """A filter is one value or several, and None for no filter."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def running_lookups() -> Lookups:
    """For the queries that Airflow lets a task make on a class."""
    run: DagRunView = get_current_context()["dag_run"]
    return run._lookups


class DagRunView(Model):
    _DUMPED = (
        *("dag_id", "run_id", "run_type", "state", "logical_date", "run_after"),
        *("data_interval_start", "data_interval_end", "start_date", "end_date", "clear_number"),
        *("conf", "note", "triggering_user_name", "partition_key", "partition_date", "team_name"),
        "consumed_asset_events",
    )
    team_name = None

    def __init__(self, run: Run, lookups: Lookups) -> None:
        self.dag_id = run.dag_id
        self.run_id = run.run_id
        self.run_type = DagRunType(run.run_type)
        self.state = DagRunState(run.state)
        self.logical_date = optional_utc(run.logical_date)
        self.data_interval_start = optional_utc(run.data_interval_start)
        self.data_interval_end = optional_utc(run.data_interval_end)
        self.run_after = in_utc(run.run_after)
        self.queued_at = in_utc(run.queued_at)
        self.start_date = optional_utc(run.start_date)
        self.end_date = optional_utc(run.end_date)
        self.clear_number = run.generation
        self.conf = copy.deepcopy(run.conf)
        self.note = run.note
        self.triggering_user_name = run.triggered_by
        self.partition_key = run.partition_key
        self.partition_date = optional_utc(run.partition_date)
        self._run, self._lookups = run, lookups

    def __repr__(self) -> str:
        return f"<DagRun: {self.dag_id} {self.run_id} [{self.state}]>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DagRunView) and self._run.key == other._run.key

    def __hash__(self) -> int:
        return hash(self._run.key)

    @cached_property
    def consumed_asset_events(self) -> list[AssetEventView]:
        return self._lookups.events_of(self._run)

    def _dumped(self, name: str) -> Any:
        if name == "consumed_asset_events":
            return [event.model_dump() for event in self.consumed_asset_events]
        return super()._dumped(name)

    # The rest is Airflow 2's.

    @property
    def execution_date(self) -> pendulum.DateTime | None:
        return self.logical_date

    @property
    def external_trigger(self) -> bool:
        return self.run_type in ("manual", "operator_triggered", "asset_materialization")

    @property
    def is_backfill(self) -> bool:
        return self.run_type == "backfill"

    @property
    def consumed_dataset_events(self) -> list[AssetEventView]:
        return self.consumed_asset_events

    def get_dag(self) -> Any:
        dag = get_current_context()["dag"]
        if dag.dag_id != self.dag_id:
            raise Refused(f"A task has only its own DAG at hand, and not {self.dag_id}.")
        return dag

    dag = property(get_dag)

    def get_state(self) -> DagRunState:
        return self.state

    def get_task_instances(
        self, state: str | Iterable[str | None] | None = None, session: object = None
    ) -> list[StoredInstanceView]:
        states = listed(state)
        found = self._lookups.instances_of(self._run)
        return [each for each in found if not states or each.state in states]

    def get_task_instance(
        self, task_id: str, session: object = None, *, map_index: int = UNMAPPED
    ) -> StoredInstanceView | None:
        found = self._lookups.instances_of(self._run, [task_id], map_index)
        return found[0] if found else None

    def get_previous_dagrun(
        self, state: str | None = None, session: object = None
    ) -> DagRunView | None:
        """By logical date, so a run with no date has none."""
        earlier = self._lookups.runs_before(self._run, self.logical_date)
        return next(
            (self._lookups.view(run) for run in earlier if state in (None, run.state)), None
        )

    @staticmethod
    def find(
        dag_id: str | Iterable[str],
        run_id: str | Iterable[str] | None = None,
        execution_date: datetime | Iterable[datetime] | None = None,
        state: str | None = None,
        *,
        run_type: str | None = None,
        execution_start_date: datetime | None = None,
        execution_end_date: datetime | None = None,
        session: object = None,
    ) -> list[DagRunView]:
        """The oldest first."""
        lookups, dates = running_lookups(), listed(execution_date)

        def date(run: Run) -> datetime:
            return run.logical_date or run.run_after

        found = [
            run
            for each in listed(dag_id)
            for run in lookups.runs(each, listed(run_id), dates)
            if state in (None, run.state)
            and run_type in (None, run.run_type)
            and (execution_start_date or date(run))
            <= date(run)
            <= (execution_end_date or date(run))
        ]
        return [*map(lookups.view, sorted(found, key=date))]
