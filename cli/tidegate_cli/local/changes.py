"""Notices edits to a project, by looking: that works on every file system and with every editor."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tidegate import settings

_Snapshot = dict[Path, tuple[int, int, int]]


class Changes:
    def __init__(self, project: Path) -> None:
        self._project = project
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
        for path in self._files():
            with suppress(OSError):
                status = path.stat()
                snapshot[path] = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        return snapshot

    def _files(self) -> Iterator[Path]:
        yield self._project / settings.FILE_NAME
        yield self._project / "requirements.txt"
        for folder, folders, names in os.walk(self._project / "dags", followlinks=True):
            folders[:] = [name for name in folders if name != "__pycache__" and name[0] != "."]
            yield from (Path(folder, name) for name in names if not name.endswith((".swp", "~")))
