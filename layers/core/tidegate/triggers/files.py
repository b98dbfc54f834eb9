"""Waiting for a file in the worker's own file system."""

import glob
from datetime import timedelta
from pathlib import Path
from typing import Any

from tidegate import limits
from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.trigger import TriggerEvent
from tidegate.sdk.waits.wait import Wait
from tidegate.triggers.native import NativeTrigger


def names_a_file(pattern: str, *, recursive: bool) -> bool:
    """A folder that holds one counts too."""
    paths = map(Path, glob.iglob(pattern, recursive=recursive))  # noqa: PTH207
    return any(path.is_file() or any(map(Path.is_file, path.rglob("*"))) for path in paths)


class FileTrigger(NativeTrigger):
    def __init__(
        self, filepath: str, recursive: bool = False, poke_interval: float = 5.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filepath, self.recursive, self.poke_interval = str(filepath), recursive, poke_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return self._serialized("filepath", "recursive", "poke_interval")

    def look(self) -> TriggerEvent | Wait:
        if names_a_file(self.filepath, recursive=self.recursive):
            return TriggerEvent(True)
        pause = timedelta(seconds=max(self.poke_interval, limits.SHORTEST_POLL_SECONDS))
        return Wait(f"the file {self.filepath}", wait_context().now() + pause, polled=True)
