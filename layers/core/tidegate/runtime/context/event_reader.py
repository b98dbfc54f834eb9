"""Reads asset events from the table, in the shape that Airflow gives them to user code."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache, cached_property
from itertools import groupby, islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

from tidegate.model.events import AliasLink, AssetEvent, Delivery, KnownAsset, LatestEvent, Source
from tidegate.model.manifest import AssetRef, asset_id
from tidegate.model.record import Index, sortable
from tidegate.model.runs import Run, RunEvents
from tidegate.runtime.context.models import Model
from tidegate.runtime.context.views import DagRunView, in_utc
from tidegate.sdk.assets.assets import Asset, AssetAlias, AssetReference, NamedAsset
from tidegate.sdk.assets.uris import normalize_uri
from tidegate.sdk.graph.xcom_arg import RETURN_KEY
from tidegate.sdk.unsupported import refused_method
from tidegate.zones import EPOCH

if TYPE_CHECKING:
    from tidegate.runtime.context.lookups import Lookups

V = TypeVar("V")
AssetKey = NamedAsset | str

_PAGE = 100
_BY_ID = attrgetter("id")
# An event's id is its time in microseconds, or a little more.
_ID_LEAD = timedelta(seconds=1)


def asset_of(ref: AssetRef) -> Asset:
    return Asset(ref.name, ref.uri, group=ref.group)


def find(known: Iterable[NamedAsset], key: object) -> NamedAsset | None:
    """An asset is meant by itself, by a reference, and by its name or URI as text."""
    return next((each for each in known if _means(key, each)), None)


def _means(key: object, named: NamedAsset) -> bool:
    if isinstance(named, Asset) and isinstance(key, AssetReference):
        return key.means(named.name, named.uri)
    if isinstance(named, Asset) and isinstance(key, str):
        return key == named.name or normalize_uri(key) == named.uri
    return key == named or (isinstance(named, AssetAlias) and key == named.name)


class ByAsset(Mapping[NamedAsset, V]):
    """Subclasses say which keys there are by iterating over them."""

    def __contains__(self, key: object) -> bool:
        return find(self, key) is not None

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def for_asset(self, *, name: str | None = None, uri: str | None = None) -> V:
        return self[Asset.ref(uri=uri) if uri else Asset.ref(name=name)]

    def for_asset_alias(self, *, name: str) -> V:
        return self[AssetAlias(name)]


class EventReader:
    """Serves one attempt or one check."""

    def __init__(self, lookups: Lookups, run: Run | None = None) -> None:
        self.lookups, self._store = lookups, lookups.store
        self._run = run
        self.read_run = cache(lookups.run)
        self.asset = cache(asset_of)

    @cached_property
    def of_run(self) -> list[AssetEvent]:
        """Those that the run consumed or sees, oldest first."""
        taken = self._run and self._store.get(RunEvents.at(self._run.dag_id, self._run.run_id))
        return self._read(taken.all_ids if taken else ())

    def aliases_of(self, asset: Asset) -> tuple[str, ...]:
        known = self._store.get(KnownAsset.at(asset_id(asset.uri)))
        return known.aliases if known else ()

    def runs_from(self, event_id: int) -> list[DagRunView]:
        taken = (each for each in self._store.query(Delivery.of_event(event_id)) if each.run_id)
        runs = (self.read_run(each.dag_id, each.run_id) for each in taken)
        return [self.lookups.view(run) for run in runs if run]

    def history(
        self, named: NamedAsset, after: datetime | None, before: datetime | None, descending: bool
    ) -> Iterator[AssetEvent]:
        """The valid events between two moments, both included, read a page at a time."""
        if isinstance(named, AssetAlias):
            ids = [link.asset.id for link in self._store.query(AliasLink.of_alias(named.name))]
        else:
            assert isinstance(named, Asset)
            ids = [asset_id(named.uri)]
        listings = [self._listed(each, after, before, descending) for each in ids]
        recent = sorted(self._recent(ids), key=_BY_ID, reverse=descending)
        merged = heapq.merge(*listings, recent, key=_BY_ID, reverse=descending)
        event_ids = (event_id for event_id, _ in groupby(merged, _BY_ID))
        # The index lags behind a release or a retraction too, so each page is read again.
        while page := list(islice(event_ids, _PAGE)):
            for event in self._read(page):
                came_by = not isinstance(named, AssetAlias) or named.name in event.source_aliases
                moment = event.timestamp
                in_time = (after or moment) <= moment <= (before or moment)
                if event.status == "valid" and came_by and in_time:
                    yield event

    def _listed(
        self, asset: int, after: datetime | None, before: datetime | None, descending: bool
    ) -> Iterator[AssetEvent]:
        return self._store.listed(
            AssetEvent,
            Index.BY_OWNER,
            AssetEvent.listing_of(asset),
            low=_position(after) if after else None,
            high=_position(before + _ID_LEAD) if before else None,
            descending=descending,
            page=_PAGE,
        )

    def _recent(self, assets: list[int]) -> list[AssetEvent]:
        """What the index may not list yet."""
        latest = self._store.get_many(map(LatestEvent.at, assets)).values() if assets else ()
        own = [event for event in self.of_run if event.asset.id in assets]
        return own + self._read([each.event_id for each in latest])

    def _read(self, event_ids: Sequence[int]) -> list[AssetEvent]:
        keys = [AssetEvent.at(event_id) for event_id in event_ids]
        found = self._store.get_many(keys) if keys else {}
        return [found[key] for key in keys if key in found]


def _position(moment: datetime) -> str:
    return sortable(min(max((moment - EPOCH) // timedelta(microseconds=1), 0), 2**53))


class SourceInstanceView:
    """The task instance that published an event."""

    def __init__(self, source: Source, reader: EventReader) -> None:
        self.dag_id, self.run_id = source.dag_id, source.run_id
        self.task_id, self.map_index = source.task_id, source.map_index
        self._reader = reader

    def __repr__(self) -> str:
        return f"<TaskInstance: {self.dag_id}.{self.task_id}[{self.map_index}] {self.run_id}>"

    @property
    def dag_run(self) -> DagRunView | None:
        """None once it is past the retention."""
        run = self._reader.read_run(self.dag_id, self.run_id)
        return self._reader.lookups.view(run) if run else None

    def xcom_pull(self, *, key: str = RETURN_KEY, default: Any = None) -> Any:
        run = self.dag_run
        instance = run.get_task_instance(self.task_id, map_index=self.map_index) if run else None
        if instance is None:
            return default
        return instance.xcom_pull(
            self.task_id, key=key, default=default, map_indexes=self.map_index
        )


class AssetEventView(Model):
    _DUMPED = (
        *("id", "asset", "extra", "timestamp", "partition_key", "source_aliases"),
        *("source_dag_id", "source_run_id", "source_task_id", "source_map_index"),
    )
    from_asset_event_response = refused_method("from_asset_event_response")
    from_asset_event_dag_run_reference = refused_method("from_asset_event_dag_run_reference")

    def __init__(self, event: AssetEvent, reader: EventReader) -> None:
        source = event.source
        self.id = event.id
        # `dataset` is Airflow 2's name.
        self.asset = self.dataset = reader.asset(event.asset)
        self.extra = event.extra
        self.timestamp = in_utc(event.timestamp)
        self.partition_key = event.partition_key
        self.object_version = event.object_version
        self.source_aliases = [AssetAlias(name) for name in event.source_aliases]
        self.source_task_instance = SourceInstanceView(source, reader) if source else None
        self.source_dag_id = source.dag_id if source else None
        self.source_run_id = source.run_id if source else None
        self.source_task_id = source.task_id if source else None
        self.source_map_index = source.map_index if source else None
        self._reader = reader

    @property
    def source_dag_run(self) -> DagRunView | None:
        return self.source_task_instance.dag_run if self.source_task_instance else None

    @property
    def created_dagruns(self) -> list[DagRunView]:
        return self._reader.runs_from(self.id)

    def _dumped(self, name: str) -> Any:
        if name == "asset":
            return {"name": self.asset.name, "uri": self.asset.uri, "extra": self.asset.extra}
        if name == "source_aliases":
            return [{"name": alias.name} for alias in self.source_aliases]
        return super()._dumped(name)

    def __repr__(self) -> str:
        return f"AssetEvent(asset={self.asset!r}, timestamp={self.timestamp}, extra={self.extra!r})"
