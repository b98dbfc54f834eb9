"""A DAG's time schedule, and how far the scheduler has got with it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Semantics = Literal["tidegate", "airflow3", "airflow2"]

CUSTOM = "custom"


@dataclass(frozen=True, kw_only=True)
class TimeSchedule:
    # The stored name of a built-in timetable, or "custom" for one that only a worker can evaluate.
    timetable: str
    arguments: dict[str, Any] = field(default_factory=dict)
    summary: str
    timezone: str = "UTC"
    start_date: datetime | None = None
    end_date: datetime | None = None
    catchup: bool = False
    # A catchup leaves out what lies before this.
    catchup_from: datetime | None = None
    semantics: Semantics = "tidegate"
    # Each run's interval reaches back to the tick before; its logical date stays the tick.
    widened: bool = False
    # False for a schedule with no slots to backfill, such as `@once`.
    periodic: bool = True


@dataclass(frozen=True, kw_only=True)
class Tick:
    """One run that a timetable asks for."""

    run_after: datetime
    logical_date: datetime
    interval_start: datetime
    interval_end: datetime
    # A partitioned timetable's run has this, and `logical_date` as its partition's date.
    partition_key: str | None = None


@dataclass(frozen=True, kw_only=True)
class Watermark:
    """Due runs follow from this and the time alone, so a wake-up carries no information."""

    # The newest tick that has been dealt with.
    last: Tick | None = None
    # When the DAG was first deployed, last unpaused, or given this schedule.
    active_since: datetime


@dataclass(frozen=True, kw_only=True)
class Due:
    """Which runs should exist now? Oldest first, with the two moments that follow them."""

    kind: Literal["due"] = "due"
    watermark: Watermark
    now: datetime
    limit: int
    # A tick came due while the DAG had no room, or waited for assets.
    held: bool = False
    # A run is active. `@continuous` then has no tick and none upcoming: ask again when it ends.
    busy: bool = False


@dataclass(frozen=True, kw_only=True)
class CountDue:
    """How many runs are due? Counting stops at `cap + 1`."""

    kind: Literal["count_due"] = "count_due"
    watermark: Watermark
    now: datetime
    cap: int


@dataclass(frozen=True, kw_only=True)
class Coming:
    """Which ticks lie after now?"""

    kind: Literal["coming"] = "coming"
    watermark: Watermark
    now: datetime
    limit: int


@dataclass(frozen=True, kw_only=True)
class Between:
    """Which slots of a backfill follow the slot `after`, in the backfill's direction?"""

    kind: Literal["between"] = "between"
    start: datetime
    end: datetime
    now: datetime
    # A moment that the ticks of a fixed step pass through. Without one, they begin at `start`.
    anchor: datetime | None = None
    backwards: bool = False
    after: Tick | None = None
    limit: int


@dataclass(frozen=True, kw_only=True)
class CountBetween:
    """How many slots has a backfill? Counting stops at `cap + 1`."""

    kind: Literal["count_between"] = "count_between"
    start: datetime
    end: datetime
    now: datetime
    anchor: datetime | None = None
    cap: int


@dataclass(frozen=True, kw_only=True)
class Manual:
    """Which interval does a manual run with this logical date get?"""

    kind: Literal["manual"] = "manual"
    logical_date: datetime


@dataclass(frozen=True, kw_only=True)
class LastComplete:
    """Which is the latest tick at or before now? There may be none within the DAG's dates."""

    kind: Literal["last_complete"] = "last_complete"
    now: datetime


TickQuestion = Due | CountDue | Coming | Between | CountBetween | Manual | LastComplete


@dataclass(frozen=True, kw_only=True)
class TickAnswer:
    ticks: tuple[Tick, ...] = ()
    # For `Due`: when the two ticks after `ticks` are due. The first is past if `limit` cut it off.
    upcoming: tuple[datetime, ...] = ()
    count: int = 0
