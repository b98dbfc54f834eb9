"""Assets: those of the deployed release, and the retired ones whose events stay."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from itertools import groupby
from operator import itemgetter

from tidegate.control.services import Services
from tidegate.control.views.paging import Row
from tidegate.control.views.reading import IndexRange, read_each
from tidegate.errors import NotFound
from tidegate.model.events import AssetEvent, Freshness, KnownAsset, LatestEvent
from tidegate.model.manifest import AliasSpec, AssetSpec, Manifest, asset_id
from tidegate.model.record import Index, shards, sortable
from tidegate.scheduling.deliveries import consumers_of


@dataclass(frozen=True)
class AssetView:
    spec: AssetSpec
    active: bool
    consumers: list[str]
    created_at: datetime
    updated_at: datetime
    aliases: tuple[AliasSpec, ...] = ()


@dataclass(frozen=True)
class Recency:
    """When an asset last had an event that was delivered, and when the next is due."""

    latest: LatestEvent | None
    due_at: datetime | None
    late: bool


class Assets:
    """The assets as one request sees them."""

    def __init__(self, services: Services) -> None:
        self._store = services.store
        self._now = services.clock.now()
        self._manifest: Manifest = services.catalog.deployed().manifest

    def rows(self, after: str | None, descending: bool) -> Iterator[Row[AssetView]]:
        """In the order of their ids. Tasks can make any number of them through an alias."""
        stored = IndexRange(self._store, KnownAsset, Index.BY_KIND, shards("assets"))
        # The index may not have those of the newest release yet.
        declared = sorted(map(sortable, self._manifest.assets_by_id), reverse=descending)
        unread = (
            (position, None)
            for position in declared
            if after is None or (position < after if descending else position > after)
        )
        merged: Iterator[Row[KnownAsset]] = heapq.merge(
            stored.rows(after, descending), unread, key=itemgetter(0), reverse=descending
        )
        for position, same in groupby(merged, itemgetter(0)):
            known = next((record for _, record in same if record), None)
            yield position, self._view(int(position), known)

    def get(self, id: int) -> AssetView:
        if view := self._find(id):
            return view
        raise NotFound(f"There is no asset with the id {id}.")

    def with_uri(self, uri: str) -> AssetView:
        """`uri` is in its normal spelling."""
        if view := self._find(asset_id(uri)):
            return view
        raise _no_asset("URI", uri, [spec.ref.uri for spec in self._manifest.assets])

    def named(self, name: str) -> AssetView:
        """Only an active asset has a name of its own: another may take a retired one's."""
        ids = {spec.ref.name: spec.ref.id for spec in self._manifest.assets}
        if name not in ids:
            raise _no_asset("name", name, list(ids))
        return self.get(ids[name])

    def aliases(self) -> tuple[AliasSpec, ...]:
        return self._manifest.aliases

    def recency(self, specs: Sequence[AssetSpec]) -> list[Recency]:
        latest = self._store.get_many(LatestEvent.at(spec.ref.id) for spec in specs)
        # Until its first event, an asset is due counting from when the watch on it began.
        unseen = [s for s in specs if s.freshness and LatestEvent.at(s.ref.id) not in latest]
        watches = self._store.get_many(Freshness.at(spec.ref.id) for spec in unseen)

        def of(spec: AssetSpec) -> Recency:
            event = latest.get(LatestEvent.at(spec.ref.id))
            watch = watches.get(Freshness.at(spec.ref.id))
            since = event.timestamp if event else watch.since if watch else self._now
            due_at = since + spec.freshness if spec.freshness else None
            return Recency(event, due_at, late=due_at is not None and due_at <= self._now)

        return [of(spec) for spec in specs]

    def last_events(self, views: Sequence[AssetView]) -> list[AssetEvent | None]:
        def last(view: AssetView) -> AssetEvent | None:
            listing = AssetEvent.listing_of(view.spec.ref.id)
            events = self._store.listed(
                AssetEvent, Index.BY_OWNER, listing, descending=True, page=1
            )
            return next(events, None)

        return read_each(last, views)

    def _find(self, id: int) -> AssetView | None:
        return self._view(id, self._store.get(KnownAsset.at(id)))

    def _view(self, id: int, known: KnownAsset | None) -> AssetView | None:
        spec = self._manifest.assets_by_id.get(id)
        if (described := spec or known) is None:
            return None
        linked = known.aliases if known else ()
        aliases = tuple(alias for alias in self._manifest.aliases if alias.name in linked)
        consumers = consumers_of(self._manifest, known.names if known else (id,))
        return AssetView(
            spec=spec or AssetSpec(ref=described.ref),
            # One that no DAG file declares lives on through its alias.
            active=bool(spec or aliases),
            consumers=sorted(dag.dag_id for dag in consumers),
            # An asset is recorded a moment after the release that brings it.
            created_at=known.created_at if known else self._now,
            updated_at=known.updated_at if known else self._now,
            aliases=aliases,
        )


def _no_asset(attribute: str, given: str, known: list[str]) -> NotFound:
    near = get_close_matches(given, known, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return NotFound(f"No deployed DAG names an asset with the {attribute} {given!r}.{hint}")
