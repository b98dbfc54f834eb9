"""Timetables: when a DAG runs, and which interval of data each run covers."""

from tidegate.timetables.assets import (
    AssetAndTimeSchedule,
    AssetOrTimeSchedule,
    AssetTriggeredTimetable,
    DatasetOrTimeSchedule,
)
from tidegate.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable
from tidegate.timetables.events import EventsTimetable
from tidegate.timetables.interval import CronDataIntervalTimetable, DeltaDataIntervalTimetable
from tidegate.timetables.partitioned import (
    CronPartitionTimetable,
    PartitionedAssetTimetable,
    PartitionedAtRuntime,
)
from tidegate.timetables.simple import ContinuousTimetable, NullTimetable, OnceTimetable
from tidegate.timetables.trigger import (
    CalendarTimetable,
    CronTriggerTimetable,
    DeltaTriggerTimetable,
    MultipleCronTriggerTimetable,
)

__all__ = [
    "AssetAndTimeSchedule",
    "AssetOrTimeSchedule",
    "AssetTriggeredTimetable",
    "CalendarTimetable",
    "ContinuousTimetable",
    "CronDataIntervalTimetable",
    "CronPartitionTimetable",
    "CronTriggerTimetable",
    "DagRunInfo",
    "DataInterval",
    "DatasetOrTimeSchedule",
    "DeltaDataIntervalTimetable",
    "DeltaTriggerTimetable",
    "EventsTimetable",
    "MultipleCronTriggerTimetable",
    "NullTimetable",
    "OnceTimetable",
    "PartitionedAssetTimetable",
    "PartitionedAtRuntime",
    "TimeRestriction",
    "Timetable",
]
