"""Wake-ups, as one-off EventBridge schedules that delete themselves."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from tidegate.aws.clients import client

# The one schedule in the group that is no wake-up.
SWEEP = "sweep"


@dataclass(frozen=True, kw_only=True)
class EventBridgeScheduler:
    group: str
    function_arn: str
    role_arn: str
    dead_letter_arn: str

    def arrange(self, name: str, moment: datetime, payload: dict[str, Any]) -> None:
        scheduler = client("scheduler")
        with suppress(scheduler.exceptions.ConflictException):
            scheduler.create_schedule(
                Name=name,
                GroupName=self.group,
                ScheduleExpression=f"at({moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S})",
                ScheduleExpressionTimezone="UTC",
                FlexibleTimeWindow={"Mode": "OFF"},
                ActionAfterCompletion="DELETE",
                Target={
                    "Arn": self.function_arn,
                    "RoleArn": self.role_arn,
                    "Input": json.dumps(payload),
                    "DeadLetterConfig": {"Arn": self.dead_letter_arn},
                },
            )
