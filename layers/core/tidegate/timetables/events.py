"""A timetable that is a list of moments."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Self

import pendulum
from pendulum import DateTime

from tidegate.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from tidegate.timetables.periodic import TriggerTimetable
from tidegate.timetables.series import ListedSeries, Series
from tidegate.zones import INSTANT, as_pendulum, utc


class EventsTimetable(TriggerTimetable):
    """A run at each of the given moments, which are sorted whatever `presorted` says.

    With `restrict_to_events`, a manual run gets the interval of the latest event before it.
    """

    def __init__(
        self,
        event_dates: Iterable[datetime],
        restrict_to_events: bool = False,
        presorted: bool = False,
        description: str | None = None,
    ) -> None:
        self._series = ListedSeries(sorted({utc(moment) for moment in event_dates}))
        self.restrict_to_events = restrict_to_events
        self.description = description or f"{len(self._series.ascending)} events"

    @property
    def event_dates(self) -> list[DateTime]:
        return [as_pendulum(moment) for moment in self._series.ascending]

    @property
    def summary(self) -> str:
        return self.description

    def series(self, anchor: datetime) -> Series:
        return self._series

    def infer_manual_data_interval(self, *, run_after: DateTime) -> DataInterval:
        moment = utc(run_after)
        if self.restrict_to_events and self._series.ascending:
            moment = next(self._series.before(moment + INSTANT), self._series.ascending[0])
        return DataInterval.exact(as_pendulum(moment))

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        passed = []
        if last_automated_data_interval:
            passed.append(utc(last_automated_data_interval.end))
        if restriction.earliest:
            passed.append(utc(restriction.earliest) - INSTANT)
        if not restriction.catchup:
            passed.append(utc(pendulum.now()) - INSTANT)
        events = self._series.after(max(passed)) if passed else iter(self._series.ascending)
        event = next(events, None)
        if event is None or (restriction.latest and event > restriction.latest):
            return None
        return DagRunInfo.exact(as_pendulum(event))

    def serialize(self) -> dict[str, Any]:
        return {
            "event_dates": [moment.isoformat() for moment in self._series.ascending],
            "restrict_to_events": self.restrict_to_events,
            "description": self.description,
        }

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        moments = map(datetime.fromisoformat, data["event_dates"])
        return cls(moments, data["restrict_to_events"], description=data["description"])
