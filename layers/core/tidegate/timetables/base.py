"""The interface of a timetable, as Airflow defines it."""

from __future__ import annotations

from typing import Any, NamedTuple

from pendulum import DateTime


class DataInterval(NamedTuple):
    start: DateTime
    end: DateTime

    @classmethod
    def exact(cls, at: DateTime) -> DataInterval:
        return cls(at, at)


class TimeRestriction(NamedTuple):
    """The DAG's start and end dates, both inclusive."""

    earliest: DateTime | None
    latest: DateTime | None
    catchup: bool


class DagRunInfo(NamedTuple):
    run_after: DateTime
    data_interval: DataInterval | None
    partition_date: DateTime | None = None
    partition_key: str | None = None

    @classmethod
    def exact(cls, at: DateTime) -> DagRunInfo:
        return cls(at, DataInterval.exact(at))

    @classmethod
    def interval(cls, start: DateTime, end: DateTime) -> DagRunInfo:
        """A run that is due when its interval ends."""
        return cls(end, DataInterval(start, end))

    @property
    def logical_date(self) -> DateTime | None:
        return self.data_interval.start if self.data_interval else None


class Timetable:
    """Subclass this and write `next_dagrun_info` and `infer_manual_data_interval`."""

    description: str = ""
    # Whether the timetable has slots that a backfill can fill.
    periodic: bool = True
    can_be_scheduled: bool = True
    # The most that `max_active_runs` may be.
    active_runs_limit: int | None = None

    @property
    def summary(self) -> str:
        return type(self).__name__

    def validate(self) -> None:
        """Raise if the timetable is unusable. Called when the DAG file is loaded."""

    def serialize(self) -> dict[str, Any]:
        return {}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Timetable:
        return cls()

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        raise NotImplementedError("infer_manual_data_interval is not defined")

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        """The run that follows the given one, or the first run; None when there are no more."""
        raise NotImplementedError("next_dagrun_info is not defined")

    def next_dagrun_info_v2(
        self, *, last_dagrun_info: DagRunInfo | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        """The same, for a timetable that needs more of the previous run than its interval."""
        interval = last_dagrun_info.data_interval if last_dagrun_info else None
        return self.next_dagrun_info(last_automated_data_interval=interval, restriction=restriction)
