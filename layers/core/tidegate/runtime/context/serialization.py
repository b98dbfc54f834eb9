"""XCom values as JSON. What JSON lacks is an object that names its type, from a closed list."""

import base64
import json
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import pendulum

from tidegate.errors import Invalid

_TAG = "__type__"


class _Format(NamedTuple):
    kind: type
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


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


def _items(values: Any) -> list[Any]:
    return [_plain(value) for value in values]


# The first that fits is used, so a subclass comes before its base.
_FORMATS = {
    "pendulum": _Format(
        pendulum.DateTime, _write_datetime, lambda v: pendulum.instance(_read_datetime(v), tz=None)
    ),
    "datetime": _Format(datetime, _write_datetime, _read_datetime),
    "date": _Format(date, date.isoformat, date.fromisoformat),
    "time": _Format(time, time.isoformat, time.fromisoformat),
    "timedelta": _Format(timedelta, _write_timedelta, lambda v: timedelta(*v)),
    "decimal": _Format(Decimal, str, Decimal),
    "float": _Format(float, lambda v: str(float(v)), float),
    "uuid": _Format(UUID, str, UUID),
    "path": _Format(Path, str, Path),
    "bytes": _Format(bytes, lambda v: base64.b64encode(v).decode(), base64.b64decode),
    "tuple": _Format(tuple, _items, tuple),
    "set": _Format(set, _items, set),
    "frozenset": _Format(frozenset, _items, frozenset),
    "dict": _Format(Mapping, lambda v: [_items(pair) for pair in v.items()], dict),
}


def dumps(value: object) -> str:
    try:
        return json.dumps(_plain(value), separators=(",", ":"))
    except RecursionError:
        raise Invalid("it contains itself, or is nested too deeply") from None


def loads(text: str | bytes) -> Any:
    return json.loads(text, object_hook=_revived)


def _plain(value: object) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, list):
        return _items(value)
    if isinstance(value, Mapping) and all(isinstance(key, str) and key != _TAG for key in value):
        return {key: _plain(item) for key, item in value.items()}
    for name, format in _FORMATS.items():
        if isinstance(value, format.kind):
            return {_TAG: name, "value": format.write(value)}
    if isinstance(value, Sequence):  # Such as the values of a mapped task.
        return _items(value)
    raise Invalid(
        f"a value of type {type(value).__name__} cannot be stored as JSON. "
        "Use plain values, or write the data to S3 and pass on its key"
    )


def _revived(stored: dict[str, Any]) -> Any:
    return _FORMATS[stored[_TAG]].read(stored["value"]) if _TAG in stored else stored
