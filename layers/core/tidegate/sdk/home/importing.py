"""Imports a file of the home, in the same way for the loader and for a worker."""

import importlib.util
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from tidegate.sdk.home.folders import Home


def import_file(home: Home, path: Path) -> ModuleType:
    """Once only, even if another file has imported it. The home must have been entered."""
    folders = home.import_path
    if archive := archive_of(path):
        # As in Airflow, the packages in a zip come before any others for the files in it.
        sys.path.insert(0, str(archive))
        folders = [archive]
    for folder in filter(path.is_relative_to, folders):
        inner = path.relative_to(folder).as_posix()
        parts = inner.removesuffix(".py").removesuffix("/__init__").split("/")
        if _importable(folder, parts, path):
            return importlib.import_module(".".join(parts))
    return _import_by_path(path, home.file_name(path))


@contextmanager
def as_if_new(path: Path) -> Iterator[None]:
    """Inside, importing the file runs it, even if a test has imported it before."""
    earlier = {name: each for name, each in list(sys.modules.items()) if _is_of(each, path)}
    for name in earlier:
        del sys.modules[name]
    try:
        yield
    finally:
        for name, module in earlier.items():
            sys.modules[name] = module
            package, _, inner = name.rpartition(".")
            if package in sys.modules:
                setattr(sys.modules[package], inner, module)


def _is_of(module: object, path: Path) -> bool:
    # By way of `__dict__`, since a lazy module answers any other attribute by importing.
    return getattr(module, "__dict__", {}).get("__file__") == os.fspath(path)


def _importable(folder: Path, parts: list[str], path: Path) -> bool:
    """False for `my-dag.py`, and for `email.py`, whose name the standard library has taken."""
    if not all(part.isidentifier() for part in parts) or parts[0] in ("__main__", "airflow"):
        return False
    try:
        spec = importlib.util.find_spec(parts[0])
    except ValueError:  # A module that was made by hand has the name.
        return False
    if spec is None or len(parts) == 1:
        return spec is not None and spec.origin == str(path)
    return str(folder / parts[0]) in (spec.submodule_search_locations or ())


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str | None) -> Any:
        return self.source_to_code(read_file(Path(self.path)), self.path)


def _import_by_path(path: Path, file_name: str) -> ModuleType:
    name = "dag_file_" + re.sub(r"[^A-Za-z0-9]", lambda odd: f"_{ord(odd[0]):x}_", file_name)
    if name in sys.modules:
        return sys.modules[name]
    loader = _Loader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def archive_of(path: Path) -> Path | None:
    """The zip that a path such as `dags/billing.zip/daily.py` leads into."""
    return next((each for each in path.parents if each.suffix == ".zip" and each.is_file()), None)


def read_file(path: Path) -> bytes:
    archive = archive_of(path)
    if archive is None:
        return path.read_bytes()
    with zipfile.ZipFile(archive) as files:
        return files.read(path.relative_to(archive).as_posix())
