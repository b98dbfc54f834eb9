"""What all items of the table have in common."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import ClassVar, Generic, TypeVar

RECORD_FORMAT = 1
# A listing that all DAGs write to is spread over this many partitions, and merged when read.
SHARDS = 8

R = TypeVar("R", bound="Record")
R_co = TypeVar("R_co", bound="Record", covariant=True)


@dataclass(frozen=True)
class Key(Generic[R_co]):
    """The address of one record. In a query, `sort` is the prefix of the records wanted."""

    kind: type[R_co]
    partition: str
    sort: str


class Index(StrEnum):
    """The table's secondary indexes. They lag, so no decision rests on one."""

    BY_OWNER = "gsi1"
    BY_KIND = "gsi2"
    OVERDUE = "gsi3"
    BY_STATE = "gsi4"


@dataclass(frozen=True)
class Listing:
    """A record's place in an index."""

    partition: str
    sort: str


@dataclass(frozen=True, kw_only=True)
class Record:
    # Stored with each item, so that a class can be renamed.
    KIND: ClassVar[str]

    # How often the record has been written. A write succeeds only on the version that was read.
    version: int = 0

    @property
    def key(self) -> Key[Record]:
        raise NotImplementedError

    @property
    def listings(self) -> dict[Index, Listing]:
        return {}

    @property
    def expires_at(self) -> datetime | None:
        """When DynamoDB may delete it. That can be days late, so no decision rests on it."""
        return None


def sortable(value: datetime | int) -> str:
    """Text that sorts as the value does."""
    if isinstance(value, int):
        return f"{value:016}"
    return value.astimezone(UTC).isoformat(timespec="microseconds")[:-6]


def shard(listing: str, identity: object) -> str:
    return f"{listing}#{zlib.crc32(str(identity).encode()) % SHARDS}"


def shards(listing: str) -> list[str]:
    return [f"{listing}#{number}" for number in range(SHARDS)]
