"""Files whose appearance is the news, and which are deleted so that they can appear again."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from tidegate.sdk.definitions import warn
from tidegate.sdk.waits.trigger import BaseEventTrigger, TriggerEvent


class _FlagFile(BaseEventTrigger):
    """It looks once each time that it is polled."""

    def __init__(self, path: Path, payload: object, arguments: dict[str, Any]) -> None:
        super().__init__()
        self._path = path
        self._payload = payload
        self._arguments = arguments
        self.poke_interval = arguments["poke_interval"]
        warn(
            f"{type(self).__name__} looks at the worker's own file system, where on Lambda nothing "
            "else can write. To have it fire there, watch a key in S3 with S3ObjectTrigger."
        )

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{type(self).__module__}.{type(self).__qualname__}", self._arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        try:
            self._path.unlink()
        except FileNotFoundError:
            return
        yield TriggerEvent(self._payload)


class FileDeleteTrigger(_FlagFile):
    def __init__(self, filepath: str, poke_interval: float = 5.0) -> None:
        self.filepath = filepath
        arguments = {"filepath": filepath, "poke_interval": poke_interval}
        super().__init__(Path(filepath), True, arguments)


class DirectoryFileDeleteTrigger(_FlagFile):
    def __init__(self, *, directory: str, filename: str, poke_interval: float = 5.0) -> None:
        self.directory, self.filename = directory, filename
        path = Path(directory, filename)
        arguments = {"directory": directory, "filename": filename, "poke_interval": poke_interval}
        super().__init__(path, {"filepath": str(path)}, arguments)
