"""Runs and their task instances."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from uuid import NAMESPACE_URL, UUID, uuid5

from tidegate.model.actions import Action
from tidegate.model.backfills import BackfillOrigin
from tidegate.model.orders import UNMAPPED, WaitRequest, WorkOrder, XCom
from tidegate.model.record import Index, Key, Listing, Record, shard, sortable

RunState = Literal["queued", "running", "success", "failed"]
RunType = Literal[
    "scheduled",
    "manual",
    "asset_triggered",
    "backfill",
    "operator_triggered",
    "asset_materialization",
]
TaskState = Literal[
    "scheduled",
    "running",
    "up_for_retry",
    "deferred",
    "up_for_reschedule",
    "awaiting_input",
    "success",
    "failed",
    "skipped",
    "upstream_failed",
]


def run_partition(dag_id: str, run_id: str) -> str:
    return f"run#{dag_id}#{run_id}"


@dataclass(frozen=True, kw_only=True)
class Run(Record):
    KIND = "run"

    dag_id: str
    run_id: str
    run_type: RunType
    state: RunState = "queued"
    logical_date: datetime | None = None
    data_interval_start: datetime | None = None
    data_interval_end: datetime | None = None
    partition_key: str | None = None
    partition_date: datetime | None = None
    run_after: datetime
    queued_at: datetime
    start_date: datetime | None = None
    end_date: datetime | None = None
    conf: dict[str, Any] = field(default_factory=dict)
    note: str | None = None
    # The digests of the graph and the code that the run keeps to its end.
    graph: str
    code: str
    # How often the run has been reopened after it ended.
    generation: int = 0
    # Once any task has been cleared, only `Board.is_current` tells whether an instance still holds.
    cleared: bool = False
    # The name of the Step Functions execution that it started in.
    execution: str | None = None
    # It is past the retention, and is being removed.
    expired: bool = False
    # Why it failed, where its tasks do not say.
    error: str | None = None
    # It was cancelled, marked or timed out. It ends once its teardowns have run.
    stopped: Literal["cancelled", "marked_success", "timed_out"] | None = None
    # The places, among its DAG's deadlines, of those whose callback has been ordered.
    missed_deadlines: tuple[int, ...] = ()
    # The least `depth` among its events.
    depth: int = 0
    backfill: BackfillOrigin | None = None
    # `depends_on_past` does not hold it back.
    first_of_backfill: bool = False
    # Who asked for it, if someone did.
    triggered_by: str | None = None
    # The latest few things that people did to it, oldest first.
    actions: tuple[Action, ...] = ()

    @staticmethod
    def at(dag_id: str, run_id: str) -> Key[Run]:
        return Key(Run, run_partition(dag_id, run_id), "run")

    @staticmethod
    def listing_of(dag_id: str) -> str:
        return f"runs#dag#{dag_id}"

    @property
    def key(self) -> Key[Run]:
        return self.at(self.dag_id, self.run_id)

    @property
    def listings(self) -> dict[Index, Listing]:
        order = f"{sortable(self.run_after)}#{self.dag_id}#{self.run_id}"
        listings = {
            Index.BY_OWNER: Listing(self.listing_of(self.dag_id), order),
            Index.BY_KIND: Listing(shard("runs", order), order),
            Index.BY_STATE: Listing(shard(f"runs#{self.state}", order), order),
        }
        if self.end_date:
            listings[Index.OVERDUE] = Listing(shard("ended", order), sortable(self.end_date))
        return listings

    @property
    def claimed_date(self) -> datetime | None:
        """The date that no other run of its DAG may have."""
        timed = self.run_type in ("scheduled", "backfill")
        return self.logical_date or (self.partition_date if timed else None)

    @property
    def cancelled(self) -> bool:
        return self.stopped == "cancelled"

    @property
    def ended(self) -> bool:
        return self.state in ("success", "failed")


@dataclass(frozen=True, kw_only=True)
class RunEvents(Record):
    """The events that an asset-triggered run consumed, oldest first. It never changes."""

    KIND = "run_events"

    dag_id: str
    run_id: str
    event_ids: tuple[int, ...]
    # Events that it sees and did not use up: a `.latest()`, or the rest of a rollup's window.
    seen_ids: tuple[int, ...] = ()

    @staticmethod
    def at(dag_id: str, run_id: str) -> Key[RunEvents]:
        return Key(RunEvents, run_partition(dag_id, run_id), "events")

    @property
    def all_ids(self) -> list[int]:
        return sorted({*self.event_ids, *self.seen_ids})

    @property
    def key(self) -> Key[RunEvents]:
        return self.at(self.dag_id, self.run_id)


@dataclass(frozen=True, kw_only=True)
class DateClaim(Record):
    """Makes a logical date belong to one run of its DAG, whatever that run's type."""

    KIND = "date_claim"

    dag_id: str
    logical_date: datetime
    run_id: str

    @staticmethod
    def of_dag(dag_id: str) -> Key[DateClaim]:
        return Key(DateClaim, f"dates#{dag_id}", "date#")

    @staticmethod
    def at(dag_id: str, logical_date: datetime) -> Key[DateClaim]:
        return Key(DateClaim, f"dates#{dag_id}", f"date#{sortable(logical_date)}")

    @property
    def key(self) -> Key[DateClaim]:
        return self.at(self.dag_id, self.logical_date)


@dataclass(frozen=True, kw_only=True)
class WaitingRun(Record):
    """A queued run's place in the line for one of its DAG's `max_active_runs`."""

    KIND = "waiting_run"

    dag_id: str
    run_id: str
    run_after: datetime

    @staticmethod
    def of_dag(dag_id: str) -> Key[WaitingRun]:
        return Key(WaitingRun, f"queue#{dag_id}", "run#")

    @staticmethod
    def at(dag_id: str, run_after: datetime, run_id: str) -> Key[WaitingRun]:
        return Key(WaitingRun, f"queue#{dag_id}", f"run#{sortable(run_after)}#{run_id}")

    @property
    def key(self) -> Key[WaitingRun]:
        return self.at(self.dag_id, self.run_after, self.run_id)


@dataclass(frozen=True, kw_only=True)
class Progress(Record):
    """Where each task of a run stands. Every step that changes that is conditional on this item."""

    KIND = "progress"

    dag_id: str
    run_id: str
    # A `scheduling.board.Board`, as text.
    board: str = ""
    # The graph that the board is laid out for. A clear can change that along with the run's, and
    # whoever reads the two items in that moment may get one old and one new.
    graph: str | None = None
    # How many strands the run has had, which numbers the next.
    strands: int = 0
    # The strand whose execution is the run's own.
    root: int = 0
    # Something waits for a task of this run, so each task's end is announced.
    observed: bool = False
    # Which instances of a mapped task gave a value when another was mapped over it. It spares each
    # instance of that one from reading them all. See `scheduling.lengths`.
    givers: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def at(dag_id: str, run_id: str) -> Key[Progress]:
        return Key(Progress, run_partition(dag_id, run_id), "progress")

    @property
    def key(self) -> Key[Progress]:
        return self.at(self.dag_id, self.run_id)


@dataclass(frozen=True, kw_only=True)
class PastTry:
    try_number: int
    state: TaskState
    start_date: datetime | None
    end_date: datetime | None
    error: str | None
    deferred_at: datetime | None = None
    resumed_at: datetime | None = None
    action: Action | None = None


@dataclass(frozen=True, kw_only=True)
class TaskInstance(Record):
    """The details of an instance that has been started. One that never ran has no item."""

    KIND = "task_instance"

    dag_id: str
    run_id: str
    task_id: str
    map_index: int = UNMAPPED
    state: TaskState | None = None
    # The only strand whose outcome counts.
    strand: int | None = None
    try_number: int = 0
    # The number of the last try that it may make.
    max_tries: int = 1
    scheduled_at: datetime | None = None
    start_date: datetime | None = None
    end_date: datetime | None = None
    error: str | None = None
    # How many of its last tries in a row were lost through no fault of their own.
    lost_tries: int = 0
    # A try has run out of Lambda's time or memory, so the rest run on the `long_tasks` profile.
    moved: bool = False
    # How often AWS has put it off since it last ran, by what it had to wait for.
    put_off: dict[str, int] = field(default_factory=dict)
    # The try's last wait, and how many it has had. They are kept until the try ends.
    deferral: WaitRequest | None = None
    deferrals: int = 0
    # When the try first began to wait, and when it last went back to work. None while it waits.
    deferred_at: datetime | None = None
    resumed_at: datetime | None = None
    retry_at: datetime | None = None
    xcoms: dict[str, XCom] = field(default_factory=dict)
    # What its `map_index_template` gave.
    rendered_map_index: str | None = None
    # What it chose to skip, which holds again for tasks that are cleared while it is not. A long id
    # is stored as `board.brief` gives it.
    skipped: tuple[str, ...] = ()
    # What it is waiting for, in words.
    waiting_for: str | None = None
    # What cut its try short, or gave it its state in place of one.
    action: Action | None = None
    past_tries: tuple[PastTry, ...] = ()

    @staticmethod
    def of_run(dag_id: str, run_id: str) -> Key[TaskInstance]:
        return Key(TaskInstance, run_partition(dag_id, run_id), "task#")

    @staticmethod
    def of_task(dag_id: str, run_id: str, task_id: str) -> Key[TaskInstance]:
        """All its instances, in the order of their map indexes."""
        return Key(TaskInstance, run_partition(dag_id, run_id), f"task#{task_id}#")

    @staticmethod
    def at(dag_id: str, run_id: str, task_id: str, map_index: int = UNMAPPED) -> Key[TaskInstance]:
        task = TaskInstance.of_task(dag_id, run_id, task_id)
        return Key(TaskInstance, task.partition, f"{task.sort}{map_index + 1:05}")

    @property
    def key(self) -> Key[TaskInstance]:
        return self.at(self.dag_id, self.run_id, self.task_id, self.map_index)

    @property
    def id(self) -> UUID:
        """Airflow gives each instance one."""
        return uuid5(NAMESPACE_URL, f"{self.key.partition}#{self.key.sort}")

    def order(self, code: str, file: str) -> WorkOrder:
        """What names its latest try."""
        return WorkOrder(
            dag_id=self.dag_id,
            run_id=self.run_id,
            task_id=self.task_id,
            map_index=self.map_index,
            try_number=self.try_number,
            max_tries=self.max_tries,
            code=code,
            file=file,
        )
