"""Keeping one failure from holding up the work beside it."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def each(items: Iterable[T], act: Callable[[T], object]) -> None:
    """Act on every item, and only then raise the first error."""
    first: Exception | None = None
    for item in items:
        try:
            act(item)
        except Exception as error:
            first = first or error
    if first:
        raise first
