"""A program that runs one try, for as long as its own standard input stays open.

It reads the order from that pipe, and writes the reply to the descriptor that its argument names.
The pipe closes however the parent ends, and the try and all that it started end with it.
"""

import json
import os
import sys
from datetime import timedelta

from tidegate.clock import SystemClock
from tidegate.executors.stack_worker import stack_worker
from tidegate.runtime.process.line import readable


def _work(reply: int) -> None:
    request = json.loads(sys.stdin.buffer.readline())
    seconds = request["seconds"]
    answer = stack_worker(os.environ).handle(
        request["order"],
        SystemClock().now() + timedelta(seconds=seconds) if seconds else None,
        wanted=lambda: not readable(sys.stdin.fileno(), seconds=0),
    )
    with os.fdopen(reply, "w") as stream:
        json.dump(answer, stream)


if __name__ == "__main__":
    _work(int(sys.argv[1]))
