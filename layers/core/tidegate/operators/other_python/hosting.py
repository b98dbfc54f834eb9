"""The task's side of a process that runs its function: the log, and the secrets it asks for."""

import json
import socket
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tidegate import limits
from tidegate.sdk.home.folders import current_home
from tidegate.sdk.secrets.lookup import look_up, mask_secret, store, stored_keys

_SERVED: dict[str, Any] = {
    "look_up": look_up,
    "store": store,
    "keys": stored_keys,
    "mask": mask_secret,
}


def run_logged(
    command: Sequence[str],
    environment: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    descriptors: Sequence[int] = (),
) -> int:
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        cwd=cwd,
        pass_fds=descriptors,
        encoding="utf-8",
        errors="backslashreplace",
    ) as process:
        try:
            assert process.stdout
            while line := process.stdout.readline(limits.XCOM_BYTES):
                print(line.rstrip())
            return process.wait()
        finally:
            process.kill()


@contextmanager
def hosting() -> Iterator[dict[str, Any]]:
    """The arguments for `visit` in the other process, whose questions are answered meanwhile."""
    home = current_home()
    own, theirs = socket.socketpair()
    with own, theirs:
        threading.Thread(target=_serve, args=[own], daemon=True).start()
        yield {
            "descriptor": theirs.fileno(),
            "root": home and str(home.root),
            "home": home and home.encode().decode(),
        }


def _serve(guest: socket.socket) -> None:
    with suppress(OSError), guest.makefile("r") as questions:
        for question in questions:
            name, *arguments = json.loads(question)
            try:
                answer = [_SERVED[name](*arguments), None]
            except Exception as error:  # It is raised where the question was asked.
                answer = [None, str(error)]
            guest.sendall(json.dumps(answer).encode() + b"\n")
