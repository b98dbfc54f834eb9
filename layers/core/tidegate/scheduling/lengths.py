"""Working out how many instances a mapped task has."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from math import prod
from typing import TYPE_CHECKING

from tidegate.model import codec
from tidegate.model.lengths import Combined, Fixed, Length, OfXCom

if TYPE_CHECKING:
    from tidegate.model.manifest import TaskSpec
    from tidegate.model.runs import Progress

_COMBINE: dict[str, Callable[[list[int]], int]] = {
    "product": prod,
    "sum": sum,
    "min": min,
    "max": max,
}
Known = Mapping[OfXCom, int | None]


def resolve(length: Length, known: Known) -> int | None:
    """None if a task that it depends on gave no value."""
    if isinstance(length, Fixed):
        return length.count
    if isinstance(length, OfXCom):
        return known.get(length)
    counts = _resolve_all(length.parts, known)
    return _COMBINE[length.by](counts) if counts else None


def shape(task: TaskSpec, known: Known) -> list[int] | None:
    """The task's width, or else that of each mapped group around it, from the outside in."""
    assert task.expansion
    if task.outer_groups and isinstance(task.expansion, Combined):
        return _resolve_all(task.expansion.parts, known)
    return _resolve_all([task.expansion], known)


def _resolve_all(parts: Iterable[Length], known: Known) -> list[int] | None:
    resolved = [resolve(part, known) for part in parts]
    return None if None in resolved else [count or 0 for count in resolved]


def with_givers(progress: Progress, source: OfXCom, indexes: Iterable[int]) -> dict[str, str]:
    """`Progress.givers`, with these instances as those that gave a value: one bit for each."""
    return progress.givers | {_name_of(source): f"{sum(1 << index for index in indexes):x}"}


def givers(progress: Progress, source: OfXCom) -> list[int] | None:
    if (stored := progress.givers.get(_name_of(source))) is None:
        return None
    bits = int(stored, 16)
    return [index for index in range(bits.bit_length()) if bits >> index & 1]


def _name_of(source: OfXCom) -> str:
    return codec.digest(f"{source.task_id}#{source.name}".encode())[:16]
