"""Timetables with no series of ticks: never, once, and one run after another."""

import pendulum
from pendulum import DateTime

from tidegate.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable


class AperiodicTimetable(Timetable):
    periodic = False

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        return DataInterval.exact(run_after)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        return None


class NullTimetable(AperiodicTimetable):
    """`schedule=None`: the DAG runs only when it is triggered."""

    can_be_scheduled = False

    @property
    def summary(self) -> str:
        return "None"


class OnceTimetable(AperiodicTimetable):
    """`schedule="@once"`: one run, at the start date however old, or else at once."""

    @property
    def summary(self) -> str:
        return "@once"

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        at = restriction.earliest or pendulum.now("UTC")
        if last_automated_data_interval or (restriction.latest and at > restriction.latest):
            return None
        return DagRunInfo.exact(at)


class ContinuousTimetable(AperiodicTimetable):
    """`schedule="@continuous"`: a new run as soon as the previous one has ended."""

    active_runs_limit = 1

    @property
    def summary(self) -> str:
        return "@continuous"

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        now, last = pendulum.now("UTC"), last_automated_data_interval
        start = last.end if last else restriction.earliest or now
        end = max(start, now)
        if restriction.latest and end > restriction.latest:
            return None
        return DagRunInfo.interval(start, end)
