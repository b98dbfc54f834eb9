"""What a cron expression means on a wall clock: which days, and which seconds of each."""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any

from tidegate.errors import Invalid

PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
# Every arrangement of days and weekdays occurs in these years, and a year field ends with them.
CENTURY = range(2000, 2100)

_FORMAT = "It takes five fields (minute, hour, day of month, month, day of week) or a preset: "
_RANDOM_FIELD = re.compile(r"(^|[ ,])[rh]($|[ ,(/])", re.IGNORECASE)


class NeverFires(Invalid):
    """A schedule that is well formed, and has no tick."""


class Cron:
    """croniter parses, but is left out of stepping: it is slow, and has its own rule for DST."""

    def __init__(self, text: str) -> None:
        self.expression = PRESETS.get(text.strip().lower(), " ".join(text.split()))
        fields = _expand(self.expression)
        minutes, hours, self._monthdays, self._months, self._weekdays = fields[:5]
        seconds = fields[5] if len(fields) > 5 else [0]
        self._years = fields[6] if len(fields) > 6 else ["*"]
        self.every_hour = len(_numbers(hours, 24)) == 24
        self.seconds_of_day = [
            hour * 3600 + minute * 60 + second
            for hour in _numbers(hours, 24)
            for minute in _numbers(minutes, 60)
            for second in _numbers(seconds, 60)
        ]
        self._days_by_year: dict[int, frozenset[date]] = {}

    def days_in(self, year: int) -> frozenset[date]:
        if year not in self._days_by_year:
            self._days_by_year[year] = frozenset(self._find_days(year))
        return self._days_by_year[year]

    def _find_days(self, year: int) -> Iterator[date]:
        if self._years != ["*"] and year not in self._years:
            return
        monthday, month, weekday = self.expression.lower().split()[2:5]
        if {"l", "w"} & set(monthday) or {"l", "#"} & set(weekday):
            yield from _positional_days(f"0 0 {monthday} {month} {weekday}", year)
            return
        for number in range(1, 13) if self._months == ["*"] else self._months:
            days = (date(year, number, day + 1) for day in range(monthrange(year, number)[1]))
            yield from filter(self._matches, days)

    def _matches(self, day: date) -> bool:
        if self._weekdays == ["*"]:
            return self._monthdays == ["*"] or day.day in self._monthdays
        # When both day fields are restricted, either one is enough.
        return day.isoweekday() % 7 in self._weekdays or day.day in self._monthdays


@lru_cache(maxsize=1024)
def _parse(text: str) -> Cron:
    cron = Cron(text)
    if not any(cron.days_in(year) for year in CENTURY):
        raise NeverFires(f"The cron expression {text!r} never fires: no date matches it.")
    return cron


def parse_cron(text: str) -> Cron:
    if not isinstance(text, str):
        raise Invalid(f"A cron expression is a string, not {text!r}.")
    return _parse(text)


def _expand(expression: str) -> list[list[Any]]:
    from croniter import croniter

    problem = f"{expression!r} is not a valid cron expression"
    if not 5 <= len(expression.split()) <= 7:
        raise Invalid(f"{problem}. {_FORMAT}{', '.join(PRESETS)}.")
    if _RANDOM_FIELD.search(expression):
        raise Invalid(f"{problem}: R and H stand for no fixed time. Write a number.")
    try:
        return [list(field) for field in croniter(expression).expanded]
    except ValueError as error:
        cause = str(error).replace(f"[{expression.lower()}] ", "it ").rstrip(".")
        raise Invalid(f"{problem}: {cause}.") from None


def _numbers(field: list[Any], count: int) -> list[int]:
    return list(range(count)) if "*" in field else sorted(set(field))


def _positional_days(expression: str, year: int) -> Iterator[date]:
    """Days given by their place in the month: `L`, `15W`, `FRI#2`."""
    from croniter import CroniterBadDateError, croniter

    eve = datetime(year, 1, 1) - timedelta(seconds=1)
    steps = croniter(expression, eve, max_years_between_matches=1)
    with suppress(CroniterBadDateError):
        while (day := steps.get_next(datetime)).year == year:
            yield day.date()
