"""Keeps the last few versions of the DAG code unpacked and imported, and apart from each other."""

import importlib
import io
import os
import shutil
import sys
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from types import ModuleType
from typing import Protocol

from tidegate.airflow_compat import airflow_names
from tidegate.errors import NotFound
from tidegate.model.orders import (
    CallbackOrder,
    CheckOrder,
    MapperOrder,
    PollOrder,
    TimetableOrder,
    WorkOrder,
)
from tidegate.model.release import code_key
from tidegate.ports import Blobs
from tidegate.runtime.process.isolation import own_folder, remove_abandoned_folders
from tidegate.sdk.assets.assets import Asset
from tidegate.sdk.definitions import Definitions, collecting
from tidegate.sdk.files.dag_files import defined_dags
from tidegate.sdk.files.declarations import assets_of, declared_in
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.home.folders import Home
from tidegate.sdk.home.importing import import_file
from tidegate.sdk.home.plugins import start_plugins

Order = WorkOrder | CallbackOrder | TimetableOrder | MapperOrder
AssetOrder = CheckOrder | PollOrder

# Runs that began before a deploy overlap with those that began after it.
_VERSIONS_KEPT = 3
_FILES_KEPT = 64


class DagSource(Protocol):
    def open(self, order: Order) -> AbstractContextManager[Callable[[], DAG]]:
        """Make the order's code ready to run. Calling what it gives runs the DAG's file."""

    def open_assets(self, order: AssetOrder) -> AbstractContextManager[Callable[[], list[Asset]]]:
        """Likewise, for the assets that the order's file declares."""


class ImportedDags:
    """DAGs that this process has already, whatever code an order names."""

    def __init__(
        self, dags: Iterable[DAG], assets: Iterable[Asset] = (), home: Home | None = None
    ) -> None:
        self._entered = home.entered if home else nullcontext
        self._assets = list(assets)
        self._dags = {dag.dag_id: dag for dag in dags}

    @contextmanager
    def open(self, order: Order) -> Iterator[Callable[[], DAG]]:
        with self._entered(), airflow_names():
            yield lambda: self._dags[order.dag_id]

    @contextmanager
    def open_assets(self, order: AssetOrder) -> Iterator[Callable[[], list[Asset]]]:
        with self._entered(), airflow_names():
            yield lambda: _named_by(self._dags.values()) + self._assets


def _named_by(dags: Iterable[DAG]) -> list[Asset]:
    return [asset for dag in dags for asset in assets_of(dag)]


class DagFile:
    """Has its own copies of the project's modules, as if a new process had imported it."""

    def __init__(self, home: Home, file: str) -> None:
        self._home = home
        self._file = file
        self._modules: dict[str, ModuleType] = {}
        self._dags: dict[str, DAG] | None = None
        # What importing it did to the process, which each of its tasks must find again.
        self._environment: dict[str, str] = {}
        self._path: list[str] | None = None

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Its modules are in `sys.modules` only inside, so no other file can come by them."""
        before = set(sys.modules)
        with self._home.entered(), airflow_names():
            sys.path[:] = self._path or sys.path
            sys.modules.update(self._modules)
            os.environ.update(self._environment)
            try:
                yield
            finally:
                new = sys.modules.keys() - before
                own = [name for name in new if self._home.holds_module(sys.modules[name])]
                modules = {name: sys.modules.pop(name) for name in own}
                self._modules = {} if self._dags is None else modules

    def dag(self, dag_id: str) -> DAG:
        if self._dags is None:
            self._dags = self._import()
        if dag_id not in self._dags:
            raise NotFound(
                f"In the worker, {self._file} defines no DAG {dag_id}. "
                "A file must define the same DAGs wherever it is imported."
            )
        return self._dags[dag_id]

    def assets(self) -> list[Asset]:
        if self._dags is None:
            self._dags = self._import()
        return _named_by(self._dags.values()) + [each for _, each in declared_in(self._home)]

    def _import(self) -> dict[str, DAG]:
        path = self._home.path_of(self._file)
        environment, definitions = dict(os.environ), Definitions()
        with collecting(definitions):
            start_plugins(self._home)
            import_file(self._home, path)
        self._environment = dict(os.environ.items() - environment.items())
        self._path = list(sys.path)
        return {dag.dag_id: dag for _, dag in defined_dags({str(path)}, definitions)}


class _Version:
    def __init__(self, archive: bytes) -> None:
        self._root = own_folder()
        self.remove = weakref.finalize(self, shutil.rmtree, self._root, ignore_errors=True)
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            files.extractall(self._root)
        self._home = Home.unpacked_in(self._root)
        for name in self._home.executables:
            (self._root / name).chmod(0o755)
        # The most recently used comes last.
        self._files: dict[str, DagFile] = {}

    def file(self, name: str) -> DagFile:
        known = self._files.pop(name, None)
        self._files[name] = known or DagFile(self._home, name)
        if len(self._files) > _FILES_KEPT:
            del self._files[next(iter(self._files))]
        return self._files[name]


class CodeCache:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        # The most recently used comes last.
        self._versions: dict[str, _Version] = {}
        remove_abandoned_folders()

    @contextmanager
    def open(self, order: Order) -> Iterator[Callable[[], DAG]]:
        file = self._file(order)
        with file.importable():
            yield lambda: file.dag(order.dag_id)

    @contextmanager
    def open_assets(self, order: AssetOrder) -> Iterator[Callable[[], list[Asset]]]:
        file = self._file(order)
        with file.importable():
            yield file.assets

    def _file(self, order: Order | AssetOrder) -> DagFile:
        version = self._versions.pop(order.code, None) or self._fetch(order.code)
        self._versions[order.code] = version
        return version.file(order.file)

    def _fetch(self, digest: str) -> _Version:
        if len(self._versions) >= _VERSIONS_KEPT:
            self._versions.pop(next(iter(self._versions))).remove()
        importlib.invalidate_caches()
        return _Version(self._blobs.get(code_key(digest)))
