"""The events that started a run, and those that a task is about to publish."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from tidegate.model.events import AssetEvent, Source
from tidegate.model.manifest import AssetRef, asset_id
from tidegate.model.orders import OutletEvent
from tidegate.model.runs import Run, RunEvents
from tidegate.ports import Reader
from tidegate.runtime.views import DagRunView, in_utc
from tidegate.sdk.assets import Asset
from tidegate.sdk.uris import normalize_uri
from tidegate.sdk.values import json_extra


def asset_of(ref: AssetRef) -> Asset:
    return Asset(ref.name, ref.uri, group=ref.group)


def _find(assets: Collection[Asset], key: object) -> Asset | None:
    """An asset, its name and its URI all stand for it."""
    if isinstance(key, Asset):
        return key if key in assets else None
    if not isinstance(key, str):
        return None
    uri = normalize_uri(key)
    return next((asset for asset in assets if key == asset.name or uri == asset.uri), None)


class AssetEventView:
    def __init__(
        self, event: AssetEvent, asset: Asset, read_run: Callable[[str, str], Run | None]
    ) -> None:
        source = event.source
        self.id = event.id
        self.asset = asset
        self.extra = event.extra
        self.timestamp = in_utc(event.timestamp)
        self.partition_key: str | None = None
        self.source_aliases: list[object] = []
        self.source_task_instance: Source | None = source
        self.source_dag_id = source.dag_id if source else None
        self.source_run_id = source.run_id if source else None
        self.source_task_id = source.task_id if source else None
        self.source_map_index = source.map_index if source else None
        self._read_run = read_run

    @property
    def source_dag_run(self) -> DagRunView | None:
        source = self.source_task_instance
        run = self._read_run(source.dag_id, source.run_id) if source else None
        return DagRunView.of(run) if run else None

    def __repr__(self) -> str:
        return f"AssetEvent(asset={self.asset!r}, timestamp={self.timestamp}, extra={self.extra!r})"


class TriggeringAssetEvents(Mapping[Asset, list[AssetEventView]]):
    """The events of each asset, oldest first. An asset with none gives an empty list."""

    def __init__(self, run: Run, store: Reader) -> None:
        self._run = run
        self._store = store

    @cached_property
    def _events(self) -> dict[Asset, list[AssetEventView]]:
        consumed = self._store.get(RunEvents.at(self._run.dag_id, self._run.run_id))
        keys = [AssetEvent.at(event_id) for event_id in consumed.event_ids] if consumed else []
        found = self._store.get_many(keys) if keys else {}
        read_run = cache(lambda dag_id, run_id: self._store.get(Run.at(dag_id, run_id)))
        to_asset = cache(asset_of)
        events: dict[Asset, list[AssetEventView]] = {}
        for event in (found[key] for key in keys):
            asset = to_asset(event.asset)
            events.setdefault(asset, []).append(AssetEventView(event, asset, read_run))
        return events

    def __getitem__(self, key: Asset | str) -> list[AssetEventView]:
        asset = _find(self._events, key)
        return [] if asset is None else self._events[asset]

    def __contains__(self, key: object) -> bool:
        return _find(self._events, key) is not None

    def __iter__(self) -> Iterator[Asset]:
        return iter(self._events)

    def __len__(self) -> int:
        return len(self._events)

    def __repr__(self) -> str:
        return repr(self._events)

    def for_asset(self, *, name: str = "", uri: str = "") -> list[AssetEventView]:
        return self[uri or name]


@dataclass
class OutletEventDraft:
    extra: dict[str, Any] = field(default_factory=dict)


class OutletEvents(Mapping[Asset, OutletEventDraft]):
    """What each outlet's event will carry, if the task succeeds."""

    def __init__(self, outlets: Iterable[Asset], warn: Callable[[str], None]) -> None:
        self._drafts = {asset: OutletEventDraft() for asset in outlets}
        self._warn = warn

    def __getitem__(self, key: Asset | str) -> OutletEventDraft:
        asset = _find(self._drafts, key)
        if asset is None:
            self._warn(f"{key!r} is not an outlet of this task, so it gets no event.")
            return OutletEventDraft()
        return self._drafts[asset]

    def __contains__(self, key: object) -> bool:
        return _find(self._drafts, key) is not None

    def __iter__(self) -> Iterator[Asset]:
        return iter(self._drafts)

    def __len__(self) -> int:
        return len(self._drafts)

    def for_asset(self, *, name: str = "", uri: str = "") -> OutletEventDraft:
        return self[uri or name]

    def finished(self) -> tuple[OutletEvent, ...]:
        return tuple(
            OutletEvent(asset_id=asset_id(asset.uri), extra=json_extra(asset.name, draft.extra))
            for asset, draft in self._drafts.items()
            if draft.extra
        )
