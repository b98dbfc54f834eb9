"""Limits the time that a DAG file's own code takes to import, and shortens that of packages."""

import builtins
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tidegate.sdk.home.folders import Home


class TookTooLong(BaseException):
    """Not an Exception, so that a loop which retries does not swallow it."""


@contextmanager
def time_limit(seconds: float, home: Home) -> Iterator[None]:
    """The clock stands while a package imports its parts, which only its first user would pay."""
    real_import = builtins.__import__

    def give_up(*_: object) -> None:
        raise TookTooLong

    def untimed_import(name: str, globals: Any = None, *args: Any, **kwargs: Any) -> Any:
        importer = (globals or {}).get("__file__")
        if not isinstance(importer, str) or home.holds(importer):
            return real_import(name, globals, *args, **kwargs)
        left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
        # Packages keep their bytecode for the next load, which the user's files must not.
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, False
        try:
            return real_import(name, globals, *args, **kwargs)
        finally:
            sys.dont_write_bytecode = before
            # A thread that the file has started may come here after the file's end.
            if left and builtins.__import__ is not real_import:
                signal.setitimer(signal.ITIMER_REAL, left)

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    builtins.__import__ = untimed_import
    try:
        yield
    finally:
        builtins.__import__ = real_import
        signal.setitimer(signal.ITIMER_REAL, 0)
