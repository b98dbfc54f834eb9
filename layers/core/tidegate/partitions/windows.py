"""A window lists the members of one partition: the hours of a day, or a fixed set of regions."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import islice
from typing import Any, ClassVar

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.partitions.base import Part, checked_keys, in_words


class Window(Part):
    """Subclass this, write `to_upstream`, and set `expected_decoded_type` to what it takes."""

    class Direction(StrEnum):
        # The window ends at the partition's start, which it includes.
        BACKWARD = "backward"
        FORWARD = "forward"

    expected_decoded_type: ClassVar[type] = str
    direction: Direction = Direction.FORWARD

    def __init__(self, *, direction: Direction | str = Direction.FORWARD) -> None:
        try:
            self.direction = self.Direction(direction)
        except ValueError:
            raise Invalid(f"direction is 'forward' or 'backward', not {direction!r}.") from None

    def to_upstream(self, decoded_downstream: Any) -> Iterable[Any]:
        """The members, given what the mapper's `decode_downstream` made of the partition's key."""
        raise NotImplementedError("to_upstream is not defined")


def members_of(window: Window, decoded: Any) -> list[Any]:
    members = list(islice(window.to_upstream(decoded), limits.WINDOW_MEMBERS + 1))
    if len(members) > limits.WINDOW_MEMBERS:
        raise Invalid(
            f"{type(window).__name__} has more members than the limit of {limits.WINDOW_MEMBERS:,}."
        )
    return members


class TimeWindow(Window):
    """Steps along the wall clock. The mapper, which knows the zone, allows for clock changes."""

    expected_decoded_type: ClassVar[type] = datetime
    # The most members it has while the clocks do not change.
    size: ClassVar[int]
    # Whether a time that the clocks skip is no member, and one that they repeat is two.
    follows_clock_changes: ClassVar[bool] = False
    _members: ClassVar[str]
    _step: ClassVar[timedelta]

    @property
    def summary(self) -> str:
        return self._members + (" up to its start" if self._backward else "")

    @property
    def _backward(self) -> bool:
        return self.direction is Window.Direction.BACKWARD

    def to_upstream(self, period_start: datetime) -> Iterable[datetime]:
        count = self._count(period_start)
        steps = range(1 - count, 1) if self._backward else range(count)
        return [self._moved(period_start, step) for step in steps]

    def possible_starts(self, member: datetime) -> list[datetime]:
        """Every time from which the window could reach `member`, oldest first."""
        steps = range(self.size) if self._backward else range(1 - self.size, 1)
        return [self._moved(member, step) for step in steps]

    def _count(self, period_start: datetime) -> int:
        return self.size

    def _moved(self, moment: datetime, steps: int) -> datetime:
        return moment + steps * self._step

    def _stored_arguments(self) -> dict[str, Any]:
        return {"direction": self.direction.value}


class HourWindow(TimeWindow):
    """The 60 minutes of an hour."""

    size, _step, _members = 60, timedelta(minutes=1), "the minutes of an hour"
    follows_clock_changes = True


class DayWindow(TimeWindow):
    """The hours of a day: 24, or 23 or 25 when the clocks change. See `RollupMapper`."""

    size, _step, _members = 24, timedelta(hours=1), "the hours of a day"
    follows_clock_changes = True


class WeekWindow(TimeWindow):
    """The 7 days of a week."""

    size, _step, _members = 7, timedelta(days=1), "the days of a week"


class MonthAlignedWindow(TimeWindow):
    def to_upstream(self, period_start: datetime) -> Iterable[datetime]:
        if period_start.day != 1:
            raise Invalid(
                f"{type(self).__name__} starts on the first of a month, not on "
                f"{period_start.date()}. Pair it with a mapper to months, quarters or years."
            )
        return super().to_upstream(period_start)


def _first_of_month(moment: datetime, months_later: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months_later, 12)
    return moment.replace(year=year, month=month + 1, day=1)


class MonthWindow(MonthAlignedWindow):
    """The 28 to 31 days of a month."""

    size, _step, _members = 31, timedelta(days=1), "the days of a month"

    def _count(self, period_start: datetime) -> int:
        return abs(_first_of_month(period_start, -1 if self._backward else 1) - period_start).days


class _WindowOfMonths(MonthAlignedWindow):
    def _moved(self, moment: datetime, steps: int) -> datetime:
        return _first_of_month(moment, steps)


class QuarterWindow(_WindowOfMonths):
    """The 3 months of a quarter."""

    size, _members = 3, "the months of a quarter"


class YearWindow(_WindowOfMonths):
    """The 12 months of a year."""

    size, _members = 12, "the months of a year"


class SegmentWindow(Window):
    """The same keys for every partition, such as regions or tenants."""

    def __init__(self, segments: Iterable[str]) -> None:
        self.segments = checked_keys(segments, "SegmentWindow")
        self.size = len(members_of(self, ""))

    @property
    def summary(self) -> str:
        return f"the keys {in_words(self.segments)}"

    def to_upstream(self, decoded_downstream: Any) -> Iterable[str]:
        return self.segments

    def _stored_arguments(self) -> dict[str, Any]:
        return {"segments": self.segments}
