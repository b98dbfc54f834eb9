"""The log of one try: what it prints, what it logs, and its traceback."""

import importlib
import io
import logging
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

from tidegate import limits
from tidegate.errors import TidegateError
from tidegate.ports import Blobs, Clock
from tidegate.sdk.definitions import is_library_file
from tidegate.sdk.exceptions import AirflowException

_CHUNK_BYTES = limits.MIB
_ERROR_CHARS = 500


class _Chunks(io.BytesIO):
    """Stores what is written as numbered objects, so that a long log does not fill the memory."""

    def __init__(self, blobs: Blobs, prefix: str) -> None:
        super().__init__()
        self._blobs = blobs
        self._prefix = prefix
        self._count = 0
        self._lock = threading.RLock()

    def write(self, data: Any) -> int:
        with self._lock:
            written = super().write(data)
            if self.tell() >= _CHUNK_BYTES:
                self.store()
        return written

    def close(self) -> None:
        """A task that closes `sys.stdout` must not lose its log."""

    def store(self) -> None:
        with self._lock:
            content = self.getvalue()
            self.seek(0)
            self.truncate()
            self._count += 1
            if not content:
                return
            try:
                self._blobs.put(f"{self._prefix}{self._count:06}.log", content)
            except Exception:
                # To fail here would run a task again that has done its work.
                traceback.print_exc(file=sys.__stderr__)


class _Formatter(logging.Formatter):
    def __init__(self, clock: Clock) -> None:
        super().__init__("[%(asctime)s] %(levelname)s - %(message)s")
        self._clock = clock

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        return self._clock.now().isoformat(timespec="milliseconds")


@contextmanager
def captured_log(blobs: Blobs, folder: str, clock: Clock) -> Iterator[logging.Logger]:
    # A try that is run again after a crash adds to its log, and does not overwrite it.
    chunks = _Chunks(blobs, f"{folder}{clock.now():%Y%m%dT%H%M%S%f}-")
    stream = io.TextIOWrapper(chunks, "utf-8", errors="backslashreplace", write_through=True)
    handler = logging.StreamHandler(stream)
    handler.setFormatter(_Formatter(clock))
    root = logging.getLogger()
    level = root.level
    root.addHandler(handler)
    root.setLevel(logging.INFO)
    try:
        with redirect_stdout(stream), redirect_stderr(stream):
            # A logger of its own, which no logging configuration of the task's can silence.
            own = logging.Logger("tidegate.task")
            own.addHandler(handler)
            yield own
    finally:
        root.removeHandler(handler)
        root.setLevel(level)
        chunks.store()


def user_traceback(error: BaseException) -> str:
    """The traceback without the frames of Tidegate and of the import system."""
    report = traceback.TracebackException.from_exception(error)
    waiting = [report]
    while waiting:
        each = waiting.pop()
        each.stack[:] = [frame for frame in each.stack if not _is_machinery(frame.filename)]
        waiting += filter(None, [each.__cause__, each.__context__, *(each.exceptions or ())])
    return "".join(report.format()).rstrip()


def one_line(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        text = f"The code called sys.exit({error.code!r})."
    elif isinstance(error, TidegateError | AirflowException) and error.args:
        text = str(error)
    else:
        text = "".join(traceback.format_exception_only(error))
    # A lone surrogate, as from an undecodable file name, cannot be stored.
    return " ".join(text.split())[:_ERROR_CHARS].encode(errors="backslashreplace").decode()


def _is_machinery(file: str) -> bool:
    return is_library_file(file) or file.startswith("<frozen ") or file == importlib.__file__
