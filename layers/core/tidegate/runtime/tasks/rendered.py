"""A try's arguments as plain JSON, with no secret in it and of a bounded size."""

import math
from collections.abc import Mapping, Sized
from enum import Enum
from typing import Any

from tidegate import limits
from tidegate.model.rendered import Rendered
from tidegate.runtime.context.xcoms import MappedValues
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.secrets.lookup import is_sensitive, masked

_DEEPEST = 20
# What a value is taken to cost besides its text, so that many empty ones run out of room too.
_PUNCTUATION_CHARS = 4


def rendered_of(task: BaseOperator, mapped_input: Mapping[str, Any]) -> Rendered | None:
    """None for a task that was given nothing."""
    templated = {name: getattr(task, name, None) for name in task.template_names()}
    if not mapped_input and all(map(_is_empty, templated.values())):
        return None
    own = {name: value for name, value in mapped_input.items() if name in vars(task)}
    return Rendered(
        fields={
            name: _Shortener().shown(value, is_sensitive(name))
            for name, value in (own | templated).items()
        },
        mapped_input=_Shortener().shown(mapped_input),
    )


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, list | tuple | dict) and not value)


class _Shortener:
    """Keeps a value's shape, and leaves out what comes after its room is used up."""

    def __init__(self) -> None:
        self._room = limits.RENDERED_FIELD_CHARS

    def shown(self, value: Any, hidden: bool = False, depth: int = 0) -> Any:
        self._room -= _PUNCTUATION_CHARS
        if depth > _DEEPEST:
            return "…"
        if isinstance(value, Mapping):
            return self._entries(value, hidden, depth + 1)
        if isinstance(value, list | tuple | set | frozenset):
            return self._items(value, hidden, depth + 1)
        if value is None or isinstance(value, bool):
            return value
        if hidden:
            return "***"
        if isinstance(value, Enum):
            return self.shown(value.value, depth=depth + 1)
        if _has_template_fields(value):
            fields = {name: getattr(value, name, None) for name in value.template_fields}
            return self.shown({type(value).__name__: fields}, depth=depth + 1)
        text = self._text(_described(value))
        is_number = type(value) is int or (type(value) is float and math.isfinite(value))
        return value if is_number and text == str(value) else text

    def _entries(self, value: Mapping[Any, Any], hidden: bool, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for position, (key, item) in enumerate(value.items()):
            if self._room <= 0:
                return entries | {"…": _more(value, position)}
            name = self._text(str(key))
            entries[name] = self.shown(item, hidden or is_sensitive(str(key)), depth)
        return entries

    def _items(self, value: Any, hidden: bool, depth: int) -> list[Any]:
        items: list[Any] = []
        for item in value if isinstance(value, list | tuple) else sorted(value, key=str):
            if self._room <= 0:
                return [*items, f"… {_more(value, len(items))}"]
            items.append(self.shown(item, hidden, depth))
        return items

    def _text(self, text: str) -> str:
        # Masked first, since half of a secret would not be recognised.
        text = masked(text).encode(errors="replace").decode()
        kept = text[: max(self._room, 0)]
        self._room -= len(kept)
        return text if kept == text else f"{kept}… {_more(text, len(kept))} characters"


def _more(whole: Sized, shown: int) -> str:
    return f"{len(whole) - shown:,} more"


def _has_template_fields(value: object) -> bool:
    return not isinstance(value, type | BaseOperator) and isinstance(
        getattr(value, "template_fields", None), list | tuple
    )


def _described(value: object) -> str:
    if isinstance(value, MappedValues):
        # Showing them would read them all.
        return f"<the values of {value.task_id}>"
    if callable(value):
        return f"<callable {getattr(value, '__qualname__', type(value).__qualname__)}>"
    return str(value)
