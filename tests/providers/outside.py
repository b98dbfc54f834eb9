"""Starts a folder's `services.py`, with packages that Tidegate's environment does without."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
UV = Path(sys.executable).with_name("uv")


def python_with(requirements):
    """The command for a Python that has these packages, and no Tidegate."""
    options = ["--quiet", "--no-project", "--isolated", "--python", sys.executable]
    return [UV, "run", *options, "--with-requirements", requirements, "python"]


@contextmanager
def outside_services(folder=HERE):
    """Their connections, as environment variables."""
    command = [*python_with(HERE / "services.lock"), folder / "services.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield json.loads(process.stdout.readline())
