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
from multiprocessing.connection import wait
from typing import Any

from tidegate.clock import SystemClock
from tidegate.runtime.process.children import children_ended


def _work(order: dict[str, Any], seconds: float | None, reply: int) -> None:
    # Only after the fork, which these libraries do not survive on every system.
    from tidegate.executors.stack_worker import stack_worker

    worker, clock = stack_worker(os.environ), SystemClock()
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
