"""Seeing one try through in a child process, and telling the execution that waits for it."""

import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tidegate.aws.task_tokens import TaskToken

log = logging.getLogger("tidegate.worker")

# -P: a file in the current folder must not stand in for a module.
_CHILD = (sys.executable, "-P", "-m", "tidegate.executors.child")


@dataclass(frozen=True, kw_only=True)
class Supervisor:
    environment: Mapping[str, str]
    heartbeat_seconds: float
    # How long a try may last, whatever its own time-out.
    longest_seconds: float | None = None
    command: Sequence[str] = _CHILD

    def run(
        self, order: dict[str, Any], token: TaskToken, on_beat: Callable[[], None] = lambda: None
    ) -> str:
        """Returns what became of the try, in a word. If this raises, nothing has been reported."""
        if not token.is_awaited():
            return "cancelled"
        with tempfile.TemporaryFile("w+") as reply:
            status = self._watch(order, reply.fileno(), token, on_beat)
            reply.seek(0)
            answer = reply.read()
        if status is None:
            return "cancelled"
        if status or not answer:
            token.report_lost(f"The task's process ended with status {status} and no outcome.")
            return "lost"
        token.report(answer)
        return str(json.loads(answer).get("state", "ended"))

    def _watch(
        self, order: dict[str, Any], reply: int, token: TaskToken, on_beat: Callable[[], None]
    ) -> int | None:
        """The child's exit status, or None if the try was cancelled."""
        request = json.dumps({"order": order, "seconds": self.longest_seconds})
        # In a session of its own, it is spared the Ctrl-C that asks a worker to drain.
        child = subprocess.Popen(
            [*self.command, str(reply)],
            stdin=subprocess.PIPE,
            env=self.environment,
            pass_fds=[reply],
            start_new_session=True,
        )
        try:
            # Leaving the block closes the pipe, which ends a child that still runs.
            with child:
                assert child.stdin
                child.stdin.write(f"{request}\n".encode())
                child.stdin.flush()
                while True:
                    with suppress(subprocess.TimeoutExpired):
                        return child.wait(self.heartbeat_seconds)
                    on_beat()
                    if not token.is_awaited():
                        return None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
