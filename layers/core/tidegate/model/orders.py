"""What a worker is told to do, and what it answers."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, Self

from tidegate.model import codec
from tidegate.model.manifest import AssetRef
from tidegate.model.partitions import Route
from tidegate.model.prompts import Prompt
from tidegate.model.ticks import TickAnswer, TickQuestion, TimeSchedule
from tidegate.model.topics import Topic

UNMAPPED = -1

Exhausted = Literal["time", "memory"]


@dataclass(frozen=True, kw_only=True)
class XCom:
    """A value that a task passes on: JSON text, here or in the bucket."""

    text: str | None = None
    key: str | None = None
    # For a list, tuple or dict, so that a task can be mapped over it without reading it.
    length: int | None = None


@dataclass(frozen=True, kw_only=True)
class WorkOrder:
    """One attempt at one task instance. The worker reads everything else from the table."""

    kind: Literal["task"] = "task"
    dag_id: str
    run_id: str
    task_id: str
    map_index: int = UNMAPPED
    try_number: int
    # The number of the last try that this task may make.
    max_tries: int
    # The digest of the DAG code, and the file in it that defines this DAG.
    code: str
    file: str
    # For a try that has waited: how often, and the `WaitRequest.memory` of its last wait.
    deferrals: int = 0
    memory: XCom | None = None
    # If it exhausts its worker it is repeated on a larger one, and so has not failed.
    movable: bool = False

    @property
    def folder(self) -> str:
        """Where this attempt's objects lie, under `logs/`, `xcoms/` and `outcomes/`."""
        return f"{self.dag_id}/{self.run_id}/{self.task_id}/{self.map_index}/{self.try_number}"

    @property
    def name(self) -> str:
        """No other order has it: each look of a try that waits is an order too."""
        return f"{self.folder}/{self.deferrals}"


@dataclass(frozen=True, kw_only=True)
class OutletEvent:
    """An event on one of the task's outlets, or on any asset through an alias that is one."""

    asset_id: int
    extra: dict[str, Any] = field(default_factory=dict)
    # In place of the run's.
    partition_key: str | None = None
    dedup_key: str | None = None
    aliases: tuple[str, ...] = ()
    # With `aliases`: the asset, which no DAG file need name.
    asset: AssetRef | None = None


@dataclass(frozen=True, kw_only=True)
class RunToTrigger:
    """A run of another DAG, which is created together with the outcome that asks for it."""

    dag_id: str
    run_id: str
    logical_date: datetime | None = None
    run_after: datetime | None = None
    conf: dict[str, Any] = field(default_factory=dict)
    note: str | None = None
    # What becomes of the task, or of the old run, if that id or date has a run already.
    if_exists: Literal["fail", "skip", "reset"] = "fail"
    fail_if_paused: bool = False
    # The logical date is only the present moment. If a run has it, one just before it will do.
    any_date: bool = False


@dataclass(frozen=True, kw_only=True)
class AwaitedRun:
    """Another DAG's run, by id or by logical date. It need not exist yet."""

    dag_id: str
    run_id: str | None = None
    logical_date: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class WaitRequest:
    """Order this same try again at `until`, or as soon as a topic or run has news.

    News is only a reason to look. The worker judges what it finds, and whether time is up.
    """

    until: datetime
    topics: tuple[Topic, ...] = ()
    runs: tuple[AwaitedRun, ...] = ()
    waiting_for: str
    # Shown as `up_for_reschedule`, not as `deferred`.
    rescheduled: bool = False
    # When it times out. None if it never does.
    gives_up_at: datetime | None = None
    # It may have a job elsewhere, which must be stopped if the wait is cut short.
    killable: bool = False
    # What the next invocation needs to go on. If large, at `xcom_key(order, MEMORY_NAME)`.
    memory: XCom | None = None
    # A question for a person. The runner keeps it, and orders the try again once it is settled.
    prompt: Prompt | None = None


MEMORY_NAME = "@memory"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Untrusted: user code can write anything here. The runner checks it."""

    # The `name` of its order. A worker from before an upgrade gives none.
    answers: str | None = None
    state: Literal["success", "skipped", "failed", "deferred"]
    deferral: WaitRequest | None = None
    # One line for people. The traceback is in the log.
    error: str | None = None
    # False where another try cannot help.
    retry: bool = True
    # In place of the task's own delay, from a retry policy.
    retry_delay: timedelta | None = None
    # What the worker, and not the task's own limit, ran out of.
    exhausted: Exhausted | None = None
    # The try's process ended first, so that it called no callback. The worker says this for it.
    died: bool = False
    xcoms: dict[str, XCom] = field(default_factory=dict)
    # On success, each declared outlet that is not listed here gets an event too.
    events: tuple[OutletEvent, ...] = ()
    # Tasks downstream that a branch or short circuit leaves out. It counts only on success.
    skip: tuple[str, ...] = ()
    # What the task's `map_index_template` gave.
    rendered_map_index: str | None = None
    # It counts on success, and on a deferral.
    trigger: RunToTrigger | None = None

    def moves(self, order: WorkOrder) -> bool:
        """Whether the try is repeated on the `long_tasks` profile, instead of having failed."""
        return order.movable and self.state == "failed" and self.exhausted is not None


@dataclass(frozen=True, kw_only=True)
class CallbackOrder:
    """Call what a DAG, or a task whose worker could not, has for this state."""

    kind: Literal["callback"] = "callback"
    dag_id: str
    run_id: str
    code: str
    file: str
    # "killed" is for the `on_kill` of a try that was waiting.
    state: Literal["success", "failed", "up_for_retry", "killed"]
    reason: str
    # The try that the callback is about, or None for the DAG's own callback.
    attempt: WorkOrder | None = None
    profile: str = "default"

    @classmethod
    def after(
        cls, attempt: WorkOrder, state: Literal["failed", "up_for_retry", "killed"], reason: str
    ) -> Self:
        return cls(
            dag_id=attempt.dag_id,
            run_id=attempt.run_id,
            code=attempt.code,
            file=attempt.file,
            state=state,
            reason=reason,
            attempt=attempt,
        )


@dataclass(frozen=True, kw_only=True)
class DeadlineOrder:
    """Call the callback of a deadline that the run has missed."""

    kind: Literal["deadline"] = "deadline"
    dag_id: str
    run_id: str
    code: str
    file: str
    # Its place among the DAG's deadlines.
    number: int
    due_at: datetime


@dataclass(frozen=True, kw_only=True)
class TimetableOrder:
    """A question for a DAG's custom timetable."""

    kind: Literal["timetable"] = "timetable"
    dag_id: str
    code: str
    file: str
    schedule: TimeSchedule
    question: TickQuestion


@dataclass(frozen=True, kw_only=True)
class TimetableReply:
    answer: TickAnswer = field(default_factory=TickAnswer)
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class MapperOrder:
    """Where does this key lead, under the custom mapper that the DAG has for this asset?"""

    kind: Literal["mapper"] = "mapper"
    dag_id: str
    code: str
    file: str
    asset_id: int
    partition_key: str


@dataclass(frozen=True, kw_only=True)
class MapperReply:
    routes: tuple[Route, ...] = ()
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class CheckOrder:
    """Run the `checks` that the file gives the event's asset."""

    kind: Literal["check"] = "check"
    event_id: int
    code: str
    file: str


@dataclass(frozen=True, kw_only=True)
class CheckReply:
    # Why the event is not to be delivered, or None if every check passed. It must be given.
    failure: str | None


@dataclass(frozen=True, kw_only=True)
class PollOrder:
    """Run a watcher's trigger for one short slice."""

    kind: Literal["poll"] = "poll"
    asset: AssetRef
    watcher: str
    code: str
    file: str


@dataclass(frozen=True, kw_only=True)
class PollReply:
    # What the trigger yielded. In all, it must fit `limits.INLINE_OUTCOME_BYTES`.
    payloads: tuple[Any, ...] = ()
    error: str | None = None


CallOrder = CallbackOrder | DeadlineOrder | CheckOrder | PollOrder


def outcome_key(order: WorkOrder, digest: str) -> str:
    """A worker puts a large outcome here, and returns `{"stored": digest}` in its place."""
    return f"outcomes/{order.folder}/{digest}.json"


def xcom_key(order: WorkOrder, name: str) -> str:
    return f"xcoms/{order.folder}/{codec.digest(name.encode())}.json"


def log_folder(order: WorkOrder) -> str:
    """A try's log is the objects in this folder, in the order of their names."""
    return f"logs/{order.folder}/"


def callback_log_folder(dag_id: str, run_id: str) -> str:
    """No task can have this name."""
    return f"logs/{dag_id}/{run_id}/@callbacks/"


def check_log_folder(event_id: int) -> str:
    return f"logs/@checks/{event_id}/"
