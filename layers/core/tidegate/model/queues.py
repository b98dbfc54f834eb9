"""What the scheduler knows of a consumer's queues without reading their events.

A consumer has a queue for each partition. One that is not partitioned has one, whose key is None.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum

from tidegate.model import codec
from tidegate.model.record import Index, Key, Listing, Record, shard, sortable


@dataclass(frozen=True, kw_only=True)
class Tally:
    """What one asset has brought to a queue."""

    # Enough to rule a run out: zero only with no event, and never less than a window's members.
    count: int = 0
    # For a rollup: how many members its window has, and how many of them must come.
    window: int = 0
    needed: int = 1


class Rank(IntEnum):
    """Why a queue is to be looked at. Lower goes first."""

    LIVE_EVENTS = 0
    BACKFILL_EVENTS = 1
    TIMER = 2


@dataclass(frozen=True, kw_only=True)
class Turn(Record):
    """A partition's place in the line of those that wait for room, or for a moment."""

    KIND = "turn"

    dag_id: str
    partition_key: str | None
    rank: Rank
    at: datetime

    @staticmethod
    def of_dag(dag_id: str) -> Key[Turn]:
        return Key(Turn, f"queue#{dag_id}", "turn#")

    @property
    def key(self) -> Key[Turn]:
        partition = codec.digest((self.partition_key or "").encode())
        order = f"{self.rank.value}#{sortable(self.at)}#{partition}"
        return Key(Turn, f"queue#{self.dag_id}", f"turn#{order}")


@dataclass(frozen=True, kw_only=True)
class Queue(Record):
    """Its size follows from the condition, however many events wait."""

    KIND = "queue"

    dag_id: str
    partition_key: str | None = None
    # When the partition begins, if its key is a time.
    date: datetime | None = None
    tallies: dict[int, Tally] = field(default_factory=dict)
    # It may hold an event that no run has taken.
    pending: bool = False
    arrived_at: datetime
    turn: Turn | None = None
    # A rollup's last run. What arrives meanwhile waits for its end.
    run_id: str | None = None

    @staticmethod
    def at(dag_id: str, partition_key: str | None = None) -> Key[Queue]:
        return Key(Queue, f"queue#{dag_id}", f"queue#{partition_key or ''}")

    @staticmethod
    def of_dag(dag_id: str) -> Key[Queue]:
        """The one with no key comes first."""
        return Queue.at(dag_id)

    @property
    def key(self) -> Key[Queue]:
        return self.at(self.dag_id, self.partition_key)

    @property
    def listings(self) -> dict[Index, Listing]:
        if self.pending or not self.rolls_up:
            return {}
        finished = shard("rolled_up", f"{self.dag_id}#{self.partition_key}")
        return {Index.OVERDUE: Listing(finished, sortable(self.arrived_at))}

    @property
    def needed(self) -> dict[int, int]:
        return {name: tally.needed for name, tally in self.tallies.items() if tally.window}

    @property
    def rolls_up(self) -> bool:
        return bool(self.needed)
