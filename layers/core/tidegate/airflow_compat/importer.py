"""Answers `import airflow...` from the installed providers, and else from the table."""

import importlib.util
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from tidegate.airflow_compat import installed, table
from tidegate.airflow_compat.refusals import why_missing
from tidegate.errors import TidegateError
from tidegate.sdk.definitions import call_stack


class UnsupportedImport(TidegateError, ModuleNotFoundError):
    """Also an ImportError, so that a file which tries several paths finds one that works."""


class _AirflowModule(ModuleType):
    """Has the table's names. In a provider's module, they are those that it lacks."""

    def __getattr__(self, name: str) -> Any:
        module = self.__name__
        if name in table.names_in(module):
            return table.look_up(module, name)
        if name == "__all__" and "__file__" not in vars(self):
            return [each for each in table.names_in(module) if not each.startswith("_")]
        if table.is_module(inner := f"{module}.{name}") or installed.is_installed(inner):
            return import_module(inner)
        raise AttributeError(why_missing(inner))


class _ProviderLoader(Loader):
    """For a provider's module that the table lists too."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _AirflowModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


class _Importer(Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not table.is_airflow(name):
            return None
        if installed.provider_of(name) and (spec := PathFinder.find_spec(name, path or [])):
            if spec.loader and name in table.MODULES:
                spec.loader = _ProviderLoader(spec.loader)
            return spec
        # Only the next part of the name tells which of a family is missing.
        if table.is_module(name) or installed.is_family(name):
            return ModuleSpec(name, self, is_package=True)
        if _only_asked():
            return None
        raise UnsupportedImport(why_missing(name))

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _AirflowModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Nothing to run: names are looked up when they are asked for."""
        if module.__name__ == installed.PROVIDERS:
            module.__path__ = installed.provider_folders()


def _only_asked() -> bool:
    """Code that probes with `importlib.util.find_spec` expects None, and no error."""
    outside = (frame.f_code for frame in call_stack() if frame.f_code.co_filename != __file__)
    caller = next(code for code in outside if code.co_name != "_find_spec")
    return caller is importlib.util.find_spec.__code__


_IMPORTER = _Importer()
# Providers take seconds to import, so they are kept for the next entry, by where they came from.
_kept: dict[tuple[str, ...], dict[str, ModuleType]] = {}


@contextmanager
def airflow_names() -> Iterator[None]:
    """Inside, `airflow` is Tidegate. A real Airflow is set aside, and put back afterwards."""
    if _IMPORTER in sys.meta_path:
        yield
        return
    folders = tuple(installed.provider_folders())
    set_aside = _remove_airflow_modules()
    sys.modules.update(_kept.get(folders, {}))
    sys.meta_path.insert(0, _IMPORTER)
    try:
        yield
    finally:
        sys.meta_path.remove(_IMPORTER)
        _kept[folders] = _remove_airflow_modules()
        sys.modules.update(set_aside)


def _remove_airflow_modules() -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.startswith("airflow")]
    return {name: sys.modules.pop(name) for name in names if table.is_airflow(name)}
