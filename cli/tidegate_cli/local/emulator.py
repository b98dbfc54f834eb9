"""Starts and stops ministack."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tidegate.errors import Refused
from tidegate.packages.shelf import SHELF_VARIABLE
from tidegate_cli.local import sandbox
from tidegate_cli.local.keeper import kept

_START_SECONDS = 60
# Settings that the user may have made for an emulator of their own.
_FOREIGN_PREFIXES = ("MINISTACK_", "LOCALSTACK_", "DOCKER_")
_FOREIGN_NAMES = ("SERVICES", "USE_SSL", "PERSIST_STATE", "S3_PERSIST", "LAMBDA_STRICT")


@dataclass(frozen=True)
class Emulator:
    port: int
    log: Path
    process: subprocess.Popen[bytes]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def require_alive(self) -> None:
        if self.process.poll() is not None:
            raise Refused(f"The emulator has stopped; its log is {self.log}.")

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            self.require_alive()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.05)
        raise Refused(f"The emulator did not start in {_START_SECONDS} s; its log is {self.log}.")


@contextmanager
def launch(log: Path, *, enforce_roles: bool = True) -> Iterator[Emulator]:
    """Returns at once, so that other work can be done while it starts. It starts empty."""
    port = _free_port()
    # -P: a file in the current folder must not stand in for a module.
    command = [sys.executable, "-P", "-m", "tidegate_cli.local.patient_ministack"]
    # What functions fetch would else stay in this machine's /tmp, and differ with each edit.
    shelf = log.resolve().with_name("packages")
    shutil.rmtree(shelf, ignore_errors=True)
    environment = _environment(port, enforce_roles) | {SHELF_VARIABLE: str(shelf)}
    with (
        log.open("wb") as stream,
        kept(command, env=environment, stdout=stream, stderr=stream) as process,
    ):
        yield Emulator(port, log, process)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    return port


def _environment(port: int, enforce_roles: bool) -> dict[str, str]:
    """The stack's functions inherit this."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_FOREIGN_PREFIXES) and name not in _FOREIGN_NAMES
    }
    sandbox.seal(environment, f"http://127.0.0.1:{port}")
    return environment | {
        "AUTH": str(enforce_roles).lower(),
        "GATEWAY_PORT": str(port),
        "LAMBDA_EXECUTOR": "local",
        # By default it listens on every interface, on more ports, and removes Docker containers.
        "BIND_HOST": "127.0.0.1",
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        "DOCKER_HOST": f"unix://{os.devnull}/none",
        "LOG_LEVEL": "INFO",
        "PYTHONUNBUFFERED": "1",
        # As on Lambda.
        "TZ": "UTC",
    }
