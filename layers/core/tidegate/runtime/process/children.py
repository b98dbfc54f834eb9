"""Finds and ends the processes that a try leaves running."""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
# One that forks as fast as it is killed is given up on.
_ROUNDS = 20


def adopt_orphans() -> bool:
    """Have a process whose parent ends, as after `command &`, become this one's child."""
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(
        _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0
    )


def has_children() -> bool:
    """It reaps those that have ended."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False


def in_session(session: int) -> bool:
    return any(_session_of(pid) == session for pid in _process_ids())


def end_descendants(ancestor: int, session: int | None) -> None:
    """A try leads a session, which is how its orphans are known where none can be adopted."""
    for _ in range(_ROUNDS):
        parents = _parents()
        doomed = [
            pid
            for pid, parent in parents.items()
            if parent == ancestor or (session and _session_of(pid) == session)
        ]
        if not doomed:
            return
        for pid in doomed:  # The list grows by the children of each.
            doomed += [c for c, parent in parents.items() if parent == pid and c not in doomed]
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)


def _session_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid)
    return None


def _process_ids() -> list[int]:
    if sys.platform != "linux":
        return list(_parents())
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]  # noqa: PTH208


def _parents() -> dict[int, int]:
    """Of each process that has not ended."""
    if sys.platform != "linux":
        with subprocess.Popen(["ps", "-Ao", "pid=,stat=,ppid="], stdout=subprocess.PIPE) as ps:
            rows = [line.split() for line in ps.communicate()[0].splitlines()]
        return {int(p): int(q) for p, state, q in rows if state[:1] != b"Z" and int(p) != ps.pid}
    parents = {}
    for pid in _process_ids():
        with suppress(OSError, ValueError):
            # After the name, which may hold anything, come the state and the parent.
            state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                parents[pid] = int(parent)
    return parents
