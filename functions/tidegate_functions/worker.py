"""Carries out one work order. This is the only function that runs user code.

A team's packages must be in place before boto3 or any other is imported, so most imports wait.
"""

import json
import os
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

from tidegate.clock import SystemClock
from tidegate.packages.startup import must_fetch, prepare_worker, restock

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from aws_lambda_powertools.utilities.typing import LambdaContext

    from tidegate.runtime import Worker


@cache
def _imported() -> "Callable[[Mapping[str, str]], Worker]":
    prepare_worker()
    from tidegate.executors.stack_worker import stack_worker

    return stack_worker


@cache
def _worker() -> "Worker":
    return _imported()(os.environ)


def handler(event: dict[str, Any], context: "LambdaContext") -> dict[str, Any]:
    # Before the work, so that a time-out or a crash can be traced to its task.
    named = ("kind", "dag_id", "run_id", "task_id", "map_index", "try_number")
    line = {"level": "INFO", "message": "Starting an order", "service": "tidegate-worker"}
    print(json.dumps(line | {name: event[name] for name in named if name in event}), flush=True)
    deadline = SystemClock().now() + timedelta(milliseconds=context.get_remaining_time_in_millis())
    worker = _worker()
    restock()
    return worker.handle(event, deadline)


# Lambda gives a function more CPU while it starts, but only ten seconds.
if "LAMBDA_TASK_ROOT" in os.environ and not must_fetch():
    _imported()
