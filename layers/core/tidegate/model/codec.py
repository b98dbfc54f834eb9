"""JSON for the dataclasses of this package."""

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def _new_adapter(kind: type) -> Any:
    # Imported here, because the authoring API uses this module and must load quickly.
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


_adapter: Callable[[type], Any] = cache(_new_adapter)


def prepare(*kinds: type) -> None:
    """Do now the work that the first use of each would."""
    for kind in kinds:
        _adapter(kind)


def encode(value: object) -> bytes:
    text: bytes = _adapter(type(value)).dump_json(value)
    return text


def decode(kind: type[T], text: bytes | str) -> T:
    value: T = _adapter(kind).validate_json(text)
    return value


def to_plain(value: object) -> Any:
    """The dicts, lists and scalars that Lambda and Step Functions pass around."""
    return _adapter(type(value)).dump_python(value, mode="json")


def from_plain(kind: type[T], plain: object) -> T:
    value: T = _adapter(kind).validate_python(plain)
    return value


def digest(content: bytes) -> str:
    """The name under which immutable content is stored."""
    return hashlib.sha256(content).hexdigest()[:32]
