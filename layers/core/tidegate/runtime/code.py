"""Keeps the last few versions of the DAG code unpacked, and imports its files."""

import importlib
import io
import os
import shutil
import sys
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Protocol

from tidegate.airflow_compat import airflow_names
from tidegate.errors import NotFound
from tidegate.model.orders import (
    CallbackOrder,
    CheckOrder,
    DeadlineOrder,
    MapperOrder,
    PollOrder,
    TimetableOrder,
    WorkOrder,
)
from tidegate.model.release import code_key
from tidegate.ports import Blobs
from tidegate.runtime import spawned
from tidegate.runtime.process.folders import own_folder, remove_abandoned_folders
from tidegate.sdk.assets.assets import Asset
from tidegate.sdk.definitions import Definitions, collecting
from tidegate.sdk.files.dag_files import defined_dags
from tidegate.sdk.files.declarations import assets_of, declared_in
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.home.folders import Home
from tidegate.sdk.home.importing import as_if_new, import_file
from tidegate.sdk.home.plugins import start_plugins

Order = WorkOrder | CallbackOrder | DeadlineOrder | TimetableOrder | MapperOrder
AssetOrder = CheckOrder | PollOrder

# Runs that began before a deploy overlap with those that began after it.
_VERSIONS_KEPT = 3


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
        self._entered = False

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Its modules are in `sys.modules` only inside, so no other file can come by them."""
        if self._entered:  # As a try finds it, which was forked inside.
            yield
            return
        before = set(sys.modules)
        with self._home.entered(), airflow_names():
            sys.path[:] = self._path or sys.path
            sys.modules.update(self._modules)
            os.environ.update(self._environment)
            self._entered = True
            try:
                yield
            finally:
                self._entered = False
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
        # In the folder in which it was checked, so that a relative path leads to the same file.
        with chdir(self._home.root), as_if_new(path), collecting(definitions):
            start_plugins(self._home)
            module = import_file(self._home, path)
            found = defined_dags({str(path)}, definitions)
        spawned.lead_to(self._home, path, module)
        self._environment = dict(os.environ.items() - environment.items())
        self._path = list(sys.path)
        return {dag.dag_id: dag for _, dag in found}


class _Version:
    def __init__(self, read_archive: Callable[[], bytes]) -> None:
        self.root = own_folder()
        self.remove = weakref.finalize(self, shutil.rmtree, self.root, ignore_errors=True)
        self._read_archive = read_archive
        self._names = self._extract()
        self._home = Home.unpacked_in(self.root)
        self._folders = {
            self.root / folder for name in self._names for folder in Path(name).parents
        }
        self._settle()
        self.file = cache(partial(DagFile, self._home))

    def restore(self) -> None:
        """Put back the files that a task has removed, as one does that clears `/tmp`."""
        if self._changed_at() != self._settled_at:
            if not all((self.root / name).exists() for name in self._names):
                self._extract()
            self._settle()

    def _extract(self) -> list[str]:
        with zipfile.ZipFile(io.BytesIO(self._read_archive())) as files:
            files.extractall(self.root)
            return files.namelist()

    def _settle(self) -> None:
        for name in self._home.executables:
            (self.root / name).chmod(0o755)
        self._settled_at = self._changed_at()

    def _changed_at(self) -> list[int] | None:
        with suppress(OSError):
            return [folder.stat().st_mtime_ns for folder in self._folders]
        return None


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

    def unpack(self, code: str) -> Path:
        """The folder that holds all of that version."""
        version = self._version(code)
        version.restore()
        return version.root

    def _file(self, order: Order | AssetOrder) -> DagFile:
        return self._version(order.code).file(order.file)

    def _version(self, code: str) -> _Version:
        version = self._versions.pop(code, None) or self._fetch(code)
        return self._versions.setdefault(code, version)

    def _fetch(self, digest: str) -> _Version:
        if len(self._versions) >= _VERSIONS_KEPT:
            self._versions.pop(next(iter(self._versions))).remove()
        importlib.invalidate_caches()
        return _Version(partial(self._blobs.get, code_key(digest)))
