"""Timetables whose runs cover the time between two ticks, as in Airflow 2."""

from datetime import datetime, timedelta
from typing import Any, Self

from tidegate.timetables.deltas import decode_delta, encode_delta
from tidegate.timetables.periodic import CronTicks, DeltaTicks, IntervalTimetable
from tidegate.zones import EPOCH, INSTANT


class CronDataIntervalTimetable(CronTicks, IntervalTimetable):
    """A run for each interval between consecutive ticks of a cron expression."""

    def serialize(self) -> dict[str, Any]:
        return {"expression": self._expression, "timezone": self.timezone_name}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(data["expression"], data["timezone"])


class DeltaDataIntervalTimetable(DeltaTicks, IntervalTimetable):
    """A run for each interval of a fixed length."""

    def latest_complete_start(self, now: datetime, start_date: datetime | None) -> datetime:
        # Even steps are counted from the epoch, months and years from the start date.
        origin = EPOCH if isinstance(self._delta, timedelta) else start_date or EPOCH
        past = self.series(origin).before(now + INSTANT)
        end = next(past, origin)
        return next(past, end)

    def serialize(self) -> dict[str, Any]:
        return {"delta": encode_delta(self._delta)}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls(decode_delta(data["delta"]))
