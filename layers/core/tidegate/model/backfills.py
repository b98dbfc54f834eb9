"""Backfills."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from tidegate.model.record import Index, Key, Listing, Record, shard, sortable
from tidegate.model.ticks import Tick

# Which runs that already exist at a slot's date are run again.
Reprocess = Literal["none", "failed", "completed"]
# How often the consumers of the DAG's assets run: for each event, once at the end, or not at all.
Downstream = Literal["each", "once", "none"]


@dataclass(frozen=True, kw_only=True)
class BackfillRequest:
    dag_id: str
    from_date: datetime
    to_date: datetime
    run_backwards: bool = False
    dag_run_conf: dict[str, Any] = field(default_factory=dict)
    reprocess_behavior: Reprocess = "none"
    max_active_runs: int = 10
    # False to run a run that is redone on the code that it had.
    run_on_latest_version: bool = True
    downstream: Downstream = "each"
    triggered_by: str | None = None


@dataclass(frozen=True, kw_only=True)
class Backfill(Record):
    """A range and a cursor. Runs are made as room frees up, so its size does not matter."""

    KIND = "backfill"

    id: int
    request: BackfillRequest
    created_at: datetime
    updated_at: datetime
    # Set when its last run ends, or when it is cancelled.
    completed_at: datetime | None = None
    is_paused: bool = False
    cancelled: bool = False
    # The last slot that has been dealt with, and whether there is none after it.
    cursor: Tick | None = None
    exhausted: bool = False
    slots: int
    # The manifest whose timetable it was accepted under, and keeps to its end.
    manifest: str | None = None
    # What put its slots in step with the DAG's own ticks, where those are a fixed step apart.
    anchor: datetime | None = None
    # Why it was cancelled, if no person did that.
    reason: str | None = None
    # Who last paused, resumed or cancelled it.
    changed_by: str | None = None
    started: int = 0
    passed_over: int = 0
    succeeded: int = 0
    failed: int = 0
    # Under `once`: the DAGs for which the first release held events. `HeldFor` names the others.
    consumers: tuple[str, ...] = ()
    # Under `once`: every one of its events has been queued, so its consumers may take them.
    released: bool = False

    @staticmethod
    def at(backfill_id: int) -> Key[Backfill]:
        return Key(Backfill, f"backfill#{backfill_id}", "backfill")

    @staticmethod
    def listing_of(dag_id: str) -> str:
        return f"backfills#dag#{dag_id}"

    @property
    def key(self) -> Key[Backfill]:
        return self.at(self.id)

    @property
    def listings(self) -> dict[Index, Listing]:
        return {
            Index.BY_OWNER: Listing(self.listing_of(self.request.dag_id), sortable(self.id)),
            Index.BY_KIND: Listing(shard("backfills", self.id), sortable(self.id)),
        }

    @property
    def running(self) -> int:
        return self.started - self.succeeded - self.failed


@dataclass(frozen=True, kw_only=True)
class BackfillOrigin:
    """Marks the runs and events of a backfill."""

    id: int
    downstream: Downstream


@dataclass(frozen=True, kw_only=True)
class HeldJob(Record):
    """A job that delivers events of a `once` backfill, which is not released before it is done."""

    KIND = "held_job"

    backfill_id: int
    job_id: str

    @staticmethod
    def at(backfill_id: int, job_id: str = "") -> Key[HeldJob]:
        return Key(HeldJob, f"backfill#{backfill_id}", f"job#{job_id}")

    @property
    def key(self) -> Key[HeldJob]:
        return self.at(self.backfill_id, self.job_id)


@dataclass(frozen=True, kw_only=True)
class HeldFor(Record):
    """A consumer has events that wait for the end of a `once` backfill."""

    KIND = "held_for"

    backfill_id: int
    dag_id: str

    @staticmethod
    def at(backfill_id: int, dag_id: str = "") -> Key[HeldFor]:
        return Key(HeldFor, f"backfill#{backfill_id}", f"consumer#{dag_id}")

    @property
    def key(self) -> Key[HeldFor]:
        return self.at(self.backfill_id, self.dag_id)
