"""Partitioned consumers: where an event's key leads."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from tidegate.model import codec
from tidegate.model.record import Index, Key, Listing, Record


@dataclass(frozen=True, kw_only=True)
class MapperSpec:
    # The stored name of a built-in mapper, or "custom" for one that only a worker can evaluate.
    mapper: str = "identity"
    arguments: dict[str, Any] = field(default_factory=dict)
    summary: str = "the same key"

    @property
    def digest(self) -> str:
        return codec.digest(codec.encode(replace(self, summary="")))[:8]


@dataclass(frozen=True, kw_only=True)
class Partitioning:
    default: MapperSpec = MapperSpec()
    by_asset: dict[int, MapperSpec] = field(default_factory=dict)

    def mapper_of(self, name: int) -> MapperSpec:
        return self.by_asset.get(name, self.default)


@dataclass(frozen=True, kw_only=True)
class Route:
    """One partition of the consumer that an event counts towards."""

    key: str
    # When the partition begins, if its key is a time.
    date: datetime | None = None
    # For a rollup: the members of the window, which of them the event is, and how many must come.
    window: tuple[str, ...] = ()
    member: str | None = None
    needed: int = 1


@dataclass(frozen=True, kw_only=True)
class Arrivals:
    """What one asset has brought to one partition."""

    # The newest event for each member of a rollup's window, or else for each upstream key.
    events: dict[str, int] = field(default_factory=dict)
    window: tuple[str, ...] = ()
    needed: int = 1


@dataclass(frozen=True, kw_only=True)
class Partition(Record):
    """A whole partition in one item, as the first release stored it. It is moved to a `Queue`."""

    KIND = "partition"

    dag_id: str
    partition_key: str
    date: datetime | None = None
    arrivals: dict[int, Arrivals] = field(default_factory=dict)
    # The events that no run has taken yet. A rollup remembers the others too, for a rerun.
    pending: tuple[int, ...] = ()
    depth: int = 0
    # A rollup's unfinished run. What arrives meanwhile waits for its end.
    run_id: str | None = None
    runs: int = 0

    @staticmethod
    def at(dag_id: str, partition_key: str) -> Key[Partition]:
        return Key(Partition, f"partition#{dag_id}#{partition_key}", "partition")

    @staticmethod
    def listing_of(dag_id: str) -> str:
        """The partitions that have pending events."""
        return f"partitions#dag#{dag_id}"

    @property
    def key(self) -> Key[Partition]:
        return self.at(self.dag_id, self.partition_key)

    @property
    def listings(self) -> dict[Index, Listing]:
        listing = Listing(self.listing_of(self.dag_id), self.partition_key)
        return {Index.BY_OWNER: listing} if self.pending else {}
