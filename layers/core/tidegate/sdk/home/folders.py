"""The folders of a project that ship, and how code is found in them."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from types import ModuleType

from tidegate.model import codec
from tidegate.sdk.configuration.options import configured

# In the archive of the code. An archive without it holds the DAG folder alone.
HOME_FILE = ".tidegate-home.json"
_VARIABLES_OF_A_BARE_FOLDER = ".tidegate-variables.json"

# Not a context variable, so that the threads which a task starts see it too.
_entered: list[Home] = []


@dataclass(frozen=True, kw_only=True)
class Home:
    """It ships with the code, so that a run keeps the graph that it started with."""

    root: Path
    # The other paths are relative to the root, with forward slashes.
    dags: str = "dags"
    plugins: str = "plugins"
    include: tuple[str, ...] = ()
    # Those that define an `AirflowPlugin`.
    plugin_files: tuple[str, ...] = ()
    executables: tuple[str, ...] = ()
    # The default profile's `AIRFLOW_VAR_*` and `AIRFLOW_CONN_*`.
    environment_variables: dict[str, str] = field(default_factory=dict)
    # What `variables_file` holds, if there is one.
    file_variables: dict[str, str] | None = None
    # What `airflow.configuration` gives.
    options: dict[str, str] = field(default_factory=dict)

    def encode(self) -> bytes:
        """The same wherever the project lies."""
        return codec.encode(replace(self, root=Path()))

    @classmethod
    def unpacked_in(cls, root: Path) -> Home:
        if (root / HOME_FILE).exists():
            return replace(codec.decode(Home, (root / HOME_FILE).read_bytes()), root=root)
        fixed = root / _VARIABLES_OF_A_BARE_FOLDER
        variables = codec.decode(dict[str, str], fixed.read_bytes()) if fixed.exists() else {}
        return cls(root=root, dags=".", plugins=".", environment_variables=variables)

    @property
    def dags_folder(self) -> Path:
        return self.root / self.dags

    @property
    def plugins_folder(self) -> Path:
        return self.root / self.plugins

    @cached_property
    def parts(self) -> list[Path]:
        """The folders and files that ship whole."""
        names = (self.plugins, self.dags, *self.include)
        return list(dict.fromkeys(self.root / name for name in names))

    @cached_property
    def above(self) -> list[Path]:
        """The folders on the way to those, of which only an `__init__.py` ships."""
        folders = (folder for part in self.parts for folder in part.parents)
        inside = (folder for folder in folders if folder.is_relative_to(self.root))
        return [folder for folder in dict.fromkeys(inside) if not self._in_a_part(str(folder))]

    @cached_property
    def import_path(self) -> list[Path]:
        """In Airflow's order. Then each part can be imported by its own name, and from the root."""
        parents = (part.parent for part in self.parts if part != self.root)
        # Airflow has the config folder of its home on the path.
        config = (part for part in self.parts if part == self._airflow_home / "config")
        folders = (*config, self.plugins_folder, self.dags_folder, self.root, *parents)
        return list(dict.fromkeys(folders))

    @property
    def _airflow_home(self) -> Path:
        return self.root / PurePosixPath(self.dags).parent

    def holds(self, path: str | Path) -> bool:
        """False for the rest of a project's folder, such as its tests and its environment."""
        if (known := self._held.get(path)) is None:
            plain = os.path.normpath(path)
            known = self._held[path] = self._in_a_part(plain) or plain in self._packages_above
        return known

    @cached_property
    def _held(self) -> dict[str | Path, bool]:
        """It is asked of every frame in the stack, for every task that is defined."""
        return {}

    def holds_module(self, module: ModuleType) -> bool:
        # By way of `__dict__`, since a lazy module answers any other attribute by importing.
        namespace = getattr(module, "__dict__", {})
        if file := namespace.get("__file__"):
            return self.holds(file)
        folders = namespace.get("__path__")
        # A namespace package's own list is read, since to iterate needs its parent to be imported.
        folders = getattr(folders, "__dict__", {}).get("_path", folders)
        return isinstance(folders, list) and any(map(self.holds, folders))

    def _in_a_part(self, path: str) -> bool:
        if not f"{path}{os.sep}".startswith(self._prefixes):
            return False
        inner = Path(path.removeprefix(str(self.root))).parts
        return not any(name == "site-packages" or name.startswith(".") for name in inner)

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(f"{part}{os.sep}" for part in self.parts)

    @cached_property
    def _packages_above(self) -> set[str]:
        folders = (folder for folder in self.above if folder != self.root)
        return {str(path) for folder in folders for path in (folder, folder / "__init__.py")}

    def file_name(self, path: str | Path) -> str:
        """As the manifest names a file: from the DAG folder, even if it lies outside that."""
        return Path(os.path.relpath(path, self.dags_folder)).as_posix()

    def path_of(self, file_name: str) -> Path:
        return Path(os.path.normpath(self.dags_folder / file_name))

    def shown(self, path: str | Path) -> str:
        """As a person names a file: from the project's root."""
        path = Path(os.path.normpath(path))
        return (
            path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)
        )

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Inside, the home's code can be imported, and finds its folders as it does in Airflow."""
        places = {
            "AIRFLOW_HOME": str(self._airflow_home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.dags_folder),
            "AIRFLOW__CORE__PLUGINS_FOLDER": str(self.plugins_folder),
        }
        path = list(sys.path)
        before = {name: os.environ[name] for name in places if name in os.environ}
        # They come last, as in Airflow, so that a DAG file cannot hide a library.
        sys.path += [str(folder) for folder in self.import_path if str(folder) not in path]
        os.environ.update(places)
        _entered.append(self)
        try:
            with configured(
                self.options,
                home=self._airflow_home,
                dags_folder=self.dags_folder,
                plugins_folder=self.plugins_folder,
            ):
                yield
        finally:
            _entered.pop()
            for name in places:
                os.environ.pop(name, None)
            os.environ.update(before)
            sys.path[:] = path


def current_home() -> Home | None:
    return _entered[-1] if _entered else None
