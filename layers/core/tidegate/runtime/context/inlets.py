"""The history of a task's inlets."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Self

from tidegate.decorators.asset import AssetOperator
from tidegate.errors import Invalid
from tidegate.runtime.context.event_reader import (
    AssetEventView,
    AssetKey,
    ByAsset,
    EventReader,
    asset_of,
    find,
)
from tidegate.runtime.context.history import History
from tidegate.sdk.assets.assets import AssetNameRef, AssetReference, NamedAsset
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.values import whole_number
from tidegate.zones import utc


class EventHistory(Sequence[AssetEventView]):
    """An inlet's valid events, oldest first. Only as many are read as are asked for."""

    def __init__(self, reader: EventReader, named: NamedAsset) -> None:
        self._reader = reader
        self._named = named
        self._after: datetime | None = None
        self._before: datetime | None = None
        self._descending = False
        self._limit: int | None = None
        self._all: list[AssetEventView] | None = None

    def after(self, after: datetime | str) -> Self:
        self._after, self._all = _moment(after), None
        return self

    def before(self, before: datetime | str) -> Self:
        self._before, self._all = _moment(before), None
        return self

    def ascending(self, ascending: bool = True) -> Self:
        self._descending, self._all = not ascending, None
        return self

    def limit(self, limit: int) -> Self:
        self._limit, self._all = whole_number("limit", limit, least=0), None
        return self

    def __iter__(self) -> Iterator[AssetEventView]:
        return self._read(self._descending) if self._all is None else iter(self._all)

    def __bool__(self) -> bool:
        return next(iter(self), None) is not None

    def __len__(self) -> int:
        return len(self._whole())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice) or self._all is not None or self._limit is not None:
            return self._whole()[index]
        from_end = index < 0
        events = self._read(self._descending != from_end)
        for event in islice(events, ~index if from_end else index, None):
            return event
        raise IndexError(f"{self._named} has no event at index {index}.")

    def __repr__(self) -> str:
        return f"<the events of {self._named}>"

    def _whole(self) -> list[AssetEventView]:
        if self._all is None:
            self._all = list(self._read(self._descending))
        return self._all

    def _read(self, descending: bool) -> Iterator[AssetEventView]:
        events = self._reader.history(self._named, self._after, self._before, descending)
        return (AssetEventView(event, self._reader) for event in islice(events, self._limit))


def _moment(given: datetime | str) -> datetime:
    try:
        return utc(given if isinstance(given, datetime) else datetime.fromisoformat(given), UTC)
    except (TypeError, ValueError):
        raise Invalid(f"{given!r} is neither a datetime nor a date such as '2026-01-31'.") from None


class InletEvents(ByAsset[EventHistory]):
    """The history of each of the task's inlets, which may be given by its position too."""

    def __init__(self, reader: EventReader, inlets: Iterable[NamedAsset]) -> None:
        self._reader = reader
        self._inlets = [
            each.as_asset if isinstance(each, AssetReference) else each for each in inlets
        ]

    def __getitem__(self, key: AssetKey | int) -> EventHistory:
        found = self._inlets[key] if isinstance(key, int) else find(self, key)
        if found is None:
            raise KeyError(f"{key!r} is not an inlet of this task. Add it to inlets=.")
        return EventHistory(self._reader, found)

    def __iter__(self) -> Iterator[NamedAsset]:
        return iter(self._inlets)


def with_assets_resolved(task: BaseOperator, history: History) -> BaseOperator:
    """A reference, or an `@asset` parameter, names what another file defines. The graph has it."""
    by_name = task.inlet_names if isinstance(task, AssetOperator) else []
    if not by_name and not any(isinstance(e, AssetReference) for e in task.inlets + task.outlets):
        return task
    spec = history.graph(history.run.graph).task(task.task_id)
    known = [asset_of(ref) for ref in (*spec.inlets, *spec.outlets)]

    def resolved(named: NamedAsset) -> NamedAsset:
        found = find(known, named) if isinstance(named, AssetReference) else None
        return named if found is None else found

    task = copy.copy(task)
    task.outlets = list(map(resolved, task.outlets))
    task.inlets = list(map(resolved, task.inlets))
    task.inlets += [
        each for each in map(resolved, map(AssetNameRef, by_name)) if each not in task.inlets
    ]
    return task
