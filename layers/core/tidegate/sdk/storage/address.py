"""What can be said of an object's path without reaching its store."""

import copy
import os
from pathlib import PurePosixPath
from typing import Any, Self

from tidegate.errors import Invalid

_LOCAL = ("", "file", "local")


class Address:
    sep = "/"
    # An address may be a template, so nothing is derived from it before it is asked for.
    template_fields = ("_text",)

    def __init__(
        self,
        *parts: Any,
        protocol: str | None = None,
        conn_id: str | None = None,
        **storage_options: Any,
    ) -> None:
        first, *rest = parts or ("",)
        if isinstance(first, Address):
            protocol, conn_id = protocol or first.protocol, conn_id or first.conn_id
            storage_options = first.storage_options | storage_options
            first = first._text
        scheme, separator, text = os.fspath(first).partition("://")
        if not separator:
            scheme, text = "", scheme
        user, at, after = text.partition("@")
        if scheme and at and "/" not in user:
            conn_id, text = conn_id or user, after
        self.protocol: str = protocol or scheme
        self.conn_id: str | None = conn_id or None
        self.storage_options: dict[str, Any] = storage_options
        self._text: str = _joined(text, rest)

    def __str__(self) -> str:
        user = f"{self.conn_id}@" if self.conn_id else ""
        return f"{self.protocol}://{user}{self.path}" if self.protocol else self.path

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Address) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __lt__(self, other: "Address") -> bool:
        return str(self) < str(other)

    def __truediv__(self, part: Any) -> Self:
        return self.joinpath(part)

    def __fspath__(self) -> str:
        if not self._is_local:
            raise TypeError(f"{self} is not on this machine. Give what its open() returns.")
        return self.path

    @property
    def path(self) -> str:
        """As its file system knows it: with the bucket, and with no protocol."""
        return self._text

    @property
    def bucket(self) -> str:
        return "" if self._is_local else self._text.partition("/")[0]

    container = bucket

    @property
    def key(self) -> str:
        return self._text.removeprefix(self.bucket).lstrip("/")

    @property
    def namespace(self) -> str:
        return f"{self.protocol}://{self.bucket}" if self.bucket else self.protocol

    @property
    def parts(self) -> tuple[str, ...]:
        return (f"{self.bucket}/", *self._pure.parts) if self.bucket else self._pure.parts

    @property
    def name(self) -> str:
        return self._pure.name

    @property
    def stem(self) -> str:
        return self._pure.stem

    @property
    def suffix(self) -> str:
        return self._pure.suffix

    @property
    def suffixes(self) -> list[str]:
        return self._pure.suffixes

    @property
    def parent(self) -> Self:
        return self._with_pure(self._pure.parent)

    @property
    def parents(self) -> list[Self]:
        return [self._with_pure(each) for each in self._pure.parents]

    def joinpath(self, *parts: Any) -> Self:
        return self._at(_joined(self._text, parts))

    def with_name(self, name: str) -> Self:
        return self._with_pure(self._pure.with_name(name))

    def with_stem(self, stem: str) -> Self:
        return self._with_pure(self._pure.with_stem(stem))

    def with_suffix(self, suffix: str) -> Self:
        return self._with_pure(self._pure.with_suffix(suffix))

    def relative_to(self, other: Any) -> PurePosixPath:
        return PurePosixPath(self._text).relative_to(Address(other)._text)

    def is_relative_to(self, other: Any) -> bool:
        return PurePosixPath(self._text).is_relative_to(Address(other)._text)

    def match(self, pattern: str) -> bool:
        return self._pure.match(pattern)

    def as_uri(self) -> str:
        return f"{self.protocol or 'file'}://{self.path}"

    def as_posix(self) -> str:
        return str(self)

    def samestore(self, other: object) -> bool:
        return isinstance(other, Address) and self._store == other._store

    def serialize(self) -> dict[str, Any]:
        return {"path": str(self), "conn_id": self.conn_id, "kwargs": self.storage_options}

    @classmethod
    def deserialize(cls, data: dict[str, Any], version: int = 1) -> Self:
        return cls(data["path"], conn_id=data.get("conn_id"), **data.get("kwargs", {}))

    @property
    def _is_local(self) -> bool:
        return self.protocol in _LOCAL

    @property
    def _store(self) -> tuple[str, str | None]:
        return ("file", None) if self._is_local else (self.protocol, self.conn_id)

    @property
    def _pure(self) -> PurePosixPath:
        """A bucket is a root, with no name and no parent."""
        return PurePosixPath(self.key if self.bucket else self._text)

    def _with_pure(self, pure: PurePosixPath) -> Self:
        return self._at(f"{self.bucket}/{'/'.join(pure.parts)}" if self.bucket else str(pure))

    def _at(self, text: str) -> Self:
        moved = copy.copy(self)
        moved._text = text
        return moved


def _joined(text: str, parts: Any) -> str:
    for part in parts:
        if not isinstance(part, str | os.PathLike):
            raise Invalid(f"A part of a path must be text, not {type(part).__name__}.")
        text = f"{text.removesuffix('/')}/{os.fspath(part).lstrip('/')}" if text else str(part)
    return text
