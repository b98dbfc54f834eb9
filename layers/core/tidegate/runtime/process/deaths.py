"""Why a try's process ended with no outcome, in words for its author."""

import os
import re
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tidegate import limits
from tidegate.model.orders import Exhausted
from tidegate.runtime.process.forks import Exit

# The worker and the system take the rest.
_FULL_SHARE = 0.7
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)


@dataclass(frozen=True)
class Death:
    reason: str
    exhausted: Exhausted | None = None


def memory_kills() -> int:
    """How many processes Linux has killed for lack of memory."""
    with suppress(OSError):
        if count := re.search(rb"^oom_kill (\d+)", Path("/proc/vmstat").read_bytes(), re.MULTILINE):
            return int(count[1])
    return 0


def lambda_memory() -> int | None:
    size = os.environ.get("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")
    return int(size) * limits.MIB if size else None


def death_of(ended: Exit, *, memory: int | None, killed_for_memory: bool) -> Death:
    used = f"{ended.peak_bytes // limits.MIB:,} MiB"
    if ended.status >= 0:
        return Death(
            f"The task's process exited with status {ended.status} before the task had ended, "
            "as os._exit or an exit in C code makes it."
        )
    number = -ended.status
    full = memory is not None and ended.peak_bytes >= memory * _FULL_SHARE
    if number == signal.SIGKILL and (killed_for_memory or full):
        return Death(
            f"The task ran out of memory, and was killed at {used}. Raise the profile's memory "
            "in tidegate.toml, or take the data in parts.",
            "memory",
        )
    name = next((each.name for each in signal.Signals if each == number), f"signal {number}")
    if number in _FAULTS:
        return Death(f"The task's process crashed in C code, with {name}. The log shows where.")
    return Death(f"The task's process was killed by {name}. It had used up to {used}.")
