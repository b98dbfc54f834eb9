"""Notices edits to a project, by looking: that works on every file system and with every editor."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tidegate.errors import Invalid
from tidegate.loading.folder import layout_of, walk
from tidegate.loading.ignoring import IGNORE_FILE
from tidegate.settings import FILE_NAME, Settings, load_settings
from tidegate_infra.requirements import requirement_files

_Snapshot = dict[Path, tuple[int, int, int]]


class Changes:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._settings, self._settings_text = Settings(), b""
        self._reported = self._seen = self._snapshot()

    def settled(self) -> bool:
        """True once for each edit, when two looks in a row agree: a save can be several writes."""
        previous, self._seen = self._seen, self._snapshot()
        if self._seen != previous or self._seen == self._reported:
            return False
        self._reported = self._seen
        return True

    def _snapshot(self) -> _Snapshot:
        snapshot = {}
        # A folder can vanish while it is read. The next look then differs, and waits for another.
        with suppress(OSError):
            for path in self._files():
                with suppress(OSError):
                    status = path.stat()
                    snapshot[path] = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        return snapshot

    def _files(self) -> Iterator[Path]:
        settings = self._last_good_settings()
        yield from (self._project / name for name in (FILE_NAME, settings.variables_file) if name)
        yield from requirement_files(self._project, settings)
        for part in layout_of(self._project, settings).parts:
            files = [path for path in walk(part) if path.suffix != ".swp"]
            yield from files
            folders = {path.parent for path in files}
            above = {each for folder in folders for each in folder.parents if part in each.parents}
            yield from (folder / IGNORE_FILE for folder in {part, *folders, *above})

    def _last_good_settings(self) -> Settings:
        with suppress(OSError, Invalid):
            if (text := (self._project / FILE_NAME).read_bytes()) != self._settings_text:
                self._settings_text = text
                self._settings = load_settings(self._project)
        return self._settings
