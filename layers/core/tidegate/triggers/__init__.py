"""What an `AssetWatcher` can listen to."""

from tidegate.triggers.eventbridge import EventBridgeTrigger
from tidegate.triggers.objects import S3ObjectTrigger
from tidegate.triggers.sqs import MessageQueueTrigger, SqsSensorTrigger

__all__ = ["EventBridgeTrigger", "MessageQueueTrigger", "S3ObjectTrigger", "SqsSensorTrigger"]
