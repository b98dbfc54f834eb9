"""Keeps what one DAG file's import leaves behind from the next, as a worker does.

All files are imported in one process, so that a module which they share is run once. That would
give `import config` in one team's folder the `config.py` of another.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from types import ModuleType

from tidegate.sdk.definitions import Definitions
from tidegate.sdk.home.folders import Home


class ImportIsolation:
    def __init__(self, home: Home, files: Iterable[str], definitions: Definitions) -> None:
        self._home = home
        self._ambiguous = _names_in_several_folders(files)
        self._definitions = definitions
        self._folders: dict[str, None] = {}
        self._variables: dict[str, str] = {}
        self._before: set[str] = set()

    @contextmanager
    def set_aside(self, file: str) -> Iterator[None]:
        path, environment, folder = list(sys.path), dict(os.environ), Path.cwd()
        self._before = set(sys.modules)
        refusals = len(self._definitions.refusals)
        try:
            yield
        finally:
            self._folders |= dict.fromkeys(each for each in sys.path if each not in path)
            sys.path[:] = path
            for name, value in os.environ.items() - environment.items():
                self._variables[name] = value
                del os.environ[name]
            os.environ.update(environment.items() - os.environ.items())
            os.chdir(folder)
            # A helper that was refused something runs again, so that each of its users is named.
            refused = len(self._definitions.refusals) > refusals
            for name in self._mistakable(self._new() if refused else ()):
                # It stays among the modules, where the assets that it declares are found.
                sys.modules[f"{file}: {name}"] = _take_out(name)

    def forget_last(self) -> None:
        """After a file has failed, its modules may be half made. The next file gets new ones."""
        for name in self._new():
            _take_out(name)

    def new_modules(self) -> list[ModuleType]:
        """Those of the user's that the last file has imported."""
        return [sys.modules[name] for name in self._new()]

    def _new(self) -> list[str]:
        names = sys.modules.keys() - self._before
        return [name for name in names if self._home.holds_module(sys.modules[name])]

    def bring_back(self) -> None:
        """For the users' code that runs after the imports, such as a timetable's."""
        sys.path += self._folders
        os.environ.update(self._variables)

    def _mistakable(self, also: Iterable[str]) -> list[str]:
        """A package that defines DAGs is left, since a second import would define them again."""
        names = list(sys.modules) if self._ambiguous else []
        own = [
            name
            for name in names
            if _package(name) in self._ambiguous and self._home.holds_module(sys.modules[name])
        ]
        own = list({*own, *also})
        defining = {
            _package(module.get("__name__", ""))
            for _, importing in (self._definitions.dags if own else ())
            for module in importing
        }
        return [name for name in own if _package(name) not in defining]


def _take_out(name: str) -> ModuleType:
    module = sys.modules.pop(name)
    package, _, inner = name.rpartition(".")
    if getattr(sys.modules.get(package), "__dict__", {}).get(inner) is module:
        delattr(sys.modules[package], inner)
    return module


def _package(module: str) -> str:
    return module.partition(".")[0]


def _names_in_several_folders(files: Iterable[str]) -> set[str]:
    folders = defaultdict(set)
    for file in files:
        module = PurePosixPath(file.removesuffix(".py"))
        for each in (module, *module.parents):
            folders[each.name].add(each.parent)
    return {name for name, found in folders.items() if len(found) > 1} - {"__init__"}
