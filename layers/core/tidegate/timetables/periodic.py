"""What the built-in timetables with a series of ticks have in common.

The scheduler reads `series` and takes the time as an argument. Airflow's methods are here for
users' subclasses and tests, and read the clock as Airflow's do when catchup is off.
"""

from datetime import datetime, timedelta, tzinfo

import pendulum
from pendulum import DateTime

from tidegate.errors import Invalid
from tidegate.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable
from tidegate.timetables.cron import parse_cron
from tidegate.timetables.cron_series import CronSeries
from tidegate.timetables.deltas import Delta, checked_step, delta_series
from tidegate.timetables.series import Series
from tidegate.zones import INSTANT, as_pendulum, utc, zone, zone_name


class PeriodicTimetable(Timetable):
    # None for a timetable that works in UTC whatever the DAG's zone.
    timezone_name: str | None = None

    def series(self, anchor: datetime) -> Series:
        """The ticks. Those of a fixed step pass through `anchor`; others ignore it."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.serialize() == self.serialize()

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.summary!r})"

    # Subclasses written for Airflow call and override these four by name.

    def _get_next(self, current: DateTime) -> DateTime:
        return self._found(next(self.series(utc(current)).after(utc(current)), None))

    def _get_prev(self, current: DateTime) -> DateTime:
        return self._found(next(self.series(utc(current)).before(utc(current)), None))

    def _align_to_next(self, current: DateTime) -> DateTime:
        return self._found(next(self.series(utc(current)).after(utc(current) - INSTANT), None))

    def _align_to_prev(self, current: DateTime) -> DateTime:
        return self._found(next(self.series(utc(current)).before(utc(current) + INSTANT), None))

    def _found(self, tick: datetime | None) -> DateTime:
        if tick is None:
            raise Invalid(f"The schedule {self.summary!r} has no tick that far.")
        return as_pendulum(tick)


class CronTicks(PeriodicTimetable):
    def __init__(self, cron: str, timezone: str | tzinfo) -> None:
        self.timezone_name = zone_name(timezone)
        self._series = CronSeries(parse_cron(cron), zone(self.timezone_name))
        self._expression = self._series.cron.expression
        self._timezone = self._series.zone

    @property
    def summary(self) -> str:
        return self._expression

    def series(self, anchor: datetime) -> Series:
        return self._series


class DeltaTicks(PeriodicTimetable):
    def __init__(self, delta: Delta) -> None:
        self._delta = checked_step(delta)

    @property
    def delta(self) -> Delta:
        return self._delta

    @property
    def summary(self) -> str:
        return str(self._delta)

    def series(self, anchor: datetime) -> Series:
        return delta_series(self._delta, anchor)


class TriggerTimetable(PeriodicTimetable):
    """A run is due at each tick, and covers a set length of time before it."""

    _interval: Delta = timedelta()
    _run_immediately: bool | timedelta = False

    @property
    def lookback(self) -> Delta:
        return self._interval

    def starts_with_missed(self, missed: datetime, now: datetime, *, lenient: bool) -> bool:
        """Whether a DAG that becomes active `now` runs the tick it has just missed.

        `lenient` is Airflow's reading of `run_immediately=False`: a near miss still runs.
        """
        if isinstance(self._run_immediately, timedelta):
            return now - missed <= self._run_immediately
        if self._run_immediately or not lenient:
            return self._run_immediately
        period = next(self.series(missed).after(missed), missed) - missed
        return now - missed <= max(period / 10, timedelta(minutes=5))

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        return DataInterval(as_pendulum(utc(run_after) - self._interval), as_pendulum(run_after))

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        floors = []
        if last_automated_data_interval:
            floors.append(self._get_next(last_automated_data_interval.end))
        if restriction.earliest:
            floors.append(self._align_to_next(restriction.earliest))
        if not floors or not restriction.catchup:
            now = pendulum.now("UTC")
            missed = self._align_to_prev(now)
            runs = floors or self.starts_with_missed(utc(missed), utc(now), lenient=True)
            floors.append(missed if runs else self._get_next(missed))
        tick = max(floors)
        if restriction.latest and tick > restriction.latest:
            return None
        return DagRunInfo.interval(as_pendulum(utc(tick) - self._interval), tick)


class IntervalTimetable(PeriodicTimetable):
    """A run covers the time from one tick to the next, and is due when that has passed."""

    def latest_complete_start(self, now: datetime, start_date: datetime | None) -> datetime:
        """Where the newest interval that has ended began."""
        return utc(self._get_prev(self._align_to_prev(as_pendulum(now))))

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        end = self._align_to_prev(run_after)
        return DataInterval(self._get_prev(end), end)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        floors = []
        if last := last_automated_data_interval:
            resumed = self._align_to_prev(last.end)
            floors.append(resumed if resumed > last.start else self._get_next(resumed))
        if restriction.earliest:
            floors.append(self._align_to_next(restriction.earliest))
        if not restriction.catchup:
            start_date = utc(restriction.earliest) if restriction.earliest else None
            floors.append(as_pendulum(self.latest_complete_start(utc(pendulum.now()), start_date)))
        if not floors or (restriction.latest and max(floors) > restriction.latest):
            return None
        return DagRunInfo.interval(max(floors), self._get_next(max(floors)))
