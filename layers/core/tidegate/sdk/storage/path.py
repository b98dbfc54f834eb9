"""`ObjectStoragePath`, which is used as `pathlib.Path` is."""

from __future__ import annotations

import shutil
import stat
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Self

from tidegate.sdk.storage.address import Address
from tidegate.sdk.storage.stores import get_fs


class Status(dict[str, Any]):
    """What the store tells of an object, under its own keys and under those of `os.stat`."""

    @property
    def st_size(self) -> int:
        return int(self.get("size") or 0)

    @property
    def st_mtime(self) -> float:
        moment = next((self[key] for key in ("mtime", "LastModified") if key in self), 0)
        moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        return moment.timestamp() if isinstance(moment, datetime) else float(moment)

    @property
    def st_mode(self) -> int:
        kind = stat.S_IFDIR if self.get("type") == "directory" else stat.S_IFREG
        return int(self.get("mode") or kind)


class ObjectStoragePath(Address):
    """Its connection is read when it is first used, so a DAG file may make one at its top."""

    @property
    def fs(self) -> Any:
        # Shared with the paths that are derived from this one from now on.
        if "_fs" not in vars(self):
            self._fs = get_fs(self.protocol or "file", self.conn_id, self.storage_options)
        return self._fs

    def open(self, mode: str = "r", buffering: int = -1, **options: Any) -> Any:
        return self.fs.open(self.path, mode, **options)

    def read_bytes(self) -> bytes:
        with self.open("rb") as file:
            return bytes(file.read())

    def read_text(self, encoding: str | None = None, errors: str | None = None) -> str:
        with self.open("r", encoding=encoding or "utf-8", errors=errors) as file:
            return str(file.read())

    def read_block(self, offset: int, length: int, delimiter: bytes | None = None) -> bytes:
        return bytes(self.fs.read_block(self.path, offset, length, delimiter))

    def write_bytes(self, data: bytes) -> int:
        with self.open("wb") as file:
            return int(file.write(data))

    def write_text(self, data: str, encoding: str | None = None, **options: Any) -> int:
        with self.open("w", encoding=encoding or "utf-8", **options) as file:
            return int(file.write(data))

    def exists(self) -> bool:
        return bool(self.fs.exists(self.path))

    def is_file(self) -> bool:
        return bool(self.fs.isfile(self.path))

    def is_dir(self) -> bool:
        return bool(self.fs.isdir(self.path))

    def stat(self) -> Status:
        return Status(self.fs.info(self.path), protocol=self.protocol, conn_id=self.conn_id)

    def size(self) -> int:
        return int(self.fs.size(self.path))

    def checksum(self) -> int:
        return int(self.fs.checksum(self.path))

    def ukey(self) -> str:
        return str(self.fs.ukey(self.path))

    def sign(self, expiration: int = 100, **options: Any) -> str:
        return str(self.fs.sign(self.path, expiration=expiration, **options))

    def samefile(self, other_path: object) -> bool:
        return isinstance(other_path, Address) and self.samestore(other_path) and self == other_path

    def iterdir(self) -> Iterator[Self]:
        if self.is_file():
            raise NotADirectoryError(str(self))
        return self._others(self.fs.ls(self.path, detail=False))

    def glob(self, pattern: str) -> Iterator[Self]:
        return self._others(self.fs.glob((self / pattern).path))

    def rglob(self, pattern: str) -> Iterator[Self]:
        return self.glob(f"**/{pattern}")

    def walk(self) -> Iterator[tuple[Self, list[str], list[str]]]:
        for folder, folders, files in self.fs.walk(self.path):
            yield self._at(folder), folders, files

    def mkdir(self, mode: int = 0o777, parents: bool = False, exist_ok: bool = False) -> None:
        if not self.exists():
            # In a store of objects this makes the bucket, and no folder.
            self.fs.mkdir(self.path, create_parents=parents or not self._is_local)
        elif not exist_ok or self.is_file():
            raise FileExistsError(str(self))

    def touch(self, mode: int = 0o666, exist_ok: bool = True) -> None:
        if not self.exists():
            self.write_bytes(b"")
        elif not exist_ok:
            raise FileExistsError(str(self))

    def unlink(self, missing_ok: bool = False) -> None:
        if self.exists():
            self.fs.rm(self.path, recursive=False)
        elif not missing_ok:
            raise FileNotFoundError(str(self))

    def rmdir(self, recursive: bool = True) -> None:
        if not self.is_dir():
            raise NotADirectoryError(str(self))
        if not recursive and any(self.iterdir()):
            raise OSError(f"{self} is not empty.")
        self.fs.rm(self.path, recursive=True)

    def copy(self, dst: str | Address, recursive: bool = False, **options: Any) -> None:
        target = ObjectStoragePath(dst)
        if self.samestore(target):
            self.fs.copy(self.path, target.path, recursive=recursive, **options)
        elif self._is_local:
            target.fs.put(self.path, target.path, recursive=recursive, **options)
        elif target._is_local:
            self.fs.get(self.path, target.path, recursive=recursive, **options)
        elif self.is_dir():
            for file in self._others(self.fs.find(self.path)):
                file._stream_to(target / file.relative_to(self))
        else:
            into = target.path.endswith("/") or target.is_dir()
            self._stream_to(target / self.name if into else target)

    def copy_into(self, target_dir: str | Address, recursive: bool = False, **options: Any) -> None:
        self.copy(ObjectStoragePath(target_dir) / self.name, recursive, **options)

    def move(self, path: str | Address, recursive: bool = False, **options: Any) -> None:
        target = ObjectStoragePath(path)
        if self.samestore(target):
            self.fs.mv(self.path, target.path, recursive=recursive, **options)
        elif self.is_dir() and not recursive:
            raise IsADirectoryError(f"{self} is a folder. Move it with recursive=True.")
        else:
            self.copy(target, recursive, **options)
            self.fs.rm(self.path, recursive=recursive)

    def move_into(self, target_dir: str | Address, recursive: bool = False, **options: Any) -> None:
        self.move(ObjectStoragePath(target_dir) / self.name, recursive, **options)

    def rename(self, target: str | Address) -> ObjectStoragePath:
        """A target with no protocol is in this path's folder."""
        given = ObjectStoragePath(target)
        if given.protocol:
            moved = ObjectStoragePath(given, conn_id=given.conn_id or self.conn_id)
        else:
            moved = given if self._is_local and given.path[:1] == "/" else self.parent / given.path
        self.move(moved, recursive=self.is_dir())
        return moved

    replace = rename

    def _others(self, paths: list[str]) -> Iterator[Self]:
        """A store may list a folder's own marker among its contents."""
        own = self.path.rstrip("/")
        return (self._at(path) for path in sorted(paths) if path.rstrip("/") != own)

    def _stream_to(self, target: ObjectStoragePath) -> None:
        with self.open("rb") as source, target.open("wb") as sink:
            shutil.copyfileobj(source, sink)
