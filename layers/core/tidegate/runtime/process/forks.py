"""Forking a parent from the worker, and tries from a parent."""

import faulthandler
import gc
import os
import resource
import signal
import socket
import stat
import sys
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tidegate.runtime.process import children
from tidegate.runtime.process.line import Call, HungUp, Line, readable, take_call

# `ru_maxrss` is in KiB, but in bytes on macOS.
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Exit(NamedTuple):
    # Minus the signal's number, if one ended it.
    status: int
    peak_bytes: int


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT


def _exit_of(pid: int) -> Exit | None:
    ended, status, usage = os.wait4(pid, os.WNOHANG)
    return Exit(os.waitstatus_to_exitcode(status), usage.ru_maxrss * _RSS_UNIT) if ended else None


def _fork(main: Callable[[], None]) -> int:
    """The child never returns into its parent's code."""
    with warnings.catch_warnings():
        # Python warns if there are threads. A child uses nothing of theirs.
        warnings.simplefilter("ignore", DeprecationWarning)
        pid = os.fork()
    if pid:
        return pid
    status = 1
    try:
        main()
        status = 0
    except HungUp:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _descriptors() -> dict[int, int]:
    """The mode of each that is open."""
    modes = {}
    for name in os.listdir("/dev/fd" if sys.platform == "darwin" else "/proc/self/fd"):  # noqa: PTH208
        with suppress(OSError):
            modes[int(name)] = os.fstat(int(name)).st_mode
    return modes


class Parent:
    """The worker's hold on a parent process. Its output, and that of its tries, goes to `log`."""

    def __init__(self, main: Callable[[Line], None], log: int) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self.pid = _fork(lambda: main(_detached(theirs, log)))
        # What its imports have added to the memory that it shares with the worker.
        self.own_bytes = 0
        self._exits: list[Exit] = []
        self.end = weakref.finalize(self, _end, self._socket, self.pid, self._exits, os.getpid())

    def take_call(self, seconds: float) -> Call | None:
        """Raises `HungUp` if the parent has ended."""
        call = take_call(self._socket, seconds)
        if call is None and self.exit():
            raise HungUp
        return call

    def exit(self) -> Exit | None:
        if not self._exits and (ended := _exit_of(self.pid)):
            self._exits.append(ended)
        return self._exits[0] if self._exits else None


def _end(shared: socket.socket, pid: int, exits: list[Exit], worker: int) -> None:
    if os.getpid() != worker:
        return
    if not exits:
        # Or it would fork again as its children end.
        os.kill(pid, signal.SIGSTOP)
        children.end_descendants(pid, None)
        os.kill(pid, signal.SIGKILL)
        _, status, usage = os.wait4(pid, 0)
        exits.append(Exit(os.waitstatus_to_exitcode(status), usage.ru_maxrss * _RSS_UNIT))
    shared.close()


def _detached(shared: socket.socket, log: int) -> Line:
    """Gives up the worker's connections, above all the one on which it reports outcomes."""
    # The worker's objects are not this process's to finalize, and its pages stay shared.
    gc.freeze()
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor, mode in _descriptors().items():
        if descriptor != shared.fileno() and (stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)):
            # Not closed: an object that still names the number must not reach a task's file.
            os.dup2(nothing, descriptor, inheritable=False)
    for standard, source in enumerate((nothing, log, log)):
        os.dup2(source, standard)
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    faulthandler.enable(2)
    return Line(shared)


class Leftovers:
    """Finds what has come into this process that a fork would break, or share with the next."""

    def __init__(self) -> None:
        self._known = _descriptors().keys()

    def found(self) -> str | None:
        if threading.active_count() > 1 or self._has_native_threads():
            return "a thread running"
        if self._has_descriptors():
            gc.collect()
        return "a file or a connection open" if self._has_descriptors() else None

    def _has_descriptors(self) -> bool:
        opened = (mode for number, mode in _descriptors().items() if number not in self._known)
        return not all(map(stat.S_ISCHR, opened))

    def _has_native_threads(self) -> bool:
        if _native_threads():
            # Libraries that are made for forks, such as numpy's, stop their threads at one.
            os.waitpid(_fork(lambda: None), 0)
        return bool(_native_threads())


def _native_threads() -> list[bytes]:
    names = []
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):
            names += [(thread / "comm").read_bytes()] * (thread.name != str(os.getpid()))
    # An allocator's housekeeping, which a fork does without.
    return [name for name in names if not name.startswith(b"jemalloc")]


class Nursery:
    """A parent's side. The next try is forked as the last ends, so that no order waits for it."""

    def __init__(self, line: Line) -> None:
        self._line = line
        # Out of the worker's group, it survives what kills that, and ends the try.
        os.setsid()
        self._adopts = children.adopt_orphans()
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        self._handler = signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)

    def tries(self, main: Callable[[], None]) -> Iterator[Exit]:
        """How each ended, once all that it started has ended too. It stops with the worker."""
        while True:
            gc.freeze()
            pid = _fork(lambda: self._begin(main))
            ended = self._wait(pid)
            if children.has_children() or (not self._adopts and children.in_session(pid)):
                children.end_descendants(os.getpid(), session=pid)
                children.has_children()
            if ended is None:
                return
            yield ended

    def _wait(self, pid: int) -> Exit | None:
        while (ended := _exit_of(pid)) is None:
            if self._line.fileno() in readable(self._woken, self._line.fileno()):
                return None
            os.read(self._woken, 1024)
        return ended

    def _begin(self, main: Callable[[], None]) -> None:
        os.setsid()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, self._handler)
        os.close(self._woken)
        os.close(self._wake)
        # Where memory runs out, Linux is to kill the try, and not the worker that will say so.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        # Python seeds `random` anew after a fork. Every try would draw numpy's same numbers.
        if random := sys.modules.get("numpy.random"):
            random.seed()
        main()
