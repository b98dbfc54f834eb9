"""The deployed release, and the scheduler's state for each DAG."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime

from tidegate.model.record import Index, Key, Listing, Record, shard
from tidegate.model.runs import RunState
from tidegate.model.ticks import Watermark

# Earlier than anything that happens.
NEVER = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, kw_only=True)
class CurrentRelease(Record):
    """The one pointer that a deploy flips. Its `version` numbers the releases."""

    KIND = "release"

    manifest: str
    registered_at: datetime
    # The manifest's, or else what the account's Lambda concurrency allowed at the time.
    max_workers: int | None = None
    # The stack is being deleted: each execution ends at its next step, and none is replaced.
    closed: bool = False
    # False in what the first release stored, whose queues have yet to be carried over.
    tallied: bool = False

    @staticmethod
    def at() -> Key[CurrentRelease]:
        return Key(CurrentRelease, "release", "release")

    @property
    def key(self) -> Key[CurrentRelease]:
        return self.at()


@dataclass(frozen=True, kw_only=True)
class ActiveRun:
    run_id: str
    generation: int = 0
    # The backfill whose place it has, if it has none of the DAG's own.
    backfill_id: int | None = None


@dataclass(frozen=True, kw_only=True)
class LastRun:
    run_id: str
    state: RunState
    cancelled: bool = False
    end_date: datetime


@dataclass(frozen=True, kw_only=True)
class Pause:
    start: datetime
    end: datetime | None = None
    by: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunRate:
    """The breaker's count of runs that may have caused one another."""

    # Since when the DAG has been running at this rate.
    since: datetime
    window_start: datetime
    count: int = 0
    # Runs for events from just before `since`, which count only if they turn out to open a burst.
    early: int = 0


@dataclass(frozen=True, kw_only=True)
class DagState(Record):
    """Every run starts in a transaction that is conditional on this item."""

    KIND = "dag"

    dag_id: str
    created_at: datetime
    # The newest release that the DAG was brought in line with, and the last manifest it was in.
    release: int
    manifest: str
    # No deployed file defines it any more. Its history stays.
    retired: bool = False
    # The latest few, so that an event is judged by when it happened, not by when it is delivered.
    pauses: tuple[Pause, ...] = ()
    active: tuple[ActiveRun, ...] = ()
    # The run that ended last.
    last_run: LastRun | None = None
    # When it last went from having no room, or from being paused, to being able to start a run.
    unblocked_at: datetime = NEVER
    # A run whose many deliveries are still being marked as consumed, and their partition.
    consuming: str | None = None
    consuming_from: str | None = None
    # The digest of the time schedule that `watermark` belongs to.
    schedule: str | None = None
    watermark: Watermark | None = None
    # The earliest that a start date which moves with each deploy has been.
    first_start: datetime | None = None
    # A tick is due, and is waiting for room or for assets.
    tick_held: bool = False
    # The moments for which a wake-up has been arranged.
    armed: tuple[datetime, ...] = ()
    next_tick: datetime | None = None
    # Why a custom timetable last gave no answer, and when it is asked again.
    timetable_error: str | None = None
    timetable_retry_at: datetime | None = None
    # Its one unfinished backfill.
    backfill_id: int | None = None
    failures_in_a_row: int = 0
    # A task has waited for one of its runs, so its runs announce their tasks' ends.
    observed: bool = False
    rate: RunRate | None = None

    @staticmethod
    def at(dag_id: str) -> Key[DagState]:
        return Key(DagState, f"dag#{dag_id}", "dag")

    @property
    def key(self) -> Key[DagState]:
        return self.at(self.dag_id)

    @property
    def listings(self) -> dict[Index, Listing]:
        return {Index.BY_KIND: Listing(shard("dags", self.dag_id), self.dag_id)}

    @property
    def paused(self) -> bool:
        return bool(self.pauses) and self.pauses[-1].end is None

    def was_paused(self, moment: datetime) -> bool:
        return any(
            pause.start <= moment and (pause.end is None or moment < pause.end)
            for pause in self.pauses
        )
