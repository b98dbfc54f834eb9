"""Ends the processes that a task leaves running. It finds them through Linux's /proc."""

import os
import resource
import signal
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# A process whose parent has ended, as after `command &`, is known only by this.
_MARK_VARIABLE = "TIDEGATE_ATTEMPT"


@contextmanager
def children_ended() -> Iterator[None]:
    if not Path("/proc/self/stat").exists():
        yield
        return
    own = os.getpid()
    earlier = {pid for pid, parent in _parents().items() if parent == own} if _any_child() else ()
    finished = resource.getrusage(resource.RUSAGE_CHILDREN)
    mark = os.environ[_MARK_VARIABLE] = uuid.uuid4().hex
    try:
        yield
    finally:
        # Most tasks start no process, and are spared the search.
        if _any_child() or resource.getrusage(resource.RUSAGE_CHILDREN) != finished:
            parents = _parents()
            started = [
                pid
                for pid, parent in parents.items()
                if pid not in earlier and (parent == own or _is_marked(pid, mark))
            ]
            _end(started, parents)


def _end(processes: list[int], parents: dict[int, int]) -> None:
    for pid in processes:  # The list grows by the children of each.
        processes += [c for c, parent in parents.items() if parent == pid and c not in processes]
        with suppress(ProcessLookupError, PermissionError, ChildProcessError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _any_child() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _parents() -> dict[int, int]:
    parents = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            # After the name, which may hold anything, come the state and the parent.
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            parents[int(folder.name)] = int(fields[1])
    return parents


def _is_marked(pid: int, mark: str) -> bool:
    try:
        return f"{_MARK_VARIABLE}={mark}".encode() in Path(f"/proc/{pid}/environ").read_bytes()
    except OSError:
        return False
