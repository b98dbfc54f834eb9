"""Stops user code with an exception, so that its log shows where it was.

No exception reaches C code, and a task may catch one. So a `Watch` is told when to kill it.
"""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime, timedelta

from tidegate.ports import Clock
from tidegate.sdk.exceptions import AirflowTaskTimeout

# Kill this process in so many seconds, for this reason. None calls that off.
Watch = Callable[[float | None, str], object]

# Not SIGALRM, which is left to the task's own code.
_SIGNAL = signal.SIGUSR2
# Before the worker's deadline: half is for callbacks, and half to store the log and answer.
_RESERVE = timedelta(seconds=6)
_MOST_RESERVED_SHARE = 0.2
# Past a time-out: for Python to get a turn, and from then for the task to tidy up.
_SECONDS_TO_NOTICE = 2
SECONDS_TO_UNWIND = 15
OUT_OF_TIME = (
    "It was stopped because its worker's time is up. Raise the profile's timeout in "
    "tidegate.toml, set long_tasks there, or split the work."
)


class OutOfTime(AirflowTaskTimeout):
    """The worker's time, and not the task's own."""


class Cancelled(BaseException):
    """Nobody waits for this try any longer."""


class TimeLimits:
    def __init__(
        self, clock: Clock, deadline: datetime | None, watch: Watch = lambda *_: None
    ) -> None:
        self._clock = clock
        self._deadline = deadline
        self._watch = watch
        self._process = os.getpid()
        left = deadline - clock.now() if deadline else timedelta(0)
        self._reserve = min(_RESERVE, left * _MOST_RESERVED_SHARE)

    def until_killed(self) -> timedelta | None:
        """The worker needs what is left after this, to say what became of the try."""
        return self._left(self._reserve / 3)

    @contextmanager
    def for_task(
        self, timeout: timedelta | None = None, unblock: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        left = self._left(self._reserve)
        own = timeout if timeout and (left is None or timeout < left) else None
        limit = self._timed_out(own, unblock) if own else _within(left, unblock)
        with limit, _forks_end_here(self._process):
            yield

    @contextmanager
    def for_callback(self) -> Iterator[None]:
        with _within(self._left(self._reserve / 2), lambda: None), _forks_end_here(self._process):
            yield

    @contextmanager
    def _timed_out(self, timeout: timedelta, unblock: Callable[[], None]) -> Iterator[None]:
        reason = f"The task ran past its execution_timeout of {timeout.total_seconds():g} s."

        def error() -> BaseException:
            self._watch(SECONDS_TO_UNWIND, reason)
            return AirflowTaskTimeout(reason)

        self._watch(timeout.total_seconds() + _SECONDS_TO_NOTICE, reason)
        try:
            with _limited(timeout, error, unblock):
                yield
        finally:
            self._watch(None, reason)

    def _left(self, reserve: timedelta) -> timedelta | None:
        return self._deadline - reserve - self._clock.now() if self._deadline else None


@contextmanager
def _forks_end_here(process: int) -> Iterator[None]:
    """A task's `os.fork()` child that leaves the task's code ends, as at the end of a program."""
    status = 0
    try:
        yield
    except BaseException as error:
        code = error.code if isinstance(error, SystemExit) else error
        status = code if isinstance(code, int) else int(code is not None)
        if os.getpid() != process and not isinstance(code, int | None):
            traceback.print_exc(file=sys.stderr)
        raise
    finally:
        if os.getpid() != process:
            os._exit(status)


def _within(span: timedelta | None, unblock: Callable[[], None]) -> AbstractContextManager[None]:
    return (
        nullcontext() if span is None else _limited(span, lambda: OutOfTime(OUT_OF_TIME), unblock)
    )


@contextmanager
def _limited(
    span: timedelta, error: Callable[[], BaseException], unblock: Callable[[], None]
) -> Iterator[None]:
    if span <= timedelta(0):
        raise error()
    on_main_thread = threading.current_thread() is threading.main_thread()
    with _by_signal(error) if on_main_thread else _by_injection(error, unblock) as interrupt:
        timer = threading.Timer(span.total_seconds(), interrupt)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


@contextmanager
def _by_signal(error: Callable[[], BaseException]) -> Iterator[Callable[[], None]]:
    def stop(*_arguments: object) -> None:
        raise error()

    thread = threading.get_ident()
    previous = signal.signal(_SIGNAL, stop)
    try:
        yield lambda: signal.pthread_kill(thread, _SIGNAL)
    finally:
        signal.signal(_SIGNAL, previous)


@contextmanager
def _by_injection(
    error: Callable[[], BaseException], unblock: Callable[[], None]
) -> Iterator[Callable[[], None]]:
    """For `dag.test()` off the main thread. The exception arrives once a blocking call returns."""
    import ctypes

    class Injected(BaseException):
        """Only a class can be injected, and so no reason."""

    def interrupt() -> None:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Injected))
        unblock()

    thread = ctypes.c_ulong(threading.get_ident())
    try:
        yield interrupt
    except Injected as injected:
        raise error().with_traceback(injected.__traceback__) from None
