"""The outbox: work that must follow a commit is written in that commit, as a job."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from tidegate.model.orders import CallOrder
from tidegate.model.record import Index, Key, Listing, Record, shard, sortable
from tidegate.model.runs import RunState
from tidegate.model.topics import Topic

# How long the stream or a wake-up has to finish a job before the sweep takes it over.
_HEAD_START = timedelta(seconds=30)


@dataclass(frozen=True, kw_only=True)
class Deliver:
    """Hand an event to each of its consumers."""

    kind: Literal["deliver"] = "deliver"
    event_id: int
    # So that all that the work needs is read in one request.
    asset_id: int
    # Only to this one.
    dag_id: str | None = None


@dataclass(frozen=True, kw_only=True)
class Reroute:
    """Deliver again the events that a deploy has put out of their queue."""

    kind: Literal["reroute"] = "reroute"
    dag_id: str
    event_ids: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Withdraw:
    """Drop what is pending of a retracted event."""

    kind: Literal["withdraw"] = "withdraw"
    event_id: int


@dataclass(frozen=True, kw_only=True)
class MarkConsumed:
    """Mark the deliveries that a partition's run took. Only the first release wrote this job."""

    kind: Literal["mark_consumed"] = "mark_consumed"
    dag_id: str
    run_id: str


@dataclass(frozen=True, kw_only=True)
class CheckFreshness:
    kind: Literal["check_freshness"] = "check_freshness"
    asset_id: int


@dataclass(frozen=True, kw_only=True)
class Poll:
    kind: Literal["poll"] = "poll"
    asset_id: int
    watcher: str
    turn: int


@dataclass(frozen=True, kw_only=True)
class Announce:
    """Tell other systems, on EventBridge."""

    kind: Literal["announce"] = "announce"
    detail_type: str
    detail: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Publish:
    """Record the events of a task that has more of them than a transaction holds."""

    kind: Literal["publish"] = "publish"
    blob: str


@dataclass(frozen=True, kw_only=True)
class Evaluate:
    """Start whatever runs a DAG should have by now."""

    kind: Literal["evaluate"] = "evaluate"
    dag_id: str
    partition_key: str | None = None


@dataclass(frozen=True, kw_only=True)
class Review:
    """Judge all of a DAG's queues afresh, after a change that their tallies do not show."""

    kind: Literal["review"] = "review"
    dag_id: str
    # The last partition that an earlier job reached.
    after: str | None = None


@dataclass(frozen=True, kw_only=True)
class Resume:
    """Let the runs of a DAG that was paused go on."""

    kind: Literal["resume"] = "resume"
    dag_id: str


@dataclass(frozen=True, kw_only=True)
class StartStrand:
    """Start an execution for a function that may not do so itself."""

    kind: Literal["start_strand"] = "start_strand"
    dag_id: str
    run_id: str
    strand: int


@dataclass(frozen=True, kw_only=True)
class CloseRun:
    """Give an ended run's place to the next, and let its executions finish."""

    kind: Literal["close_run"] = "close_run"
    dag_id: str
    run_id: str
    generation: int
    state: RunState


@dataclass(frozen=True, kw_only=True)
class TimeOutRun:
    kind: Literal["time_out_run"] = "time_out_run"
    dag_id: str
    run_id: str
    generation: int


@dataclass(frozen=True, kw_only=True)
class CheckDeadlines:
    kind: Literal["check_deadlines"] = "check_deadlines"
    dag_id: str
    run_id: str
    # When each of them falls, once an earlier check has worked that out.
    dues: tuple[datetime | None, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ReportFailure:
    kind: Literal["report_failure"] = "report_failure"
    dag_id: str
    run_id: str


@dataclass(frozen=True, kw_only=True)
class InterruptStrands:
    """End the waits of a run's tasks that have been cleared or marked."""

    kind: Literal["interrupt_strands"] = "interrupt_strands"
    dag_id: str
    run_id: str


@dataclass(frozen=True, kw_only=True)
class StopContainer:
    kind: Literal["stop_container"] = "stop_container"
    container: str


@dataclass(frozen=True, kw_only=True)
class OfferSlots:
    kind: Literal["offer_slots"] = "offer_slots"
    pool: str


@dataclass(frozen=True, kw_only=True)
class Notify:
    kind: Literal["notify"] = "notify"
    topics: tuple[Topic, ...]
    # The S3 key that was written, for subscribers with a glob.
    key: str | None = None


@dataclass(frozen=True, kw_only=True)
class WorkerCall:
    """Have a worker run user code that is no task."""

    kind: Literal["errand"] = "errand"
    order: CallOrder


@dataclass(frozen=True, kw_only=True)
class ReleaseBackfill:
    """Let the consumers of a `once` backfill take its events."""

    kind: Literal["release_backfill"] = "release_backfill"
    backfill_id: int


@dataclass(frozen=True, kw_only=True)
class ApplyRelease:
    """Bring in line the DAGs and assets that differ between two manifests."""

    kind: Literal["apply_release"] = "apply_release"
    manifest: str
    previous: str | None
    # The stack has run only the first release, which stored its queues in another way.
    carry_over: bool = False


@dataclass(frozen=True, kw_only=True)
class RouseWaits:
    """Wake the tasks that wait for something that the stack may no longer hear of."""

    kind: Literal["rouse_waits"] = "rouse_waits"


@dataclass(frozen=True, kw_only=True)
class DropRule:
    """Remove a kept rule, unless a later deploy has kept it anew."""

    kind: Literal["drop_rule"] = "drop_rule"
    pattern_id: str
    since: datetime


@dataclass(frozen=True, kw_only=True)
class Alert:
    kind: Literal["alert"] = "alert"
    subject: str
    message: str
    # Where the console shows what it is about, as `model.links` names it.
    page: str | None = None


Work = (
    Deliver
    | Reroute
    | Withdraw
    | MarkConsumed
    | CheckFreshness
    | Poll
    | Announce
    | Publish
    | Evaluate
    | Review
    | Resume
    | StartStrand
    | CloseRun
    | TimeOutRun
    | CheckDeadlines
    | ReportFailure
    | InterruptStrands
    | StopContainer
    | OfferSlots
    | Notify
    | WorkerCall
    | ReleaseBackfill
    | ApplyRelease
    | RouseWaits
    | DropRule
    | Alert
)


@dataclass(frozen=True, kw_only=True)
class Job(Record):
    """Deleted once its work is done. A job that is due in the future is a timer."""

    KIND = "job"

    id: str
    work: Work
    due_at: datetime
    # False where someone is at the work already, and the job is there in case they crash.
    streamed: bool = True
    failures: int = 0
    # For a `WorkerCall`: the pool of workers in which it has a slot, or a place in line.
    pool: str | None = None

    @staticmethod
    def at(job_id: str) -> Key[Job]:
        return Key(Job, f"job#{job_id}", "job")

    @property
    def key(self) -> Key[Job]:
        return self.at(self.id)

    @property
    def listings(self) -> dict[Index, Listing]:
        return {Index.OVERDUE: Listing(shard("jobs", self.id), sortable(self.due_at + _HEAD_START))}
