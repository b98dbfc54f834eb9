"""The ticks of a built-in timetable between two bounds, readable from any moment."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice, pairwise
from typing import Protocol

from tidegate.model.ticks import Tick
from tidegate.timetables.partitioned import CronPartitionTimetable
from tidegate.timetables.periodic import PeriodicTimetable, TriggerTimetable
from tidegate.zones import INSTANT


class TickSource(Protocol):
    def after(self, moment: datetime) -> Iterator[Tick]:
        """The ticks due later than `moment`, oldest first."""

    def until(self, moment: datetime) -> Iterator[Tick]:
        """The ticks due at `moment` or earlier, newest first."""


class BuiltInTicks:
    """Both bounds are inclusive, and apply to a trigger's tick or to an interval's start."""

    def __init__(
        self,
        timetable: PeriodicTimetable,
        *,
        anchor: datetime,
        earliest: datetime | None,
        latest: datetime | None,
        widened: bool,
    ) -> None:
        self._series = timetable.series(anchor)
        self._lookback = timetable.lookback if isinstance(timetable, TriggerTimetable) else None
        self._earliest = earliest
        self._latest = latest
        self._widened = widened

    def after(self, moment: datetime) -> Iterator[Tick]:
        if self._earliest:
            moment = max(moment, self._earliest - INSTANT)
        previous = next(self._series.before(moment + INSTANT), None)
        for before, due in pairwise(chain([previous], self._series.after(moment))):
            if due is None or (tick := self._tick(before, due)) is None:
                continue
            if self._too_late(tick):
                return
            if not self._too_early(tick):
                yield tick

    def until(self, moment: datetime) -> Iterator[Tick]:
        if self._latest and self._latest < moment:
            # An interval that starts within the bound ends one tick past it.
            moment = min(moment, max([self._latest, *islice(self._series.after(self._latest), 1)]))
        for due, before in pairwise(chain(self._series.before(moment + INSTANT), [None])):
            if due is None or (tick := self._tick(before, due)) is None or self._too_early(tick):
                return
            if not self._too_late(tick):
                yield tick

    def _tick(self, before: datetime | None, due: datetime) -> Tick | None:
        if self._lookback is None:
            if before is None:
                return None
            start = logical_date = before
        elif self._widened:
            start, logical_date = before or due, due
        else:
            start = logical_date = due - self._lookback
        return Tick(
            run_after=due, logical_date=logical_date, interval_start=start, interval_end=due
        )

    def _bounded_moment(self, tick: Tick) -> datetime:
        return tick.interval_start if self._lookback is None else tick.run_after

    def _too_early(self, tick: Tick) -> bool:
        return self._earliest is not None and self._bounded_moment(tick) < self._earliest

    def _too_late(self, tick: Tick) -> bool:
        return self._latest is not None and self._bounded_moment(tick) > self._latest


class PartitionTicks:
    """The ticks of `source`, each with its partition's date and key."""

    def __init__(self, timetable: CronPartitionTimetable, source: TickSource) -> None:
        self._timetable = timetable
        self._source = source

    def after(self, moment: datetime) -> Iterator[Tick]:
        return self._keyed(self._source.after(moment), self._timetable.series(moment).after)

    def until(self, moment: datetime) -> Iterator[Tick]:
        return self._keyed(self._source.until(moment), self._timetable.series(moment).before)

    def _keyed(
        self, ticks: Iterator[Tick], onward: Callable[[datetime], Iterator[datetime]]
    ) -> Iterator[Tick]:
        for first in ticks:
            if first_date := self._timetable.partition_date_of(first.run_after):
                # The offset is stepped through once. From there the dates keep pace with the ticks.
                dates = chain([first_date], onward(first_date))
                for tick, date in zip(chain([first], ticks), dates, strict=False):
                    key = self._timetable.key_of(date)
                    yield replace(tick, logical_date=date, partition_key=key)
                return


def built_in_ticks(
    timetable: PeriodicTimetable,
    *,
    anchor: datetime,
    earliest: datetime | None,
    latest: datetime | None,
    widened: bool,
) -> TickSource:
    ticks = BuiltInTicks(
        timetable, anchor=anchor, earliest=earliest, latest=latest, widened=widened
    )
    if isinstance(timetable, CronPartitionTimetable):
        return PartitionTicks(timetable, ticks)
    return ticks
