"""How a worker outside Lambda answers the execution that waits for it."""

import logging
from contextlib import suppress
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

_log = logging.getLogger("tidegate.worker")


class TaskToken:
    """Nothing here raises because the execution has moved on."""

    def __init__(self, states: Any, token: str) -> None:
        self._states, self._token = states, token
        errors = states.exceptions
        self._moved_on = (errors.TaskTimedOut, errors.TaskDoesNotExist, errors.InvalidToken)

    def is_awaited(self) -> bool:
        """Sends a heartbeat. One that gets no answer is no reason to give up the work."""
        try:
            self._states.send_task_heartbeat(taskToken=self._token)
        except self._moved_on:
            return False
        except (BotoCoreError, ClientError) as error:
            _log.warning("A heartbeat did not reach Step Functions: %s", error)
        return True

    def report(self, output: str) -> None:
        with suppress(*self._moved_on):
            self._states.send_task_success(taskToken=self._token, output=output)

    def report_lost(self, cause: str, error: str = "WorkerLost") -> None:
        with suppress(*self._moved_on):
            self._states.send_task_failure(taskToken=self._token, error=error, cause=cause)
