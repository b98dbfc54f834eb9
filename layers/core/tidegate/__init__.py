"""Airflow 3's data-aware scheduling, serverless on AWS.

The names that DAG files use are exported here. Each is imported on first use, so that the control
plane, which needs none of them, does not pay for them.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tidegate.packages.private import REQUIREMENTS_VARIABLE, keep_libraries_private

if TYPE_CHECKING:
    from tidegate.decorators.asset import asset as asset
    from tidegate.decorators.task import setup as setup
    from tidegate.decorators.task import task as task
    from tidegate.decorators.task import teardown as teardown
    from tidegate.partitions import AllowedKeyMapper as AllowedKeyMapper
    from tidegate.partitions import ChainMapper as ChainMapper
    from tidegate.partitions import DayWindow as DayWindow
    from tidegate.partitions import FanOutMapper as FanOutMapper
    from tidegate.partitions import FixedKeyMapper as FixedKeyMapper
    from tidegate.partitions import HourWindow as HourWindow
    from tidegate.partitions import IdentityMapper as IdentityMapper
    from tidegate.partitions import MinimumCount as MinimumCount
    from tidegate.partitions import MonthWindow as MonthWindow
    from tidegate.partitions import PartitionMapper as PartitionMapper
    from tidegate.partitions import ProductMapper as ProductMapper
    from tidegate.partitions import QuarterWindow as QuarterWindow
    from tidegate.partitions import RollupMapper as RollupMapper
    from tidegate.partitions import SegmentWindow as SegmentWindow
    from tidegate.partitions import StartOfDayMapper as StartOfDayMapper
    from tidegate.partitions import StartOfHourMapper as StartOfHourMapper
    from tidegate.partitions import StartOfMonthMapper as StartOfMonthMapper
    from tidegate.partitions import StartOfQuarterMapper as StartOfQuarterMapper
    from tidegate.partitions import StartOfWeekMapper as StartOfWeekMapper
    from tidegate.partitions import StartOfYearMapper as StartOfYearMapper
    from tidegate.partitions import WaitForAll as WaitForAll
    from tidegate.partitions import WaitPolicy as WaitPolicy
    from tidegate.partitions import WeekWindow as WeekWindow
    from tidegate.partitions import Window as Window
    from tidegate.partitions import YearWindow as YearWindow
    from tidegate.sdk.assets.assets import Asset as Asset
    from tidegate.sdk.assets.assets import AssetAlias as AssetAlias
    from tidegate.sdk.assets.assets import AssetAll as AssetAll
    from tidegate.sdk.assets.assets import AssetAny as AssetAny
    from tidegate.sdk.assets.assets import Dataset as Dataset
    from tidegate.sdk.assets.metadata import Metadata as Metadata
    from tidegate.sdk.assets.watchers import AssetWatcher as AssetWatcher
    from tidegate.sdk.buckets import bucket as bucket
    from tidegate.sdk.context import Context as Context
    from tidegate.sdk.context import get_current_context as get_current_context
    from tidegate.sdk.context import get_parsing_context as get_parsing_context
    from tidegate.sdk.graph.branching import BaseBranchOperator as BaseBranchOperator
    from tidegate.sdk.graph.branching import BranchMixIn as BranchMixIn
    from tidegate.sdk.graph.branching import SkipMixin as SkipMixin
    from tidegate.sdk.graph.dag import DAG as DAG
    from tidegate.sdk.graph.dag import dag as dag
    from tidegate.sdk.graph.deadlines import AsyncCallback as AsyncCallback
    from tidegate.sdk.graph.deadlines import DeadlineAlert as DeadlineAlert
    from tidegate.sdk.graph.deadlines import DeadlineReference as DeadlineReference
    from tidegate.sdk.graph.deadlines import SyncCallback as SyncCallback
    from tidegate.sdk.graph.dependencies import EdgeModifier as EdgeModifier
    from tidegate.sdk.graph.dependencies import Label as Label
    from tidegate.sdk.graph.dependencies import chain as chain
    from tidegate.sdk.graph.dependencies import chain_linear as chain_linear
    from tidegate.sdk.graph.dependencies import cross_downstream as cross_downstream
    from tidegate.sdk.graph.groups import TaskGroup as TaskGroup
    from tidegate.sdk.graph.groups import task_group as task_group
    from tidegate.sdk.graph.operator import BaseOperator as BaseOperator
    from tidegate.sdk.graph.retry_policy import ExceptionRetryPolicy as ExceptionRetryPolicy
    from tidegate.sdk.graph.retry_policy import RetryAction as RetryAction
    from tidegate.sdk.graph.retry_policy import RetryDecision as RetryDecision
    from tidegate.sdk.graph.retry_policy import RetryPolicy as RetryPolicy
    from tidegate.sdk.graph.retry_policy import RetryRule as RetryRule
    from tidegate.sdk.graph.xcom_arg import XComArg as XComArg
    from tidegate.sdk.params import Param as Param
    from tidegate.sdk.params import ParamsDict as ParamsDict
    from tidegate.sdk.secrets.connections import BaseHook as BaseHook
    from tidegate.sdk.secrets.connections import Connection as Connection
    from tidegate.sdk.secrets.variables import Variable as Variable
    from tidegate.sdk.states import DagRunState as DagRunState
    from tidegate.sdk.states import TaskInstanceState as TaskInstanceState
    from tidegate.sdk.states import TriggerRule as TriggerRule
    from tidegate.sdk.states import WeightRule as WeightRule
    from tidegate.sdk.templating import macros as macros
    from tidegate.sdk.templating.notifier import BaseNotifier as BaseNotifier
    from tidegate.sdk.templating.templates import literal as literal
    from tidegate.sensors import BaseSensorOperator as BaseSensorOperator
    from tidegate.sensors import PokeReturnValue as PokeReturnValue
    from tidegate.timetables import AssetAndTimeSchedule as AssetAndTimeSchedule
    from tidegate.timetables import AssetOrTimeSchedule as AssetOrTimeSchedule
    from tidegate.timetables import AssetTriggeredTimetable as AssetTriggeredTimetable
    from tidegate.timetables import CalendarTimetable as CalendarTimetable
    from tidegate.timetables import CronDataIntervalTimetable as CronDataIntervalTimetable
    from tidegate.timetables import CronPartitionTimetable as CronPartitionTimetable
    from tidegate.timetables import CronTriggerTimetable as CronTriggerTimetable
    from tidegate.timetables import DeltaDataIntervalTimetable as DeltaDataIntervalTimetable
    from tidegate.timetables import DeltaTriggerTimetable as DeltaTriggerTimetable
    from tidegate.timetables import EventsTimetable as EventsTimetable
    from tidegate.timetables import MultipleCronTriggerTimetable as MultipleCronTriggerTimetable
    from tidegate.timetables import PartitionedAssetTimetable as PartitionedAssetTimetable
    from tidegate.timetables import PartitionedAtRuntime as PartitionedAtRuntime
    from tidegate.triggers import EventBridgeTrigger as EventBridgeTrigger
    from tidegate.triggers import S3ObjectTrigger as S3ObjectTrigger

_EXPORTS = {
    "partitions": (
        "AllowedKeyMapper",
        "ChainMapper",
        "DayWindow",
        "FanOutMapper",
        "FixedKeyMapper",
        "HourWindow",
        "IdentityMapper",
        "MinimumCount",
        "MonthWindow",
        "PartitionMapper",
        "ProductMapper",
        "QuarterWindow",
        "RollupMapper",
        "SegmentWindow",
        "StartOfDayMapper",
        "StartOfHourMapper",
        "StartOfMonthMapper",
        "StartOfQuarterMapper",
        "StartOfWeekMapper",
        "StartOfYearMapper",
        "WaitForAll",
        "WaitPolicy",
        "WeekWindow",
        "Window",
        "YearWindow",
    ),
    "decorators.asset": ("asset",),
    "sdk.assets.assets": ("Asset", "AssetAlias", "AssetAll", "AssetAny", "Dataset"),
    "sdk.graph.branching": ("BaseBranchOperator", "BranchMixIn", "SkipMixin"),
    "sdk.buckets": ("bucket",),
    "sdk.secrets.connections": ("BaseHook", "Connection"),
    "sdk.context": ("Context", "get_current_context", "get_parsing_context"),
    "sdk.graph.dag": ("DAG", "dag"),
    "sdk.graph.deadlines": ("AsyncCallback", "DeadlineAlert", "DeadlineReference", "SyncCallback"),
    "sdk.graph.dependencies": (
        "EdgeModifier",
        "Label",
        "chain",
        "chain_linear",
        "cross_downstream",
    ),
    "sdk.graph.groups": ("TaskGroup", "task_group"),
    "sdk.assets.metadata": ("Metadata",),
    "sdk.templating.notifier": ("BaseNotifier",),
    "sdk.graph.operator": ("BaseOperator",),
    "sdk.params": ("Param", "ParamsDict"),
    "sdk.graph.retry_policy": (
        "ExceptionRetryPolicy",
        "RetryAction",
        "RetryDecision",
        "RetryPolicy",
        "RetryRule",
    ),
    "sdk.states": ("DagRunState", "TaskInstanceState", "TriggerRule", "WeightRule"),
    "decorators.task": ("setup", "task", "teardown"),
    "sdk.templating.templates": ("literal",),
    "sdk.secrets.variables": ("Variable",),
    "sdk.assets.watchers": ("AssetWatcher",),
    "sdk.graph.xcom_arg": ("XComArg",),
    "sensors": ("BaseSensorOperator", "PokeReturnValue"),
    "timetables": (
        "AssetAndTimeSchedule",
        "AssetOrTimeSchedule",
        "AssetTriggeredTimetable",
        "CalendarTimetable",
        "CronDataIntervalTimetable",
        "CronPartitionTimetable",
        "CronTriggerTimetable",
        "DeltaDataIntervalTimetable",
        "DeltaTriggerTimetable",
        "EventsTimetable",
        "MultipleCronTriggerTimetable",
        "PartitionedAssetTimetable",
        "PartitionedAtRuntime",
    ),
    "triggers": ("EventBridgeTrigger", "S3ObjectTrigger"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = list(_HOMES)

# Here, because it must come before any module of ours imports a library.
if _requirements := os.environ.get(REQUIREMENTS_VARIABLE):
    keep_libraries_private(_requirements.split(os.pathsep))


def __getattr__(name: str) -> Any:
    if name == "macros":
        return import_module(f"{__name__}.sdk.templating.macros")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
