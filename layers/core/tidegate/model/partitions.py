"""Partitioned consumers: where an event's key leads, and what has arrived for each partition."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tidegate.model.record import Index, Key, Listing, Record


@dataclass(frozen=True, kw_only=True)
class MapperSpec:
    # The stored name of a built-in mapper, or "custom" for one that only a worker can evaluate.
    mapper: str = "identity"
    arguments: dict[str, Any] = field(default_factory=dict)
    summary: str = "the same key"


@dataclass(frozen=True, kw_only=True)
class Partitioning:
    default: MapperSpec = MapperSpec()
    by_asset: dict[int, MapperSpec] = field(default_factory=dict)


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

    @property
    def count(self) -> int:
        """A deploy may have changed the window since some of the events came."""
        return len(self.events.keys() & set(self.window)) if self.window else len(self.events)


@dataclass(frozen=True, kw_only=True)
class Partition(Record):
    """Every event for a partition is committed on this item, so a join cannot fire twice."""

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

    @property
    def rolls_up(self) -> bool:
        return any(arrivals.window for arrivals in self.arrivals.values())
