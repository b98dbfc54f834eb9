"""Events on an EventBridge bus."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.sdk.assets.pushed_triggers import PushedTrigger

if TYPE_CHECKING:
    from tidegate.model.watchers import EventPattern

_BUS = re.compile(r"(arn:aws[\w-]*:events:[\w-]+:\d{12}:event-bus/)?[\w./-]{1,256}", re.ASCII)
_COMPARISONS = (
    *("anything-but", "cidr", "equals-ignore-case", "exists"),
    *("numeric", "prefix", "suffix", "wildcard"),
)


class EventBridgeTrigger(PushedTrigger):
    """Fires for each event that matches `pattern`, on the default bus or the one that is named."""

    def __init__(self, pattern: Mapping[str, Any] | str, bus: str | None = None) -> None:
        if bus is not None and not (isinstance(bus, str) and _BUS.fullmatch(bus)):
            raise Invalid(f"bus takes the name or ARN of an event bus, not {bus!r}.")
        self.pattern = _parsed(pattern)
        self.bus = bus
        _check_fields(self.pattern, "pattern")
        if (size := len(self.event_pattern.pattern)) > limits.EVENT_PATTERN_CHARS:
            raise Invalid(
                f"The event pattern has {size:,} characters. EventBridge's limit is "
                f"{limits.EVENT_PATTERN_CHARS:,}. Split it in two."
            )

    @property
    def event_pattern(self) -> EventPattern:
        from tidegate.model.watchers import EventPattern  # It brings pydantic, which is slow.

        text = json.dumps(self.pattern, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        return EventPattern(pattern=text, bus=self.bus or "default")

    def __repr__(self) -> str:
        return f"EventBridgeTrigger(pattern={self.pattern!r}, bus={self.bus!r})"


def _parsed(pattern: object) -> Any:
    try:
        given = json.loads(pattern) if isinstance(pattern, str) else pattern
        return json.loads(json.dumps(given, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise Invalid(f"An event pattern must be JSON: {error}.") from None


def _check_fields(fields: object, path: str) -> None:
    if not isinstance(fields, dict) or not fields:
        raise Invalid(f"{path} must be a dict with a field, such as {{'source': ['erp']}}.")
    for name, wanted in fields.items():
        place = f"{path}[{name!r}]"
        if isinstance(wanted, dict):
            _check_fields(wanted, place)
        elif not isinstance(wanted, list) or not wanted:
            raise Invalid(f"{place} must be a list of the values that match, not {wanted!r}.")
        else:
            check = _check_fields if name == "$or" else _check_value
            for each in wanted:
                check(each, f"An item of {place}")


def _check_value(value: object, place: str) -> None:
    is_comparison = isinstance(value, dict) and len(value) == 1 and min(value) in _COMPARISONS
    if isinstance(value, list | dict) and not is_comparison:
        raise Invalid(
            f"{place} is {value!r}, which is neither a plain value nor one comparison. "
            f"The comparisons are {', '.join(_COMPARISONS)}."
        )
