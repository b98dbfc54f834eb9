"""A program that runs one try, for as long as its own standard input stays open.

It reads the order from that pipe, and writes the reply to the descriptor that its argument names.
The pipe closes however the parent ends, and the try and all that it started end with it. The
try has a process to itself, so that nothing it does can keep this one from noticing.
"""

import json
import multiprocessing
import os
import signal
import sys
from datetime import timedelta
from functools import cache, partial
from multiprocessing.connection import wait
from typing import Any

from tidegate.runtime.processes import children_ended


def _work(order: dict[str, Any], seconds: float | None, reply: int) -> None:
    # Only after the fork, which these libraries do not survive on every system.
    import boto3

    from tidegate.aws.bucket import S3Blobs
    from tidegate.aws.clients import client
    from tidegate.aws.table import DynamoStore
    from tidegate.clock import SystemClock
    from tidegate.runtime import Worker
    from tidegate.runtime.vault import AwsVault
    from tidegate.sdk.secrets import PREFIX_VARIABLE

    # The role and the region are settled now, before a task can change boto3's defaults.
    region = client("s3").meta.region_name
    own_client = cache(partial(boto3.DEFAULT_SESSION.client, region_name=region))
    clock = SystemClock()
    worker = Worker(
        DynamoStore(os.environ["TIDEGATE_TABLE"]),
        S3Blobs(os.environ["TIDEGATE_BUCKET"]),
        clock,
        vault=AwsVault(os.environ[PREFIX_VARIABLE], own_client),
    )
    answer = worker.handle(order, clock.now() + timedelta(seconds=seconds) if seconds else None)
    with os.fdopen(reply, "w") as stream:
        json.dump(answer, stream)
    # A thread that the task left running must not hold the process.
    os._exit(0)


def _keep(reply: int) -> int:
    request = json.loads(sys.stdin.buffer.readline())
    parent = sys.stdin.fileno()
    os.set_inheritable(reply, False)
    task = multiprocessing.get_context("fork").Process(
        target=_work, args=(request["order"], request["seconds"], reply)
    )
    with children_ended():
        task.start()
        while task.is_alive() and parent not in wait([parent, task.sentinel], timeout=1):
            pass
        status = task.exitcode
    if status is None:
        os.killpg(0, signal.SIGKILL)
    return _as_a_shell_would(status or 0)


def _as_a_shell_would(status: int) -> int:
    return 128 - status if status < 0 else status


if __name__ == "__main__":
    sys.exit(_keep(int(sys.argv[1])))
