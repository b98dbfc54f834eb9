"""Stops user code with an exception, so that its log shows where it was."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime, timedelta

from tidegate.ports import Clock
from tidegate.sdk.exceptions import AirflowTaskTimeout

# Not SIGALRM, which is left to the task's own code.
_SIGNAL = signal.SIGUSR2
# Before the worker's deadline: half is for callbacks, and half to store the log and answer.
_RESERVE = timedelta(seconds=6)
_MOST_RESERVED_SHARE = 0.2
_OUT_OF_TIME = (
    "It was stopped because its worker's time is up. Raise the profile's timeout in "
    "tidegate.toml, or split the work."
)


class TimeLimits:
    def __init__(self, clock: Clock, deadline: datetime | None) -> None:
        self._clock = clock
        self._deadline = deadline
        left = deadline - clock.now() if deadline else timedelta(0)
        self._reserve = min(_RESERVE, left * _MOST_RESERVED_SHARE)

    def for_task(
        self, timeout: timedelta | None = None, unblock: Callable[[], None] = lambda: None
    ) -> AbstractContextManager[None]:
        left = self._left(self._reserve)
        if timeout and (left is None or timeout < left):
            reason = f"The task ran past its execution_timeout of {timeout.total_seconds():g} s."
            return _limited(timeout, reason, unblock)
        return nullcontext() if left is None else _limited(left, _OUT_OF_TIME, unblock)

    def for_callback(self) -> AbstractContextManager[None]:
        left = self._left(self._reserve / 2)
        return nullcontext() if left is None else _limited(left, _OUT_OF_TIME, lambda: None)

    def _left(self, reserve: timedelta) -> timedelta | None:
        return self._deadline - reserve - self._clock.now() if self._deadline else None


@contextmanager
def _limited(span: timedelta, reason: str, unblock: Callable[[], None]) -> Iterator[None]:
    if span <= timedelta(0):
        raise AirflowTaskTimeout(reason)
    on_main_thread = threading.current_thread() is threading.main_thread()
    with _by_signal(reason) if on_main_thread else _by_injection(reason, unblock) as interrupt:
        timer = threading.Timer(span.total_seconds(), interrupt)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


@contextmanager
def _by_signal(reason: str) -> Iterator[Callable[[], None]]:
    def stop(*_arguments: object) -> None:
        raise AirflowTaskTimeout(reason)

    thread = threading.get_ident()
    previous = signal.signal(_SIGNAL, stop)
    try:
        yield lambda: signal.pthread_kill(thread, _SIGNAL)
    finally:
        signal.signal(_SIGNAL, previous)


@contextmanager
def _by_injection(reason: str, unblock: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """No signal reaches other threads. This exception arrives once a blocking call returns."""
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
        raise AirflowTaskTimeout(reason).with_traceback(injected.__traceback__) from None
