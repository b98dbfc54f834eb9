"""Manifests and graphs. They never change, so each is fetched once."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from tidegate.model import codec
from tidegate.model.dags import NEVER, CurrentRelease
from tidegate.model.manifest import Graph, Manifest
from tidegate.model.release import graph_key, manifest_key
from tidegate.ports import Blobs, Reader


@dataclass(frozen=True)
class Deployed:
    """The release that was current when it was read. Number 0 means that there is none yet."""

    number: int
    digest: str
    manifest: Manifest
    max_workers: int | None = None
    registered_at: datetime = NEVER


_NOTHING = Deployed(0, "", Manifest(code="", dags={}))
_RECENT = timedelta(seconds=1)


class Catalog:
    def __init__(self, store: Reader, blobs: Blobs) -> None:
        self._store = store
        self._blobs = blobs
        # The release as it was last read. Good for a guess only.
        self.last = _NOTHING
        self._remembered: CurrentRelease | None = None
        self._remembered_at = NEVER
        self.manifest = lru_cache(maxsize=4)(self._fetch_manifest)
        self.graph = lru_cache(maxsize=256)(self._fetch_graph)

    def remember(self, pointer: CurrentRelease | None, now: datetime) -> None:
        self.resolve(pointer)
        self._remembered, self._remembered_at = pointer, now

    def recent(self, now: datetime) -> CurrentRelease | None:
        """Every step of every run needs the pointer, which one item could not keep up with."""
        pointer = self._remembered
        current = pointer and pointer.version == self.last.number
        return pointer if current and now - self._remembered_at < _RECENT else None

    def deployed(self) -> Deployed:
        return self.resolve(self._store.get(CurrentRelease.at()))

    def resolve(self, pointer: CurrentRelease | None) -> Deployed:
        if pointer is None:
            return _NOTHING
        self.last = deployed = Deployed(
            pointer.version,
            pointer.manifest,
            self.manifest(pointer.manifest),
            pointer.max_workers,
            pointer.registered_at,
        )
        return deployed

    def _fetch_manifest(self, digest: str) -> Manifest:
        return codec.decode(Manifest, self._blobs.get(manifest_key(digest)))

    def _fetch_graph(self, digest: str) -> Graph:
        return codec.decode(Graph, self._blobs.get(graph_key(digest)))
