"""Sensors for the clock. Each is one Wait state."""

from collections.abc import Iterable, Sequence
from datetime import datetime, time, timedelta
from typing import Any

from tidegate.errors import Invalid
from tidegate.operators.time_branch import WeekDay, week_days, zone_of
from tidegate.sdk.context import Context
from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.wait import Wait, moment_of
from tidegate.sensors.base import DONE, PokeReturnValue, WokenSensor
from tidegate.triggers.temporal import time_wait


class _ClockSensor(WokenSensor):
    """Airflow's arguments for sparing a worker change nothing, since no wait holds one."""

    def __init__(
        self,
        *,
        start_from_trigger: bool = False,
        end_from_trigger: bool = False,
        trigger_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)

    def _target(self, context: Context) -> datetime:
        raise NotImplementedError

    def look(self, context: Context) -> PokeReturnValue | Wait:
        # It is fixed by the first look: one that is reckoned from now would never come.
        target = wait_context().kept.setdefault(
            "target", moment_of("The time", self._target(context))
        )
        return time_wait(target) or DONE


class DateTimeSensor(_ClockSensor):
    template_fields: Sequence[str] = ("target_time",)

    def __init__(self, *, target_time: datetime | str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target_time = target_time

    def _target(self, context: Context) -> datetime:
        return moment_of("target_time", self.target_time)


class TimeSensor(_ClockSensor):
    """That time on the day when the task starts, in the DAG's zone unless it names one."""

    def __init__(self, *, target_time: time, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(target_time, time):
            raise Invalid(f"target_time must be a time, such as time(9, 30), not {target_time!r}.")
        self.target_time = target_time

    def _target(self, context: Context) -> datetime:
        zone = self.target_time.tzinfo or zone_of(context["dag"])
        return datetime.combine(
            wait_context().now().astimezone(zone).date(), self.target_time, zone
        )


class TimeDeltaSensor(_ClockSensor):
    """It counts from the end of the run's data interval, or with none from its `run_after`."""

    def __init__(self, *, delta: timedelta, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if isinstance(delta, int | float | str):
            raise Invalid(f"delta must be a timedelta, not {delta!r}.")
        self.delta = delta

    def _target(self, context: Context) -> datetime:
        run = wait_context().run
        return (run.data_interval_end or run.run_after) + self.delta


class WaitSensor(_ClockSensor):
    """It counts from when the task starts. A number is minutes."""

    def __init__(self, *, time_to_wait: timedelta | int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(time_to_wait, timedelta):
            time_to_wait = timedelta(minutes=time_to_wait)
        self.time_to_wait = time_to_wait

    def _target(self, context: Context) -> datetime:
        return wait_context().now() + self.time_to_wait


class DayOfWeekSensor(WokenSensor):
    """Days are those of UTC, as in Airflow."""

    def __init__(
        self,
        *,
        week_day: str | WeekDay | Iterable[str | WeekDay],
        use_task_logical_date: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.week_day = week_day
        self.use_task_logical_date = use_task_logical_date
        self._days = week_days(week_day)

    def look(self, context: Context) -> PokeReturnValue | Wait:
        run, now = wait_context().run, wait_context().now()
        moment = (run.logical_date or run.run_after) if self.use_task_logical_date else now
        if moment.isoweekday() in self._days:
            return DONE
        days = " or ".join(day.name.title() for day in sorted(self._days))
        if self.use_task_logical_date:
            return Wait(f"its logical date to be a {days}, which it will never be")
        return Wait(days, datetime.combine(now.date() + timedelta(days=1), time(), now.tzinfo))


class DateTimeSensorAsync(DateTimeSensor):
    pass


class TimeSensorAsync(TimeSensor):
    pass


class TimeDeltaSensorAsync(TimeDeltaSensor):
    pass
