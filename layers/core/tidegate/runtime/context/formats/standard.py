"""The standard library's values, pendulum's, and assets."""

import base64
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path, PurePath
from uuid import UUID
from zoneinfo import ZoneInfo

import pendulum

from tidegate.runtime.context.formats.format import Format, of_kind
from tidegate.sdk.assets.assets import Asset


def _write_datetime(moment: datetime) -> list[str | None]:
    zone = moment.tzinfo
    return [moment.isoformat(), zone.key if isinstance(zone, ZoneInfo) else None]


def _read_datetime(stored: list[str]) -> datetime:
    text, zone = stored
    moment = datetime.fromisoformat(text)
    return moment.astimezone(ZoneInfo(zone)) if zone else moment


def _write_timedelta(span: timedelta) -> list[int]:
    # Pendulum's durations give these attributes other meanings.
    plain = timedelta(seconds=span.total_seconds()) if type(span) is not timedelta else span
    return [plain.days, plain.seconds, plain.microseconds]


def _write_zone(zone: ZoneInfo | timezone) -> str | int:
    return zone.key if isinstance(zone, ZoneInfo) else int(zone.utcoffset(None).total_seconds())


# The first that fits is used, so a subclass comes before its base.
FORMATS = {
    "pendulum": Format(
        of_kind(pendulum.DateTime),
        _write_datetime,
        lambda stored: pendulum.instance(_read_datetime(stored), tz=None),
    ),
    "datetime": Format(of_kind(datetime), _write_datetime, _read_datetime),
    # What `logical_date.date()` gives.
    "pendulum.date": Format(of_kind(pendulum.Date), date.isoformat, pendulum.Date.fromisoformat),
    "date": Format(of_kind(date), date.isoformat, date.fromisoformat),
    "time": Format(of_kind(time), time.isoformat, time.fromisoformat),
    "timedelta": Format(of_kind(timedelta), _write_timedelta, lambda stored: timedelta(*stored)),
    "timezone": Format(
        of_kind(ZoneInfo, timezone, pendulum.FixedTimezone), _write_zone, pendulum.timezone
    ),
    "decimal": Format(of_kind(Decimal), str, Decimal),
    "float": Format(of_kind(float), lambda number: str(float(number)), float),
    "complex": Format(of_kind(complex), str, complex),
    "uuid": Format(of_kind(UUID), str, UUID),
    "path": Format(of_kind(PurePath), str, Path),
    "bytes": Format(of_kind(bytes), lambda data: base64.b64encode(data).decode(), base64.b64decode),
    "tuple": Format(of_kind(tuple), list, tuple),
    "set": Format(of_kind(set), list, set),
    "frozenset": Format(of_kind(frozenset), list, frozenset),
    "dict": Format(of_kind(Mapping), lambda mapping: [[*pair] for pair in mapping.items()], dict),
    "asset": Format(
        of_kind(Asset),
        lambda asset: {name: getattr(asset, name) for name in ("name", "uri", "group", "extra")},
        lambda stored: Asset(**stored),
    ),
}
