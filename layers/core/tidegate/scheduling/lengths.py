"""Working out how many instances a mapped task has."""

from collections.abc import Callable, Mapping
from math import prod

from tidegate.model.lengths import Fixed, Length, OfXCom

_COMBINE: dict[str, Callable[[list[int]], int]] = {
    "product": prod,
    "sum": sum,
    "min": min,
    "max": max,
}


def resolve(length: Length, known: Mapping[OfXCom, int | None]) -> int | None:
    """None if a task that it depends on gave no value."""
    if isinstance(length, Fixed):
        return length.count
    if isinstance(length, OfXCom):
        return known[length]
    parts = [resolve(part, known) for part in length.parts]
    counts = [part for part in parts if part is not None]
    return _COMBINE[length.by](counts) if len(counts) == len(parts) else None
