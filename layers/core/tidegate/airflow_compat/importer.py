"""Answers `import airflow...` from the table."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tidegate.airflow_compat import table
from tidegate.errors import TidegateError
from tidegate.sdk.unsupported import not_supported


class UnsupportedImport(TidegateError, ModuleNotFoundError):
    """Also an ImportError, so that a file which tries several paths finds one that works."""


class _AirflowModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return list(table.names_in(self.__name__))
        if name.startswith("_"):
            raise AttributeError(name)
        if name in table.names_in(self.__name__):
            return table.look_up(self.__name__, name)
        return import_module(f"{self.__name__}.{name}")


class _Importer(Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not table.is_airflow(name):
            return None
        if not table.is_module(name):
            raise UnsupportedImport(not_supported(name))
        return ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _AirflowModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Nothing to run: names are looked up when they are asked for."""


@contextmanager
def airflow_names() -> Iterator[None]:
    """Inside, `airflow` is Tidegate. A real Airflow is set aside, and put back afterwards."""
    importer = _Importer()
    set_aside = _remove_airflow_modules()
    sys.meta_path.insert(0, importer)
    try:
        yield
    finally:
        sys.meta_path.remove(importer)
        _remove_airflow_modules()
        sys.modules.update(set_aside)


def _remove_airflow_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if table.is_airflow(name)}
