"""The services of a control function, from the environment that the stack gives it."""

import json
from collections.abc import Mapping

from tidegate.aws.alerts import SnsAlerts
from tidegate.aws.bucket import S3Blobs
from tidegate.aws.bus import KEPT_RULES_VARIABLE, EventBridgeBus, KeptRules
from tidegate.aws.clients import client
from tidegate.aws.containers import NETWORKS_VARIABLE, Containers
from tidegate.aws.machine import StepFunctions
from tidegate.aws.secret_names import AwsSecretNames
from tidegate.aws.table import DynamoStore
from tidegate.aws.wake_ups import EventBridgeScheduler
from tidegate.aws.workers import AwsWorkers
from tidegate.clock import SystemClock
from tidegate.control.services import Services
from tidegate.model.links import console_url
from tidegate.model.secret_names import Prefixes


def aws_services(environment: Mapping[str, str]) -> Services:
    blobs, prefix = S3Blobs(environment["TIDEGATE_BUCKET"]), environment["TIDEGATE_WORKER_PREFIX"]
    networks = json.loads(environment.get(NETWORKS_VARIABLE, "{}"))
    kept = environment.get(KEPT_RULES_VARIABLE)
    return Services(
        store=DynamoStore(environment["TIDEGATE_TABLE"]),
        blobs=blobs,
        executions=StepFunctions(environment["TIDEGATE_MACHINE_ARN"]),
        workers=AwsWorkers(prefix, Containers(prefix, networks, blobs, client), client),
        wake_ups=EventBridgeScheduler(
            group=environment["TIDEGATE_SCHEDULE_GROUP"],
            function_arn=environment["TIDEGATE_SCHEDULER_ARN"],
            role_arn=environment["TIDEGATE_WAKE_ROLE_ARN"],
            dead_letter_arn=environment["TIDEGATE_DEAD_LETTER_ARN"],
        ),
        alerts=SnsAlerts(environment["TIDEGATE_ALERT_TOPIC_ARN"], console_url(environment)),
        bus=EventBridgeBus(
            environment["TIDEGATE_STACK"], KeptRules(**json.loads(kept)) if kept else None
        ),
        secret_names=AwsSecretNames(Prefixes.named_in(environment), client),
        clock=SystemClock(),
    )
