"""Assets: those of the deployed release, and the retired ones whose events stay."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches

from tidegate.control.services import Services
from tidegate.control.views.reading import IndexRange, read_each
from tidegate.errors import NotFound
from tidegate.model.events import AssetEvent, KnownAsset
from tidegate.model.manifest import AssetSpec, Manifest, asset_id
from tidegate.model.record import Index, shards


@dataclass(frozen=True)
class AssetView:
    spec: AssetSpec
    active: bool
    consumers: list[str]
    created_at: datetime
    updated_at: datetime


class Assets:
    """The assets as one request sees them."""

    def __init__(self, services: Services) -> None:
        self._store = services.store
        self._now = services.clock.now()
        self._manifest: Manifest = services.catalog.deployed().manifest

    def all(self) -> list[AssetView]:
        """In the order of their ids."""
        stored = IndexRange(self._store, KnownAsset, Index.BY_KIND, shards("assets"))
        known = {asset.ref.id: asset for asset in stored.records()}
        ids = sorted(known.keys() | self._manifest.assets_by_id.keys())
        return [view for id in ids if (view := self._view(id, known.get(id)))]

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
        if spec := self._manifest.assets_by_id.get(id):
            consumers = sorted(dag.dag_id for dag in self._manifest.consumers.get(id, ()))
            # An asset is recorded a moment after the release that brings it.
            times = (known.created_at, known.updated_at) if known else (self._now, self._now)
            return AssetView(spec, True, consumers, *times)
        if known:
            return AssetView(
                AssetSpec(ref=known.ref), False, [], known.created_at, known.updated_at
            )
        return None


def _no_asset(attribute: str, given: str, known: list[str]) -> NotFound:
    near = get_close_matches(given, known, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return NotFound(f"No deployed DAG names an asset with the {attribute} {given!r}.{hint}")
