"""How other commands find a project's running `tidegate dev`.

`dev.json` counts only while `dev.lock` is locked. The system releases the lock however the
process ends, so the file that a killed process leaves behind misleads nobody.
"""

import fcntl
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from tidegate.errors import Refused


@dataclass(frozen=True)
class Dev:
    api_url: str
    aws_endpoint_url: str
    stack: str


def state_folder(project: Path) -> Path:
    return project / ".tidegate"


@contextmanager
def claim(project: Path) -> Iterator[None]:
    """Be the project's only `tidegate dev`."""
    folder = state_folder(project)
    try:
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
        lock = (folder / "dev.lock").open("w")
    except OSError as error:
        raise Refused(f"{folder} cannot be written: {error.strerror}.") from None
    with lock:
        if not _try_lock(lock, fcntl.LOCK_EX):
            # `running` holds the lock for an instant, too.
            time.sleep(0.1)
            if not _try_lock(lock, fcntl.LOCK_EX):
                other = running(project)
                where = f", at {other.api_url}" if other else ""
                raise Refused(f"`tidegate dev` is already running in this project{where}.")
        (folder / "dev.json").unlink(missing_ok=True)
        yield


@contextmanager
def announce(project: Path, dev: Dev) -> Iterator[None]:
    path = state_folder(project) / "dev.json"
    # Whoever waits for the file must never see half of it.
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(asdict(dev), indent=2) + "\n")
    draft.replace(path)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def running(project: Path) -> Dev | None:
    folder = state_folder(project)
    try:
        with (folder / "dev.lock").open() as lock:
            if _try_lock(lock, fcntl.LOCK_SH):
                return None
        return Dev(**json.loads((folder / "dev.json").read_text()))
    except FileNotFoundError:
        return None


def _try_lock(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
