"""The log of one try: all that it and its child processes print, and all that it logs."""

import io
import logging
import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from tidegate import limits
from tidegate.ports import Blobs, Clock
from tidegate.sdk.secrets.lookup import masked

_CHUNK_BYTES = limits.MIB
_STORE_SECONDS = 2


class Spool:
    """Copies a growing file to numbered objects. Past the limit it keeps only the file's end.

    With no `folder` the file is only kept within the limit.
    """

    def __init__(
        self, file: int, blobs: Blobs, folder: str | None, clock: Clock, echo: TextIO | None = None
    ) -> None:
        os.ftruncate(file, 0)
        self._file = file
        self._blobs = blobs
        self._clock = clock
        self._echo = echo
        # A try that is run again after a crash adds to its log, and does not overwrite it.
        self._prefix = folder and f"{folder}{clock.now():%Y%m%dT%H%M%S%f}-"
        self._store_at = time.monotonic() + _STORE_SECONDS
        self._objects = 0
        self._stored = 0
        self._excess = 0
        self._tail = b""

    def note(self, level: int, text: str) -> None:
        """A line of the worker's own."""
        record = logging.makeLogRecord({"levelname": logging.getLevelName(level), "msg": text})
        with suppress(OSError):
            os.write(self._file, f"{_Formatter(self._clock).format(record)}\n".encode())

    def follow(self) -> None:
        """Call it often, or a task could fill the disk."""
        self._trim()
        if time.monotonic() >= self._store_at:
            self.store_lines()

    def finish(self) -> None:
        self._trim()
        self.store_lines(to_the_end=self._excess <= limits.LOG_TAIL_BYTES)
        if self._excess > limits.LOG_TAIL_BYTES:
            note = (
                f"[A log holds {limits.LOG_BYTES // limits.MIB} MiB. About "
                f"{self._excess - len(self._tail):,} bytes are left out here.]\n"
            )
            self._put(note.encode() + self._tail.partition(b"\n")[2])

    def _trim(self) -> None:
        size = os.fstat(self._file).st_size
        if size > limits.LOG_BYTES:
            start = max(limits.LOG_BYTES, size - limits.LOG_TAIL_BYTES)
            self._tail += os.pread(self._file, size - start, start)
            self._tail = self._tail[-limits.LOG_TAIL_BYTES :]
            self._excess += size - limits.LOG_BYTES
            os.ftruncate(self._file, limits.LOG_BYTES)

    def store_lines(self, *, to_the_end: bool = False) -> None:
        """Whole lines, so that neither a character nor a secret is cut in two."""
        self._store_at = time.monotonic() + _STORE_SECONDS
        while True:
            wanted = min(_CHUNK_BYTES, limits.LOG_BYTES - self._stored)
            content = os.pread(self._file, wanted, self._stored)
            if to_the_end and len(content) < _CHUNK_BYTES:
                self._put(content + self._tail)
                return
            whole = content.rfind(b"\n") + 1 or (len(content) == _CHUNK_BYTES and _CHUNK_BYTES)
            if not whole or not self._put(content[:whole]):
                return
            self._stored += whole

    def _put(self, content: bytes) -> bool:
        text = masked(content.decode(errors="backslashreplace"))
        try:
            if text and self._prefix:
                self._blobs.put(f"{self._prefix}{self._objects + 1:06}.log", text.encode())
                self._objects += 1
        except Exception:
            # To fail here would run a task again that has done its work.
            traceback.print_exc(file=sys.__stderr__)
            return False
        if self._echo:
            self._echo.write(text)
        return True


class _Output(io.RawIOBase):
    """Leads to the log of the moment, because a module may keep `sys.stdout` for a later task."""

    descriptor = 2
    terminal: TextIO | None = None

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        # A full disk is for the task to run into, and not for the report of its failure.
        with suppress(OSError):
            os.write(self.descriptor, data)
        if self.terminal:
            self.terminal.write(masked(bytes(data).decode(errors="backslashreplace")))
            self.terminal.flush()
        return len(data)

    def close(self) -> None:
        """A task that closes `sys.stdout` must not lose its log."""


_output = _Output()


def _stream() -> TextIO:
    raw: Any = _output
    return io.TextIOWrapper(raw, "utf-8", errors="backslashreplace", write_through=True)


class _Formatter(logging.Formatter):
    def __init__(self, clock: Clock) -> None:
        super().__init__("[%(asctime)s] %(levelname)s - %(message)s")
        self._clock = clock

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        return self._clock.now().isoformat(timespec="milliseconds")


class _OwnLogger(logging.Logger):
    """No logging configuration of the task's can silence it."""

    def isEnabledFor(self, level: int) -> bool:
        return True


@contextmanager
def output_to(file: int, clock: Clock, terminal: TextIO | None = None) -> Iterator[logging.Logger]:
    """What Python prints and logs goes to the file, and to the terminal if there is one."""
    handler = logging.StreamHandler(_stream())
    handler.setFormatter(_Formatter(clock))
    own, root = _OwnLogger("tidegate.task"), logging.getLogger()
    own.addHandler(handler)
    handlers, level = root.handlers, root.level
    # In place of Lambda's own handler, which would send secrets to CloudWatch unmasked.
    root.handlers = [handler]
    root.setLevel(logging.INFO)
    _output.descriptor, _output.terminal = file, terminal
    try:
        with redirect_stdout(_stream()), redirect_stderr(_stream()):
            yield own
    finally:
        vars(_output).clear()
        root.handlers = handlers
        root.setLevel(level)
