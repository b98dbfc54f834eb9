"""A program that runs a command for as long as its own standard input stays open.

That pipe closes however the parent ends, even by SIGKILL. The keeper then ends the command and
all that it started, and removes their temporary files.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any


@contextmanager
def kept(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command that cannot outlive the block. The options are those of `Popen`."""
    # In a session of its own, Ctrl-C reaches only the parent, which stops things in order.
    with subprocess.Popen(
        [sys.executable, "-I", __file__, *command],
        stdin=subprocess.PIPE,
        start_new_session=True,
        **options,
    ) as keeper:
        try:
            yield keeper
        finally:
            assert keeper.stdin
            keeper.stdin.close()
            keeper.wait()


def _keep(command: Sequence[str]) -> int:
    with tempfile.TemporaryDirectory(prefix="tidegate-", ignore_cleanup_errors=True) as scratch:
        environment = {**os.environ, "TMPDIR": scratch}
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, env=environment, process_group=0
        )

        def end_group(*_: object) -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)

        def watch_parent() -> None:
            os.read(sys.stdin.fileno(), 1)
            end_group()

        signal.signal(signal.SIGTERM, end_group)
        threading.Thread(target=watch_parent, daemon=True).start()
        status = child.wait()
        end_group()
    return status


if __name__ == "__main__":
    sys.exit(_keep(sys.argv[1:]))
