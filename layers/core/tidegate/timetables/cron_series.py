"""The moments at which a cron expression fires in a time zone, by Airflow's daylight-saving rule.

The series is worked out one UTC day at a time, in seconds since the epoch.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo

from tidegate.timetables.cron import CENTURY, Cron
from tidegate.zones import EPOCH

_DAY = 24 * 3600
_SECOND = timedelta(seconds=1)
_EPOCH_ORDINAL = EPOCH.toordinal()
# What datetime can hold, less a margin for looking at the days on either side.
_DAYS = range(
    date(3, 1, 1).toordinal() - _EPOCH_ORDINAL, date(9998, 1, 1).toordinal() - _EPOCH_ORDINAL
)


@dataclass(frozen=True)
class CronSeries:
    cron: Cron
    zone: tzinfo
    # Says of a local date that nothing fires on it.
    skips: Callable[[date], bool] | None = None

    def after(self, moment: datetime) -> Iterator[datetime]:
        second = (moment - EPOCH) // _SECOND
        for ticks in self._days(range(max(second // _DAY, _DAYS.start), _DAYS.stop)):
            for tick in ticks[bisect_right(ticks, second) :]:
                yield EPOCH + tick * _SECOND

    def before(self, moment: datetime) -> Iterator[datetime]:
        second = -((EPOCH - moment) // _SECOND)
        for ticks in self._days(range(min(second // _DAY, _DAYS.stop), _DAYS.start, -1)):
            for tick in reversed(ticks[: bisect_left(ticks, second)]):
                yield EPOCH + tick * _SECOND

    def _days(self, days: range) -> Iterator[list[int]]:
        """The ticks of each UTC day that has any, until a century passes without one."""
        idle = 0
        for day in days:
            near = self._fires_on(day) or self._fires_on(day - 1) or self._fires_on(day + 1)
            if near and (ticks := self._ticks_of(day)):
                idle = 0
                yield ticks
            elif (idle := idle + 1) > len(CENTURY) * 366:
                return

    def _fires_on(self, local_day: int) -> bool:
        day = date.fromordinal(_EPOCH_ORDINAL + local_day)
        return day in self.cron.days_in(day.year) and not (self.skips and self.skips(day))

    def _ticks_of(self, day: int) -> list[int]:
        start, end = day * _DAY, (day + 1) * _DAY
        # A clock change reaches into the days next to it.
        around = range(start - _DAY, end + _DAY)
        old, new = self._offset(around.start), self._offset(around.stop)
        if old == new:
            return self._at_offset(old, start, end)
        change = around[0] + bisect_left(around, True, key=lambda at: self._offset(at) != old)
        ticks = self._across(change, old, new, around)
        return ticks[bisect_left(ticks, start) : bisect_left(ticks, end)]

    def _across(self, change: int, old: int, new: int, around: range) -> list[int]:
        """The ticks around the moment at which the zone's offset goes from `old` to `new`."""
        shift = new - old
        if self.cron.every_hour:
            # Elapsed time rules: a tick whenever the clock shows a matching time.
            stop, overhang = change, 0
        elif shift > 0:
            # The first tick in the gap moves forward by the gap, and absorbs those it passes.
            stop, overhang = change, shift
        else:
            # Of the times that occur twice, only the second occurrence counts.
            stop, overhang = change + shift, 0
        carried = self._at_offset(old, change, change + overhang)[:1]
        resume = carried[0] + 1 if carried else change
        return [
            *self._at_offset(old, around.start, stop),
            *carried,
            *self._at_offset(new, resume, around.stop),
        ]

    def _at_offset(self, offset: int, start: int, end: int) -> list[int]:
        """The ticks from `start` to just before `end`, on a clock with a constant offset."""
        ticks: list[int] = []
        times = self.cron.seconds_of_day
        for local_day in range((start + offset) // _DAY, (end - 1 + offset) // _DAY + 1):
            if self._fires_on(local_day):
                midnight = local_day * _DAY - offset
                low, high = bisect_left(times, start - midnight), bisect_left(times, end - midnight)
                ticks += [midnight + time for time in times[low:high]]
        return ticks

    def _offset(self, second: int) -> int:
        offset = datetime.fromtimestamp(second, self.zone).utcoffset()
        return offset // _SECOND if offset else 0
