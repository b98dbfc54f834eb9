"""Dates as people type them, and as they read them."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo

from tidegate_cli.terminal.inputs import BadArgument

_TYPED = re.compile(
    r"(?P<year>\d{4})(?:[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)|(?P<compact>\d{4}))"
    r"(?:(?:T|\s+)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)?\s*(?P<half>AM|PM)?)?"
    r"\s*(?P<offset>Z|UTC|[+-]\d\d(?::?\d\d)?)?"
)
_DAYS_FROM_TODAY = {"YESTERDAY": -1, "TODAY": 0, "TOMORROW": 1}


def zone(name: str) -> tzinfo:
    # It brings pendulum with it, which `--help` should not wait for.
    from tidegate import zones

    return zones.zone(name)


def parse(text: str, local: tzinfo, *, end: bool = False, now: datetime | None = None) -> datetime:
    """With no offset it is in `local`. As the `end` of a range, a date alone covers its day."""
    now = now or datetime.now(UTC)
    typed = text.strip().upper()
    if typed == "NOW":
        return now
    if typed in _DAYS_FROM_TODAY:
        typed = str(now.astimezone(local).date() + timedelta(days=_DAYS_FROM_TODAY[typed]))
    found = _TYPED.fullmatch(typed)
    if found is None:
        raise BadArgument(
            f"{text!r} is not a date: put the year first, as in 2026-01-31, "
            "'2026-01-31 09:00' or 2026-01-31T09:00+01:00."
        )
    try:
        moment = datetime.fromisoformat(_in_iso_form(found))
        moment = moment.replace(tzinfo=moment.tzinfo or local)
        if end and found["hour"] is None:
            next_day = datetime.combine(moment.date() + timedelta(days=1), time(), moment.tzinfo)
            return next_day.astimezone(UTC) - timedelta(microseconds=1)
        return moment.astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise BadArgument(f"{text!r} is not a date: {error}.") from None


def _in_iso_form(found: re.Match[str]) -> str:
    month, day = found["month"] or found["compact"][:2], found["day"] or found["compact"][2:]
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "PM" else 0)
    offset = (found["offset"] or "").replace("UTC", "Z")
    return f"{found['year']}-{month:0>2}-{day:0>2}T{hour:02}{found['rest'] or ':00'}{offset}"


def show(moment: str | None, local: tzinfo = UTC, *, named: bool = False) -> str:
    """One of the API's times. `named` adds the weekday and the zone's abbreviation."""
    if moment is None:
        return ""
    there = datetime.fromisoformat(moment).astimezone(local)
    plain = f"{there:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
    return f"{there:%a} {plain} {there:%Z}" if named else plain


def interval(start: str | None, end: str | None, local: tzinfo) -> str:
    return show(start, local) if start == end else f"{show(start, local)} to {show(end, local)}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))
