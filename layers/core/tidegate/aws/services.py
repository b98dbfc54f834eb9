"""The services of a control function, from the environment that the stack gives it."""

from collections.abc import Mapping

from tidegate.aws.alerts import SnsAlerts
from tidegate.aws.bucket import S3Blobs
from tidegate.aws.bus import EventBridgeBus
from tidegate.aws.machine import StepFunctions
from tidegate.aws.table import DynamoStore
from tidegate.aws.wake_ups import EventBridgeScheduler
from tidegate.aws.workers import LambdaWorkers
from tidegate.clock import SystemClock
from tidegate.control.services import Services


def aws_services(environment: Mapping[str, str]) -> Services:
    return Services(
        store=DynamoStore(environment["TIDEGATE_TABLE"]),
        blobs=S3Blobs(environment["TIDEGATE_BUCKET"]),
        executions=StepFunctions(environment["TIDEGATE_MACHINE_ARN"]),
        workers=LambdaWorkers(environment["TIDEGATE_WORKER_PREFIX"]),
        wake_ups=EventBridgeScheduler(
            group=environment["TIDEGATE_SCHEDULE_GROUP"],
            function_arn=environment["TIDEGATE_SCHEDULER_ARN"],
            role_arn=environment["TIDEGATE_WAKE_ROLE_ARN"],
            dead_letter_arn=environment["TIDEGATE_DEAD_LETTER_ARN"],
        ),
        alerts=SnsAlerts(environment["TIDEGATE_ALERT_TOPIC_ARN"]),
        bus=EventBridgeBus(environment["TIDEGATE_STACK"]),
        clock=SystemClock(),
    )
