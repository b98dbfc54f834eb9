"""Everything that one deploy registers, and where it lies in the stack's bucket."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tidegate.model import codec
from tidegate.model.manifest import Graph, Manifest

_MANIFEST = "manifest.json"


def manifest_key(digest: str) -> str:
    return f"releases/manifests/{digest}.json"


def graph_key(digest: str) -> str:
    return f"releases/graphs/{digest}.json"


def code_key(digest: str) -> str:
    return f"releases/code/{digest}.zip"


def zip_files(files: Mapping[str, bytes]) -> bytes:
    """The same files always give the same bytes, so that they have the same digest."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


@dataclass(frozen=True)
class Release:
    manifest: Manifest
    # The graphs and the code, by their keys in the bucket.
    blobs: Mapping[str, bytes]

    @classmethod
    def of(cls, manifest: Manifest, graphs: Iterable[Graph], code: bytes) -> Release:
        encoded = (codec.encode(graph) for graph in graphs)
        blobs = {graph_key(codec.digest(graph)): graph for graph in encoded}
        return cls(manifest, blobs | {code_key(manifest.code): code})

    @classmethod
    def unpack(cls, packed: bytes) -> Release:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        return cls(codec.decode(Manifest, files.pop(_MANIFEST)), files)

    def pack(self) -> bytes:
        return zip_files({_MANIFEST: codec.encode(self.manifest), **self.blobs})

    def graph(self, dag_id: str) -> Graph:
        return codec.decode(Graph, self.blobs[graph_key(self.manifest.dags[dag_id].graph)])
