"""Triggers that fire at a time."""

from datetime import datetime, timedelta
from typing import Any

from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.trigger import TaskSuccessEvent, TriggerEvent
from tidegate.sdk.waits.wait import Wait, moment_of
from tidegate.triggers.native import NativeTrigger


def time_wait(moment: datetime) -> Wait | None:
    return Wait(f"the time {moment.isoformat()}", moment) if wait_context().now() < moment else None


class DateTimeTrigger(NativeTrigger):
    def __init__(self, moment: datetime | str, *, end_from_trigger: bool = False) -> None:
        self.moment = moment_of("moment", moment)
        self.end_from_trigger = end_from_trigger

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.DateTimeTrigger", self._serialized("moment", "end_from_trigger")[1]

    def look(self) -> TriggerEvent | Wait:
        event = TaskSuccessEvent() if self.end_from_trigger else TriggerEvent(self.moment)
        return time_wait(self.moment) or event


class TimeDeltaTrigger(DateTimeTrigger):
    """It counts from when it is made, and is stored as the `DateTimeTrigger` of that moment."""

    def __init__(self, delta: timedelta, *, end_from_trigger: bool = False) -> None:
        super().__init__(wait_context().now() + delta, end_from_trigger=end_from_trigger)
