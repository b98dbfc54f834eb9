"""Manifests and graphs. They never change, so each is fetched once."""

from dataclasses import dataclass
from functools import lru_cache

from tidegate.model import codec
from tidegate.model.dags import CurrentRelease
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


class Catalog:
    def __init__(self, store: Reader, blobs: Blobs) -> None:
        self._store = store
        self._blobs = blobs
        # The limit on workers when the release was last read. Good for a guess only.
        self.last_limit: int | None = None
        self.manifest = lru_cache(maxsize=4)(self._fetch_manifest)
        self.graph = lru_cache(maxsize=256)(self._fetch_graph)

    def deployed(self) -> Deployed:
        return self.resolve(self._store.get(CurrentRelease.at()))

    def resolve(self, pointer: CurrentRelease | None) -> Deployed:
        if pointer is None:
            return Deployed(0, "", Manifest(code="", dags={}))
        manifest, self.last_limit = self.manifest(pointer.manifest), pointer.max_workers
        return Deployed(pointer.version, pointer.manifest, manifest, pointer.max_workers)

    def _fetch_manifest(self, digest: str) -> Manifest:
        return codec.decode(Manifest, self._blobs.get(manifest_key(digest)))

    def _fetch_graph(self, digest: str) -> Graph:
        return codec.decode(Graph, self._blobs.get(graph_key(digest)))
