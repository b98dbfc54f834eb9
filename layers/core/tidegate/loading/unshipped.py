"""DAG files are imported where they lie, and must not find more there than a worker will."""

import os
import sys
from importlib import machinery
from pathlib import Path
from types import ModuleType
from typing import Any

from tidegate.loading.folder import shipped_files, stays_behind
from tidegate.sdk.definitions import Location, call_stack, collected, is_library_file
from tidegate.sdk.home.folders import Home

_READS = ("open", "os.listdir", "os.scandir")


class _ShippedOnly(machinery.FileFinder):
    def __init__(self, folder: Path, names: set[str]) -> None:
        super().__init__(str(folder), (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES))
        self._names = names

    def find_spec(
        self, fullname: str, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        ships = fullname.rpartition(".")[2] in self._names
        return super().find_spec(fullname, target) if ships else None


class Unshipped:
    """The rest of a project's folder."""

    def __init__(self, home: Home) -> None:
        self._home = home
        # What a link leads to ships under the link's name.
        targets = (real for file in shipped_files(home) if (real := file.resolve()) != file)
        self._linked = {path for target in targets for path in (target, *target.parents)}
        self._installed = {Path(each) for each in sys.path if home.root in Path(each).parents}

    def guard(self) -> None:
        """For the life of the process, its modules are hidden, and to read a file is a warning."""
        sys.path_hooks.insert(0, self._finder_for)
        for folder in map(str, self._home.above):
            sys.path_importer_cache[folder] = self._finder_for(folder)
        sys.addaudithook(self._warn_of_reading)

    def _holds(self, path: Path) -> bool:
        """Environments, installed packages and caches are no part of the project."""
        home = self._home
        if home.root not in path.parents or home.holds(path) or not path.exists():
            return False
        if path in home.above or path in self._linked:
            return False
        folders = (each for each in (path, *path.parents) if home.root in each.parents)
        return not any(f in self._installed or (f.is_dir() and stays_behind(f)) for f in folders)

    def _finder_for(self, entry: str) -> _ShippedOnly:
        folder, home = _absolute(entry), self._home
        if folder not in home.above and not self._holds(folder):
            raise ImportError(entry)  # The next hook takes it.
        inside = (each for each in (*home.parts, *home.above) if each.parent == folder)
        return _ShippedOnly(folder, {each.name.removesuffix(".py") for each in inside})

    def _warn_of_reading(self, event: str, arguments: tuple[Any, ...]) -> None:
        """It is no error, because a DAG file may do without what it reads, as without a `.env`."""
        if event not in _READS or not isinstance(arguments[0], str | Path):
            return
        path = _absolute(arguments[0])
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if not writes and self._holds(path) and (reader := self._reader_of(path)):
            collected().warnings.append((reader, _about(self._home.shown(path))))

    def _reader_of(self, path: Path) -> Location | None:
        """The user's line that reads it, by itself or through a package. An import is none."""
        # A package that scans a folder opens its `.gitkeep` too.
        is_clutter = path.name.startswith(".") and not path.name.startswith(".env")
        for frame in call_stack():
            file = frame.f_code.co_filename
            if self._home.holds(file):
                return Location(file, frame.f_lineno)
            imports = is_library_file(file) or file.startswith("<frozen importlib")
            if file != __file__ and (imports or (is_clutter and "site-packages" in file)):
                return None
        return None


def _absolute(path: str | Path) -> Path:
    """Without following links, since a link in a folder that ships is shipped as its target."""
    return Path(os.path.normpath(Path(path).absolute()))


def _about(name: str) -> str:
    advice = (
        "Hidden files never do: rename it, or put its variables in a profile's environment."
        if Path(name).name.startswith(".")
        else f'Add "{Path(name).parts[0]}" to include in tidegate.toml.'
    )
    return f"A worker will not find {name}, which does not ship. {advice}"
