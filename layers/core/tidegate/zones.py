"""Time zones by name, and the passage between users' datetimes and plain UTC ones."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from difflib import get_close_matches
from zoneinfo import ZoneInfo, available_timezones

import pendulum

from tidegate.errors import Invalid

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The resolution of datetime: "at or after t" is "after t - INSTANT".
INSTANT = timedelta(microseconds=1)

_OFFSET = re.compile(r"[+-]([01]\d|2[0-3]):[0-5]\d")


def zone(name: str) -> tzinfo:
    """The zone with a name that `zone_name` gave."""
    if _OFFSET.fullmatch(name):
        return timezone(datetime.strptime(name, "%z").utcoffset() or timedelta())
    return ZoneInfo(name)


def zone_name(given: str | int | tzinfo) -> str:
    """The IANA name of a zone, or `+05:30` for a fixed offset that has none."""
    if isinstance(given, str):
        return _checked_name(given.strip())
    if isinstance(given, int):
        return _offset_name(timedelta(seconds=given))
    if isinstance(given, tzinfo):
        # zoneinfo and pendulum say `key`, pytz says `zone`, and dateutil keeps the file's path.
        for attribute in ("key", "zone", "_filename"):
            if name := getattr(given, attribute, None):
                return _checked_name(name.rpartition("zoneinfo/")[2])
        if (offset := given.utcoffset(None)) is not None:
            return _offset_name(offset)
    raise Invalid(f"{given!r} is not a named time zone. Give a name such as 'Europe/Berlin'.")


def _checked_name(name: str) -> str:
    try:
        zone(name)
    except (KeyError, ValueError, OSError):
        known = {each.lower(): each for each in available_timezones()}
        if name.lower() in known:
            return known[name.lower()]
        near = get_close_matches(name.lower(), known, n=1)
        hint = f"Did you mean {known[near[0]]!r}?" if near else "Use a name like 'Europe/Berlin'."
        raise Invalid(f"Unknown time zone {name!r}. {hint}") from None
    return name


def _offset_name(offset: timedelta) -> str:
    hours, rest = divmod(offset, timedelta(hours=1))
    if not offset:
        return "UTC"
    if not rest and -12 <= hours <= 14:
        return f"Etc/GMT{-hours:+d}"  # These names have the opposite sign.
    return _checked_name(timezone(offset).tzname(None).removeprefix("UTC"))


def utc(moment: date, naive_zone: tzinfo = UTC) -> datetime:
    """A plain UTC datetime. Arithmetic on any other kind may follow the wall clock."""
    if not isinstance(moment, date):
        raise Invalid(f"{moment!r} is not a datetime.")
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    plain = datetime.combine(moment.date(), moment.time(), moment.tzinfo or naive_zone)
    return plain.replace(fold=moment.fold).astimezone(UTC)


def as_pendulum(moment: datetime) -> pendulum.DateTime:
    return pendulum.instance(utc(moment), tz=pendulum.UTC)
