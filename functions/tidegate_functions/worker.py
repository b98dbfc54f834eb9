"""Carries out one work order. This is the only function that runs user code."""

import os
from datetime import timedelta
from functools import cache
from typing import Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities.typing import LambdaContext

from tidegate.clock import SystemClock
from tidegate.executors.stack_worker import stack_worker
from tidegate.runtime import Worker

logger = Logger()


@cache
def _worker() -> Worker:
    return stack_worker(os.environ)


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    # Before the work, so that a time-out or a crash can be traced to its task.
    named = ("kind", "dag_id", "run_id", "task_id", "map_index", "try_number")
    logger.info("Starting an order", extra={name: event.get(name) for name in named})
    deadline = SystemClock().now() + timedelta(milliseconds=context.get_remaining_time_in_millis())
    return _worker().handle(event, deadline)
