"""A DAG's time schedule, and how far the scheduler has got with it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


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


@dataclass(frozen=True, kw_only=True)
class Tick:
    """One run that a timetable asks for."""

    run_after: datetime
    logical_date: datetime
    interval_start: datetime
    interval_end: datetime


@dataclass(frozen=True, kw_only=True)
class Watermark:
    """Due runs follow from this and the time alone, so a wake-up carries no information."""

    # The newest tick that has been dealt with.
    last: Tick | None = None
    # When the DAG was first deployed, last unpaused, or given this schedule.
    active_since: datetime
