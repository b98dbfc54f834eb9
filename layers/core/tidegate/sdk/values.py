"""Checks of the values that DAG authors give."""

import json
import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import cache
from inspect import signature
from typing import Any, TypeVar

from tidegate import limits
from tidegate.errors import Invalid

T = TypeVar("T")
Callbacks = Callable[..., object] | Iterable[Callable[..., object]] | None


def optional(check: Callable[[str, object], T], name: str, value: object) -> T | None:
    return None if value is None else check(name, value)


def identifier(name: str, value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[\w.-]+", value):
        raise Invalid(
            f"{name} {value!r} may hold only letters, digits, dashes, dots and underscores."
        )
    if len(value) > limits.ID_CHARS:
        raise Invalid(f"{name} has {len(value)} characters. The limit is {limits.ID_CHARS}.")
    # Ids are segments of URL paths and of keys in S3.
    if value == "." or ".." in value:
        raise Invalid(f"{name} {value!r} may not be a dot, or hold two dots in a row.")
    return value


def whole_number(name: str, value: object, *, least: int | None) -> int:
    """Digits count too, since such settings often come from the environment."""
    number = int(value) if isinstance(value, str) and value.strip().isdecimal() else value
    number = int(number) if isinstance(number, float) and number.is_integer() else number
    if not isinstance(number, int) or (least is not None and number < least):
        bound = "" if least is None else f" {least} or more,"
        raise Invalid(f"{name} must be a whole number,{bound} not {value!r}.")
    return number


def duration(name: str, value: object) -> timedelta:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if not (isinstance(seconds, int | float) and seconds >= 0):
        raise Invalid(f"{name} must be a timedelta or seconds, and not negative. It is {value!r}.")
    return timedelta(seconds=min(seconds, limits.DURATION_SECONDS))


def moment(name: str, value: object) -> datetime:
    if not isinstance(value, datetime):
        raise Invalid(f"{name} must be a datetime, such as datetime(2026, 1, 1), not {value!r}.")
    return value


def callback_list(name: str, given: Callbacks) -> list[Callable[..., object]]:
    callbacks = [given] if callable(given) or not isinstance(given, Iterable) else list(given)
    if given and not all(callable(each) or each is None for each in callbacks):
        raise Invalid(f"{name} takes a function or a list of them. Give each without calling it.")
    return [callback for callback in callbacks if callable(callback)]


def callbacks_as_given(name: str, given: Callbacks) -> Any:
    """Where Airflow makes no list of one function, code calls or compares the attribute."""
    listed = callback_list(name, given)
    return given if callable(given) else listed or None


def json_extra(asset_name: str, extra: dict[str, Any]) -> dict[str, Any]:
    """The extra of an asset or of its event, as it will be stored."""
    return json_object(f"The extra of asset {asset_name}", extra, limits.EXTRA_BYTES)


def json_object(what: str, given: dict[str, Any] | str, limit: int) -> dict[str, Any]:
    """A dict or its JSON, measured as the scheduler will measure it."""
    try:
        value = {**(json.loads(given) if isinstance(given, str) else given)}
        text = json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
        size = len(text.encode())
    except (TypeError, ValueError) as error:
        raise Invalid(f"{what} must be a dict of JSON values: {error}.") from None
    if size > limit:
        raise Invalid(f"{what} has {size:,} bytes. The limit is {limit:,}.")
    stored: dict[str, Any] = json.loads(text)
    return stored


@cache
def keywords(function: Callable[..., object]) -> frozenset[str]:
    """The parameters that can be given by name."""
    return frozenset(
        name
        for name, parameter in signature(
            getattr(function, "as_written", function)
        ).parameters.items()
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        and name != "self"
    )
