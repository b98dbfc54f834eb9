"""Values that are known only at run time, and may stand anywhere in a task's arguments."""

from collections.abc import Callable, Iterator
from typing import Any

from tidegate.sdk.context import Context


class Placeholder:
    def resolve(self, context: Context) -> Any:
        raise NotImplementedError

    def sources(self) -> list[Any]:
        """The tasks that must run before the value is known."""
        return []


def resolved(value: object, context: Context) -> Any:
    return replace_contents(
        value, lambda each: each.resolve(context) if isinstance(each, Placeholder) else each
    )


def contents(value: object) -> Iterator[object]:
    """Everything in nested dicts, lists, tuples and sets."""
    if isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, dict) else value:
            yield from contents(item)
    else:
        yield value


def replace_contents(value: Any, replace: Callable[[Any], Any]) -> Any:
    """A copy with the same nesting, in which each of `contents` has been replaced."""
    if isinstance(value, dict):
        mapping = value.copy()
        for key, item in value.items():
            mapping[key] = replace_contents(item, replace)
        return mapping
    if isinstance(value, list | tuple | set | frozenset):
        rebuild = getattr(value, "_make", type(value))
        return rebuild(replace_contents(item, replace) for item in value)
    return replace(value)
