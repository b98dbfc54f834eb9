"""Keeps the last few versions of the DAG code unpacked and imported, and apart from each other."""

import importlib
import io
import os
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from tidegate.airflow_compat import airflow_names
from tidegate.errors import NotFound
from tidegate.model.orders import TimetableOrder, WorkOrder
from tidegate.model.release import code_key
from tidegate.ports import Blobs
from tidegate.sdk.dag import DAG
from tidegate.sdk.dag_files import defined_dags, import_dag_file
from tidegate.sdk.definitions import Definitions, collecting

# Runs that began before a deploy overlap with those that began after it.
_VERSIONS_KEPT = 3
_FOLDER_PREFIX = "tidegate-code-"


class _Version:
    def __init__(self, archive: bytes) -> None:
        self._root = Path(tempfile.mkdtemp(prefix=f"{_FOLDER_PREFIX}{os.getpid()}-")).resolve()
        self.remove = weakref.finalize(self, shutil.rmtree, self._root, ignore_errors=True)
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            files.extractall(self._root)
        self._modules: dict[str, ModuleType] = {}
        self._dags: dict[tuple[str, str], DAG] = {}

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Its modules are in `sys.modules` only inside, so no other version can come by them."""
        path, before = list(sys.path), set(sys.modules)
        sys.path.append(str(self._root))
        sys.modules.update(self._modules)
        try:
            with airflow_names():
                yield
        finally:
            own = [name for name in sys.modules.keys() - before if self._owns(sys.modules[name])]
            self._modules = {name: sys.modules.pop(name) for name in own}
            sys.path[:] = path

    def _owns(self, module: ModuleType) -> bool:
        # By way of `__dict__`, since a lazy module answers any other attribute by importing.
        namespace = getattr(module, "__dict__", {})
        places = [namespace.get("__file__") or "", *(namespace.get("__path__") or ())]
        return any(str(place).startswith(f"{self._root}{os.sep}") for place in places)

    def dag(self, file: str, dag_id: str) -> DAG:
        if (file, dag_id) not in self._dags:
            definitions = Definitions()
            try:
                with collecting(definitions):
                    import_dag_file(self._root, file)
            finally:
                # Other DAG files that this one imported will not run again, even if it failed.
                found = defined_dags(self._root, definitions)
                self._dags |= {(home, dag.dag_id): dag for home, dag in found}
        if (file, dag_id) not in self._dags:
            raise NotFound(
                f"In the worker, {file} defines no DAG {dag_id}. "
                "A file must define the same DAGs wherever it is imported."
            )
        return self._dags[file, dag_id]


class CodeCache:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        # The most recently used comes last.
        self._versions: dict[str, _Version] = {}
        _remove_abandoned_folders()

    @contextmanager
    def open(self, order: WorkOrder | TimetableOrder) -> Iterator[Callable[[], DAG]]:
        version = self._versions.pop(order.code, None) or self._fetch(order.code)
        self._versions[order.code] = version
        with version.importable():
            yield lambda: version.dag(order.file, order.dag_id)

    def _fetch(self, digest: str) -> _Version:
        if len(self._versions) >= _VERSIONS_KEPT:
            self._versions.pop(next(iter(self._versions))).remove()
        importlib.invalidate_caches()
        return _Version(self._blobs.get(code_key(digest)))


def _remove_abandoned_folders() -> None:
    """After a time-out or a crash, Lambda starts a new process and keeps the temporary folder."""
    if not Path("/proc/self").exists():
        return
    for folder in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*"):
        process = folder.name.removeprefix(_FOLDER_PREFIX).partition("-")[0]
        if not Path("/proc", process).exists():
            shutil.rmtree(folder, ignore_errors=True)
