"""Checks of the values that DAG authors give."""

import json
import re
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from inspect import signature
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid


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


def whole_number(name: str, value: object, *, least: int) -> int:
    """Digits count too, since such settings often come from the environment."""
    number = int(value) if isinstance(value, str) and value.strip().isdecimal() else value
    if not isinstance(number, int) or number < least:
        raise Invalid(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return number


def duration(name: str, value: object) -> timedelta:
    span = timedelta(seconds=value) if isinstance(value, int | float) else value
    if not isinstance(span, timedelta) or span < timedelta(0):
        raise Invalid(f"{name} must be a timedelta or seconds, and not negative. It is {value!r}.")
    return timedelta(seconds=span.total_seconds())


def json_extra(asset_name: str, extra: dict[str, Any]) -> dict[str, Any]:
    """The extra of an asset or of its event, as it will be stored."""
    what = f"The extra of asset {asset_name}"
    try:
        text = json.dumps({**extra}, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError) as error:
        raise Invalid(f"{what} must be a dict of JSON values: {error}.") from None
    if len(text) > limits.EXTRA_BYTES:
        raise Invalid(f"{what} has {len(text):,} bytes. The limit is {limits.EXTRA_BYTES:,}.")
    stored: dict[str, Any] = json.loads(text)
    return stored


@cache
def keywords(function: Callable[..., object]) -> frozenset[str]:
    """The parameters that can be given by name."""
    return frozenset(
        name
        for name, parameter in signature(function).parameters.items()
        if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        and name != "self"
    )
