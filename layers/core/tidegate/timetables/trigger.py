"""Timetables whose runs are due at the tick itself."""

from collections.abc import Container, Iterable
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from typing import Any, Self

from tidegate.errors import Invalid
from tidegate.timetables.cron import parse_cron
from tidegate.timetables.cron_series import CronSeries
from tidegate.timetables.deltas import Delta, checked_interval, decode_delta, encode_delta
from tidegate.timetables.periodic import CronTicks, DeltaTicks, TriggerTimetable
from tidegate.timetables.series import MergedSeries, Series
from tidegate.zones import zone, zone_name


class DeltaTriggerTimetable(DeltaTicks, TriggerTimetable):
    """A run every `delta`, covering the `interval` before it."""

    def __init__(self, delta: Delta, *, interval: Delta = timedelta()) -> None:
        super().__init__(delta)
        self._interval = checked_interval(interval)

    def serialize(self) -> dict[str, Any]:
        return {"delta": encode_delta(self._delta), "interval": encode_delta(self._interval)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(decode_delta(data["delta"]), interval=decode_delta(data["interval"]))


class CronTriggerTimetable(CronTicks, TriggerTimetable):
    """A run at each tick of a cron expression, covering the `interval` before it.

    With `run_immediately`, a DAG that becomes active starts with the tick it has just missed:
    always if True, or if that is no older than the timedelta given.
    """

    def __init__(
        self,
        cron: str,
        *,
        timezone: str | tzinfo,
        interval: Delta = timedelta(),
        run_immediately: bool | timedelta = False,
    ) -> None:
        super().__init__(cron, timezone)
        self._interval = checked_interval(interval)
        self._run_immediately = _checked_run_immediately(run_immediately)

    def serialize(self) -> dict[str, Any]:
        return {"expression": self._expression, **_encode_options(self)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(data["expression"], **_decode_options(data))


class MultipleCronTriggerTimetable(TriggerTimetable):
    """A run at each tick of any of several cron expressions. A shared tick runs once."""

    def __init__(
        self,
        *crons: str,
        timezone: str | tzinfo,
        interval: Delta = timedelta(),
        run_immediately: bool | timedelta = False,
    ) -> None:
        if not crons:
            raise Invalid("MultipleCronTriggerTimetable needs at least one cron expression.")
        self.timezone_name = zone_name(timezone)
        self._parts = [CronSeries(parse_cron(cron), zone(self.timezone_name)) for cron in crons]
        self._interval = checked_interval(interval)
        self._run_immediately = _checked_run_immediately(run_immediately)

    @property
    def summary(self) -> str:
        return ", ".join(part.cron.expression for part in self._parts)

    def series(self, anchor: datetime) -> Series:
        return MergedSeries(self._parts)

    def serialize(self) -> dict[str, Any]:
        expressions = [part.cron.expression for part in self._parts]
        return {"expressions": expressions, **_encode_options(self)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(*data["expressions"], **_decode_options(data))


class CalendarTimetable(CronTriggerTimetable):
    """A cron schedule that leaves out public holidays and listed dates, in its own time zone.

    `holidays` is a country code ("KR"), or a country and a subdivision ("DE-BY").
    """

    def __init__(
        self,
        cron: str,
        *,
        timezone: str | tzinfo,
        holidays: str | None = None,
        exclude: Iterable[date | str] = (),
        interval: Delta = timedelta(),
        run_immediately: bool | timedelta = False,
    ) -> None:
        super().__init__(
            cron, timezone=timezone, interval=interval, run_immediately=run_immediately
        )
        if not isinstance(holidays, str | None):
            raise Invalid(f"holidays takes a code such as 'KR' or 'DE-BY', not {holidays!r}.")
        self._region = holidays
        self._holidays = () if holidays is None else _public_holidays(holidays)
        listed = [exclude] if isinstance(exclude, str | date) else exclude
        self._excluded = frozenset(map(_as_date, listed))
        self._series = replace(self._series, skips=self._is_day_off)
        # One full cycle of dates and weekdays, in years that holiday tables cover.
        days = (day for year in range(2025, 2053) for day in self._series.cron.days_in(year))
        if all(map(self._is_day_off, days)):
            raise Invalid(f"The schedule {self.summary!r} never fires: all its days are left out.")

    def _is_day_off(self, day: date) -> bool:
        return day in self._excluded or day in self._holidays

    @property
    def summary(self) -> str:
        left_out = [f"{self._region} holidays"] if self._region else []
        if self._excluded:
            left_out.append("listed dates")
        return self._expression + (f" except {' and '.join(left_out)}" if left_out else "")

    def serialize(self) -> dict[str, Any]:
        excluded = sorted(day.isoformat() for day in self._excluded)
        return {**super().serialize(), "holidays": self._region, "exclude": excluded}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        options = _decode_options(data)
        return cls(
            data["expression"], holidays=data["holidays"], exclude=data["exclude"], **options
        )


@cache
def _public_holidays(region: str) -> Container[date]:
    import holidays

    country, _, subdivision = region.strip().upper().partition("-")
    try:
        national = holidays.country_holidays(country)
    except NotImplementedError:
        raise Invalid(
            f"Unknown country {region!r} for holidays. Use an ISO 3166 code such as 'KR' or 'US'."
        ) from None
    if not subdivision:
        return national
    known = {code.upper(): code for code in national.subdivisions}
    if subdivision not in known:
        choices = ", ".join(known.values()) or "none"
        raise Invalid(f"Unknown subdivision in holidays={region!r}. {country} has: {choices}.")
    return holidays.country_holidays(country, subdiv=known[subdivision])


def _as_date(given: date | str) -> date:
    if isinstance(given, date):
        return date(given.year, given.month, given.day)
    try:
        return date.fromisoformat(given)
    except (TypeError, ValueError):
        raise Invalid(f"exclude takes dates such as date(2026, 12, 31), not {given!r}.") from None


def _checked_run_immediately(given: object) -> bool | timedelta:
    if not isinstance(given, bool | timedelta | None):
        raise Invalid(f"run_immediately must be True, False or a timedelta, not {given!r}.")
    return False if given is None else given


def _encode_options(timetable: TriggerTimetable) -> dict[str, Any]:
    at_once = timetable._run_immediately
    return {
        "timezone": timetable.timezone_name,
        "interval": encode_delta(timetable.lookback),
        "run_immediately": at_once if isinstance(at_once, bool) else encode_delta(at_once),
    }


def _decode_options(data: dict[str, Any]) -> dict[str, Any]:
    at_once = data["run_immediately"]
    return {
        "timezone": data["timezone"],
        "interval": decode_delta(data["interval"]),
        "run_immediately": at_once if isinstance(at_once, bool) else decode_delta(at_once),
    }
