"""Answers `import airflow...` from the installed providers, and else from `resolving`."""

import importlib.util
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from tidegate.airflow_compat import installed, overlaps, resolving, table
from tidegate.airflow_compat.refusals import caution, why_missing
from tidegate.airflow_compat.version import AIRFLOW2_VERSION, VERSION
from tidegate.errors import TidegateError
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.definitions import call_stack, warn
from tidegate.sdk.home.folders import current_home


class UnsupportedImport(TidegateError, ModuleNotFoundError):
    """Also an ImportError, so that a file which tries several paths finds one that works."""


class _AirflowModule(ModuleType):
    """Has the table's names. In a provider's module, they are those that it lacks."""

    def __getattr__(self, name: str) -> Any:
        module = self.__name__
        if name == "__all__" and "__file__" not in vars(self):
            return [each for each in table.names_in(module) if not each.startswith("_")]
        if not resolving.has(module, name):
            raise AttributeError(why_missing(f"{module}.{name}"))
        if (message := caution(module, name)) and _asked_by_the_user():
            warn(message)
        found = resolving.look_up(module, name)
        # Packages take their code for Airflow 3, which is what runs here. A team's has none.
        if found is VERSION and is_airflow2() and _asked_by_the_user():
            return AIRFLOW2_VERSION
        return found

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module `airflow.decorators.task_group` must not hide that decorator.
        if not (isinstance(value, _AirflowModule) and name in table.names_in(self.__name__)):
            super().__setattr__(name, value)


class _ProviderLoader(Loader):
    """For a provider's module that has names in common with Tidegate."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _AirflowModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        overlaps.add_choices(module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


class _Importer(Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not table.is_airflow(name):
            return None
        if installed.provider_of(name) and (spec := PathFinder.find_spec(name, path or [])):
            if spec.loader and (name in table.MODULES or name in overlaps.MODULES):
                spec.loader = _ProviderLoader(spec.loader)
            return spec
        # Only the next part of the name tells which of a family is missing.
        if resolving.is_module(name) or installed.is_family(name):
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


def _asked_by_the_user() -> bool:
    """What a provider imports and never uses is nothing that a team could act on."""
    files = (frame.f_code.co_filename for frame in call_stack())
    asker = next(file for file in files if file != __file__ and not file.startswith("<frozen"))
    home = current_home()
    return home is not None and home.holds(asker)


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
