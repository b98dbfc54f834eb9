"""Airflow's helpers for dates. A date with no zone is in UTC."""

import datetime as dt
from typing import Any

import pendulum

__all__ = [
    "coerce_datetime",
    "convert_to_utc",
    "datetime",
    "from_timestamp",
    "is_localized",
    "is_naive",
    "make_aware",
    "make_naive",
    "parse",
    "utc",
    "utcnow",
]

utc = pendulum.UTC


def utcnow() -> dt.datetime:
    return dt.datetime.now(utc)


def datetime(*args: Any, **kwargs: Any) -> dt.datetime:
    return make_aware(dt.datetime(*args, **kwargs))


def is_localized(value: dt.datetime) -> bool:
    return value.utcoffset() is not None


def is_naive(value: dt.datetime) -> bool:
    return not is_localized(value)


def make_aware(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    """Of a time that the clocks show twice, it takes the second."""
    return value if is_localized(value) else value.replace(tzinfo=timezone or utc, fold=1)


def make_naive(value: dt.datetime, timezone: dt.tzinfo | None = None) -> dt.datetime:
    local = make_aware(value).astimezone(timezone or utc)
    return dt.datetime.combine(local.date(), local.time())


def coerce_datetime(v: dt.datetime | None, tz: dt.tzinfo | None = None) -> pendulum.DateTime | None:
    return None if v is None else pendulum.instance(make_aware(v, tz))


def convert_to_utc(value: dt.datetime | None) -> pendulum.DateTime | None:
    return None if value is None else pendulum.instance(make_aware(value)).in_timezone(utc)


def from_timestamp(timestamp: float, tz: Any = utc) -> pendulum.DateTime:
    return pendulum.from_timestamp(timestamp, tz)


def parse(string: str, timezone: Any = None, *, strict: bool = False) -> Any:
    return pendulum.parse(string, tz=timezone or utc, strict=strict)


def days_ago(
    n: int, hour: int = 0, minute: int = 0, second: int = 0, microsecond: int = 0
) -> dt.datetime:
    clock = dt.time(hour, minute, second, microsecond, utc)
    return dt.datetime.combine(utcnow().date() - dt.timedelta(days=n), clock)
