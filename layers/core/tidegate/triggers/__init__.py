"""What a task can defer to, and what an `AssetWatcher` can listen to."""

from tidegate.sdk.assets.pushed_triggers import S3ObjectTrigger
from tidegate.sdk.waits.trigger import (
    BaseEventTrigger,
    BaseTrigger,
    StartTriggerArgs,
    TaskFailedEvent,
    TaskSkippedEvent,
    TaskSuccessEvent,
    TriggerEvent,
)
from tidegate.triggers.eventbridge import EventBridgeTrigger
from tidegate.triggers.runs import DagStateTrigger
from tidegate.triggers.s3_keys import S3KeyTrigger
from tidegate.triggers.sqs import MessageQueueTrigger, SqsSensorTrigger
from tidegate.triggers.temporal import DateTimeTrigger, TimeDeltaTrigger

__all__ = [
    "BaseEventTrigger",
    "BaseTrigger",
    "DagStateTrigger",
    "DateTimeTrigger",
    "EventBridgeTrigger",
    "MessageQueueTrigger",
    "S3KeyTrigger",
    "S3ObjectTrigger",
    "SqsSensorTrigger",
    "StartTriggerArgs",
    "TaskFailedEvent",
    "TaskSkippedEvent",
    "TaskSuccessEvent",
    "TimeDeltaTrigger",
    "TriggerEvent",
]
