"""Pools: slots that tasks of any DAG take turns at. A pool's size is in the manifest."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from tidegate.model.record import Key, Record, sortable

_HIGHEST_PRIORITY = 10**12


@dataclass(frozen=True, kw_only=True)
class Pool(Record):
    KIND = "pool"

    name: str
    # Slots by the name of the strand, or the id of the job, that holds them.
    holders: dict[str, int] = field(default_factory=dict)
    # How many `PoolWaiter`s it has. While there is one, nobody gets a slot out of turn.
    waiting: int = 0

    @staticmethod
    def at(name: str) -> Key[Pool]:
        return Key(Pool, f"pool#{name}", "pool")

    @property
    def key(self) -> Key[Pool]:
        return self.at(self.name)

    @property
    def used(self) -> int:
        return sum(self.holders.values())


@dataclass(frozen=True, kw_only=True)
class PoolWaiter(Record):
    KIND = "pool_waiter"

    pool: str
    slots: int
    # The pool's size when it joined the line.
    size: int
    priority: int
    since: datetime
    # The strand that waits. With no strand, `holder` is the id of a job that calls a worker.
    dag_id: str = ""
    run_id: str = ""
    strand: int | None = None
    holder: str

    @staticmethod
    def of_pool(name: str) -> Key[PoolWaiter]:
        """In the order in which they are served."""
        return Key(PoolWaiter, f"pool#{name}", "waiter#")

    @property
    def key(self) -> Key[PoolWaiter]:
        rank = _HIGHEST_PRIORITY - max(min(self.priority, _HIGHEST_PRIORITY), -_HIGHEST_PRIORITY)
        order = f"{sortable(rank)}#{sortable(self.since)}#{self.holder}"
        return Key(PoolWaiter, f"pool#{self.pool}", f"waiter#{order}")
