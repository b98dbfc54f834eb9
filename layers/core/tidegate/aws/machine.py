"""The state machine's executions."""

import json
from contextlib import suppress
from typing import Any

from tidegate.aws.clients import client

# SendTaskFailure refuses a longer cause.
_CAUSE_CHARS = 32_768


class StepFunctions:
    def __init__(self, machine_arn: str) -> None:
        self._machine_arn = machine_arn

    def start(self, name: str, payload: dict[str, Any]) -> None:
        states = client("stepfunctions")
        with suppress(states.exceptions.ExecutionAlreadyExists):
            states.start_execution(
                stateMachineArn=self._machine_arn, name=name, input=json.dumps(payload)
            )

    def is_running(self, name: str) -> bool:
        states = client("stepfunctions")
        try:
            execution = states.describe_execution(executionArn=self.arn(name))
        except states.exceptions.ExecutionDoesNotExist:
            return False
        return bool(execution["status"] == "RUNNING")

    def stop(self, name: str) -> None:
        states = client("stepfunctions")
        with suppress(states.exceptions.ExecutionDoesNotExist):
            states.stop_execution(executionArn=self.arn(name), cause="Its wait is over.")

    def resume(self, token: str) -> None:
        with _unless_moved_on():
            client("stepfunctions").send_task_success(taskToken=token, output="{}")

    def fail(self, token: str, error: str, cause: str) -> None:
        with _unless_moved_on():
            client("stepfunctions").send_task_failure(
                taskToken=token, error=error, cause=cause[:_CAUSE_CHARS]
            )

    def arn(self, name: str) -> str:
        return f"{self._machine_arn.replace(':stateMachine:', ':execution:', 1)}:{name}"


def _unless_moved_on() -> suppress:
    errors = client("stepfunctions").exceptions
    return suppress(errors.TaskTimedOut, errors.TaskDoesNotExist, errors.InvalidToken)
