"""What a worker is told to do, and what it answers."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from tidegate.model import codec
from tidegate.model.ticks import TickAnswer, TickQuestion, TimeSchedule

UNMAPPED = -1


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

    @property
    def folder(self) -> str:
        """Where this attempt's objects lie, under `logs/`, `xcoms/` and `outcomes/`."""
        return f"{self.dag_id}/{self.run_id}/{self.task_id}/{self.map_index}/{self.try_number}"


@dataclass(frozen=True, kw_only=True)
class XCom:
    """A value that a task passes on: JSON text, here or in the bucket."""

    text: str | None = None
    key: str | None = None


@dataclass(frozen=True, kw_only=True)
class OutletEvent:
    """What a task adds to the event of one of its outlets."""

    asset_id: int
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Untrusted: user code can write anything here. It names no task, and the runner checks it."""

    state: Literal["success", "skipped", "failed"]
    # One line for people. The traceback is in the log.
    error: str | None = None
    # False where another try cannot help.
    retry: bool = True
    started_at: datetime | None = None
    xcoms: dict[str, XCom] = field(default_factory=dict)
    # Each declared outlet gets an event on success, whether or not it is listed here.
    events: tuple[OutletEvent, ...] = ()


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


# A worker returns this in place of an outcome that it has put at `outcome_key`.
STORED_OUTCOME = {"stored": True}


def outcome_key(order: WorkOrder) -> str:
    return f"outcomes/{order.folder}.json"


def xcom_key(order: WorkOrder, name: str) -> str:
    return f"xcoms/{order.folder}/{codec.digest(name.encode())}.json"


def log_folder(order: WorkOrder) -> str:
    """A try's log is the objects in this folder, in the order of their names."""
    return f"logs/{order.folder}/"
