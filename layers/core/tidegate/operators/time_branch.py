"""Branches on the time of day, the date or the day of the week."""

import os
from collections.abc import Iterable
from datetime import datetime, time, timedelta, tzinfo
from enum import IntEnum, auto
from typing import Any

from tidegate.errors import Invalid
from tidegate.operators.latest_only import TIMEZONE_VARIABLE
from tidegate.sdk.context import Context
from tidegate.sdk.graph.branching import BaseBranchOperator, Branches
from tidegate.sdk.graph.dag import DAG


class WeekDay(IntEnum):
    MONDAY = auto()
    TUESDAY = auto()
    WEDNESDAY = auto()
    THURSDAY = auto()
    FRIDAY = auto()
    SATURDAY = auto()
    SUNDAY = auto()


class _TimeBranch(BaseBranchOperator):
    def __init__(
        self,
        *,
        follow_task_ids_if_true: Branches,
        follow_task_ids_if_false: Branches,
        use_task_logical_date: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.follow_task_ids_if_true = follow_task_ids_if_true
        self.follow_task_ids_if_false = follow_task_ids_if_false
        self.use_task_logical_date = use_task_logical_date

    def choose_branch(self, context: Context) -> Branches:
        run, zone = context["dag_run"], zone_of(context["dag"])
        if self.use_task_logical_date:
            moment = run.logical_date or run.run_after
        else:
            moment = context["ti"].start_date.astimezone(zone)
        holds = self._holds_at(moment, zone)
        return self.follow_task_ids_if_true if holds else self.follow_task_ids_if_false

    def _holds_at(self, moment: datetime, zone: tzinfo) -> bool:
        raise NotImplementedError


class BranchDateTimeOperator(_TimeBranch):
    """True between the bounds, which count too. Bounds with no zone are in the DAG's."""

    def __init__(
        self,
        *,
        target_lower: datetime | time | None,
        target_upper: datetime | time | None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if target_lower is None and target_upper is None:
            raise Invalid("BranchDateTimeOperator needs target_lower, target_upper or both.")
        self.target_lower = target_lower
        self.target_upper = target_upper

    def _holds_at(self, moment: datetime, zone: tzinfo) -> bool:
        def dated(bound: datetime | time | None) -> datetime | None:
            if isinstance(bound, time):
                day = moment.astimezone(bound.tzinfo or zone).date()
                bound = datetime.combine(day, bound)
            return bound and bound.replace(tzinfo=bound.tzinfo or zone)

        lower, upper = dated(self.target_lower), dated(self.target_upper)
        if lower and upper and upper < lower and isinstance(self.target_upper, time):
            upper += timedelta(days=1)
        return (lower or moment) <= moment <= (upper or moment)


class BranchDayOfWeekOperator(_TimeBranch):
    def __init__(self, *, week_day: str | WeekDay | Iterable[str | WeekDay], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.week_day = week_day
        self._days = week_days(week_day)

    def _holds_at(self, moment: datetime, zone: tzinfo) -> bool:
        return moment.isoweekday() in self._days


def zone_of(dag: DAG) -> tzinfo:
    from tidegate.zones import zone

    return getattr(dag.start_date, "tzinfo", None) or zone(os.environ.get(TIMEZONE_VARIABLE, "UTC"))


def week_days(given: str | WeekDay | Iterable[str | WeekDay]) -> set[WeekDay]:
    return set(map(_week_day, [given] if isinstance(given, str | int) else given))


def _week_day(day: object) -> WeekDay:
    name = day.name if isinstance(day, WeekDay) else str(day).strip().upper()
    if name not in WeekDay.__members__:
        raise Invalid(f"week_day takes names such as 'Monday', not {day!r}.")
    return WeekDay[name]
