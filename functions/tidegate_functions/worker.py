"""Carries out one work order. This is the only function that runs user code."""

import os
from functools import cache
from typing import Any

from aws_lambda_powertools import Logger

from tidegate.aws.bucket import S3Blobs
from tidegate.aws.table import DynamoStore
from tidegate.clock import SystemClock
from tidegate.runtime import Worker

logger = Logger()


@cache
def _worker() -> Worker:
    store = DynamoStore(os.environ["TIDEGATE_TABLE"])
    return Worker(store, S3Blobs(os.environ["TIDEGATE_BUCKET"]), SystemClock())


def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
    # Before the work, so that a time-out or a crash can be traced to its task.
    named = ("kind", "dag_id", "run_id", "task_id", "map_index", "try_number")
    logger.info("Starting an order", extra={name: event.get(name) for name in named})
    return _worker().handle(event)
