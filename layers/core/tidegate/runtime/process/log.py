"""The log of one try: all that it and its child processes print, and all that it logs."""

import io
import logging
import os
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from itertools import count
from typing import Any, TextIO

from tidegate import limits
from tidegate.ports import Blobs, Clock
from tidegate.sdk.secrets.lookup import masked

_CHUNK_BYTES = limits.MIB
# The size is checked often, or a task could fill the disk. New lines are stored on fewer checks.
_CHECK_SECONDS = 0.25
_CHECKS_PER_STORE = 8


class _Spool:
    """Copies a growing file to numbered objects. Past the limit it keeps only the file's end."""

    def __init__(self, descriptor: int, blobs: Blobs, prefix: str) -> None:
        self._file = descriptor
        self._blobs = blobs
        self._prefix = prefix
        self._objects = 0
        self._stored = 0
        self._excess = 0
        self._tail = b""

    def follow(self, stop: threading.Event) -> None:
        for check in count(1):
            if stop.wait(_CHECK_SECONDS):
                return
            self._trim()
            if check % _CHECKS_PER_STORE == 0:
                self._store_lines(to_the_end=False)

    def finish(self) -> None:
        self._trim()
        self._store_lines(to_the_end=self._excess <= limits.LOG_TAIL_BYTES)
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

    def _store_lines(self, *, to_the_end: bool) -> None:
        """Whole lines, so that neither a character nor a secret is cut in two."""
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
        try:
            if content:
                text = masked(content.decode(errors="backslashreplace"))
                self._blobs.put(f"{self._prefix}{self._objects + 1:06}.log", text.encode())
                self._objects += 1
        except Exception:
            # To fail here would run a task again that has done its work.
            traceback.print_exc(file=sys.__stderr__)
            return False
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
def captured_log(
    blobs: Blobs, folder: str, clock: Clock, terminal: TextIO | None = None
) -> Iterator[logging.Logger]:
    """With a terminal, output is shown there too, and that of child processes only there."""
    with ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile("a+b", buffering=0)).fileno()
        # A try that is run again after a crash adds to its log, and does not overwrite it.
        spool = _Spool(file, blobs, f"{folder}{clock.now():%Y%m%dT%H%M%S%f}-")
        stack.callback(spool.finish)
        stop = threading.Event()
        follower = threading.Thread(target=spool.follow, args=[stop], daemon=True)
        follower.start()
        stack.callback(follower.join)
        stack.callback(stop.set)
        if terminal is None:
            stack.enter_context(_descriptors_led_to(file))
        stack.callback(vars(_output).clear)
        _output.descriptor, _output.terminal = file, terminal
        stack.enter_context(redirect_stdout(_stream()))
        stack.enter_context(redirect_stderr(_stream()))
        yield stack.enter_context(_logging_to(_stream(), clock))


@contextmanager
def _descriptors_led_to(file: int) -> Iterator[None]:
    """Child processes and C libraries write to these, and know nothing of `sys.stdout`."""
    _flush_real_streams()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        for descriptor in saved:
            os.dup2(file, descriptor)
        yield
    finally:
        _flush_real_streams()
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


def _flush_real_streams() -> None:
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        with suppress(OSError, ValueError):
            stream.flush()


@contextmanager
def _logging_to(stream: TextIO, clock: Clock) -> Iterator[logging.Logger]:
    handler = logging.StreamHandler(stream)
    handler.setFormatter(_Formatter(clock))
    root = logging.getLogger()
    handlers, level = root.handlers, root.level
    # In place of Lambda's own handler, which would send secrets to CloudWatch unmasked.
    root.handlers = [handler]
    root.setLevel(logging.INFO)
    own = _OwnLogger("tidegate.task")
    own.addHandler(handler)
    try:
        yield own
    finally:
        root.handlers = handlers
        root.setLevel(level)
