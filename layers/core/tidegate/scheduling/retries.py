"""How long a failed task waits before its next try."""

import math
import zlib
from datetime import timedelta

from tidegate.model.manifest import TaskSpec

_LONGEST_BACKOFF = timedelta(hours=24)


def retry_delay(task: TaskSpec, try_number: int, identity: str) -> timedelta:
    """With back-off, a jitter that follows from `identity` spreads tasks that failed together."""
    delay = task.retry_delay
    if task.retry_backoff:
        longest = _LONGEST_BACKOFF.total_seconds()
        try:
            grown = min(delay.total_seconds() * task.retry_backoff ** (try_number - 1), longest)
        except OverflowError:
            grown = longest
        base = max(math.ceil(grown), 1)
        jitter = zlib.crc32(f"{identity}#{try_number}".encode()) % base
        delay = min(timedelta(seconds=base + jitter), _LONGEST_BACKOFF)
    return delay if task.max_retry_delay is None else min(delay, task.max_retry_delay)
