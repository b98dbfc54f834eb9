"""The folder in which a worker keeps what it has fetched or built, from one try to the next."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from tidegate.errors import Refused

SHELF_VARIABLE = "TIDEGATE_SHELF"


def shelf() -> Path:
    usual = Path(tempfile.gettempdir(), f"tidegate-packages-{os.getuid()}")
    folder = Path(os.environ.get(SHELF_VARIABLE) or usual)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise Refused(f"{folder} belongs to another user, so no code is run from it.")
    return folder


def shelved(name: str, fill: Callable[[Path], None]) -> Path:
    """The folder that `fill` has filled, once for all the processes of this machine."""
    import fcntl  # Windows has none, and only loads DAG files.

    folder = shelf() / name
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            # Renamed when it is whole. What a killed process has left of it goes first.
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            fill(draft)
            draft.rename(folder)
    return folder
