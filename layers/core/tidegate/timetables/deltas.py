"""Steps of time: checking them, storing them, and the series they make. Steps are taken in UTC."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any

from dateutil.relativedelta import relativedelta, weekday

from tidegate.errors import Invalid
from tidegate.timetables.series import Series

Delta = timedelta | relativedelta

_EVEN_FIELDS = ("days", "hours", "minutes", "seconds", "microseconds")
_CALENDAR_FIELDS = ("years", "months", "leapdays")
_ABSOLUTE_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")
_SHORTEST, _LONGEST = timedelta(seconds=1), timedelta(days=36_525)
_ANY_MOMENT = datetime(2001, 1, 1, tzinfo=UTC)


def plain_delta(given: object, name: str) -> Delta:
    """A timedelta if the length is always the same, else a relativedelta."""
    if isinstance(given, relativedelta):
        even = {field: getattr(given, field) for field in _EVEN_FIELDS}
        return timedelta(**even) if given == relativedelta(**even) else given
    if not isinstance(given, timedelta):
        raise Invalid(f"{name} must be a timedelta or a relativedelta, not {given!r}.")
    length = timedelta(seconds=given.total_seconds())
    # pendulum's Duration is a timedelta that counts its years as 365 days and its months as 30.
    years, months = getattr(given, "years", 0), getattr(given, "months", 0)
    if years or months:
        rest = length - timedelta(days=365 * years + 30 * months)
        return relativedelta(years=years, months=months) + rest
    return length


def checked_step(given: object) -> Delta:
    step = plain_delta(given, "A schedule's step")
    if isinstance(step, timedelta) and step > timedelta() and not _SHORTEST <= step <= _LONGEST:
        raise Invalid(f"A schedule's step must be from a second to a century, not {given!r}.")
    # Twice, since `relativedelta(day=15)` moves once and then stands still.
    if not _ANY_MOMENT < _ANY_MOMENT + step < _ANY_MOMENT + step + step:
        raise Invalid(f"A schedule's step must be positive, and {given!r} does not move forward.")
    return step


def checked_interval(given: object) -> Delta:
    interval = plain_delta(given, "interval")
    if isinstance(interval, timedelta) and interval < timedelta():
        raise Invalid(f"interval must not be negative, but is {given!r}.")
    return interval


def encode_delta(delta: Delta) -> float | dict[str, Any]:
    if isinstance(delta, timedelta):
        return delta.total_seconds()
    stored = {f: getattr(delta, f) for f in _CALENDAR_FIELDS + _EVEN_FIELDS if getattr(delta, f)}
    stored |= {f: getattr(delta, f) for f in _ABSOLUTE_FIELDS if getattr(delta, f) is not None}
    if delta.weekday is not None:
        stored["weekday"] = [delta.weekday.weekday, delta.weekday.n]
    return stored


def decode_delta(stored: float | dict[str, Any]) -> Delta:
    if not isinstance(stored, dict):
        return timedelta(seconds=stored)
    if "weekday" in stored:
        stored = stored | {"weekday": weekday(*stored["weekday"])}
    return relativedelta(**stored)


def delta_series(step: Delta, anchor: datetime) -> Series:
    """The series of such steps that passes through `anchor`."""
    if isinstance(step, timedelta):
        return _EvenSeries(step, anchor)
    return _CalendarSeries(step, anchor)


def _steps(moment: datetime, step: Delta, *, forward: bool) -> Iterator[datetime]:
    """`moment` and the steps from it, for as long as they lead in that direction."""
    while True:
        yield moment
        try:
            following = moment + step if forward else moment - step
        except (OverflowError, ValueError):
            return
        if following == moment or (following > moment) != forward:
            return
        moment = following


@dataclass(frozen=True)
class _EvenSeries:
    step: timedelta
    anchor: datetime

    def after(self, moment: datetime) -> Iterator[datetime]:
        at_or_before = moment - (moment - self.anchor) % self.step
        return _steps(at_or_before + self.step, self.step, forward=True)

    def before(self, moment: datetime) -> Iterator[datetime]:
        at_or_after = moment + (self.anchor - moment) % self.step
        return _steps(at_or_after - self.step, self.step, forward=False)


@dataclass(frozen=True)
class _CalendarSeries:
    """Steps accumulate (31 January, 28 February, 28 March), so they are walked from the anchor."""

    step: relativedelta
    anchor: datetime

    def after(self, moment: datetime) -> Iterator[datetime]:
        earlier = takewhile(lambda each: each > moment, self._walk(forward=False))
        yield from reversed(list(earlier)[1:])
        yield from (each for each in self._walk(forward=True) if each > moment)

    def before(self, moment: datetime) -> Iterator[datetime]:
        later = takewhile(lambda each: each < moment, self._walk(forward=True))
        yield from reversed(list(later)[1:])
        yield from (each for each in self._walk(forward=False) if each < moment)

    def _walk(self, *, forward: bool) -> Iterator[datetime]:
        return _steps(self.anchor, self.step, forward=forward)
