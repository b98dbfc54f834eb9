"""Packages that do not fit in a function. They lie in the stack's bucket, as zip files.

Each part is named after its SHA-256. They are fetched in a process of their own, because that
needs boto3, and the team's version of it may be among them.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from tidegate.errors import Refused
from tidegate.packages.shelf import shelved

INDEX_FILE = "tidegate-packages.json"
FOLDER = "releases/packages/"

_AT_ONCE = 8
_TRIES = 3


@dataclass(frozen=True)
class Index:
    """It ships in a worker's bundle, and lists the parts of each archive."""

    # Empty if the requirements are in the bundle itself.
    requirements: Sequence[str] = ()
    virtualenvs: dict[str, Sequence[str]] = field(default_factory=dict)

    def write(self, bundle: Path) -> None:
        (bundle / INDEX_FILE).write_text(json.dumps(asdict(self), sort_keys=True))


def find_bundle() -> tuple[Path | None, Index]:
    """The folder of this process's worker bundle, if it has one with packages."""
    for folder in map(Path, sys.path):
        if (folder / INDEX_FILE).is_file():
            return folder, Index(**json.loads((folder / INDEX_FILE).read_bytes()))
    return None, Index()


def part_name(part: BufferedIOBase) -> str:
    return f"{hashlib.file_digest(part, 'sha256').hexdigest()}.zip"


def fetched(parts: Sequence[str]) -> Path:
    def fetch(folder: Path) -> None:
        command = [sys.executable, "-P", "-m", __name__, str(folder), *parts]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            why = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise Refused(f"The packages could not be fetched from the stack's bucket: {why}")

    return shelved(hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16], fetch)


def unpack(parts: Sequence[str], folder: Path, read: Callable[[str], IO[bytes]]) -> None:
    """`read` opens a part by its name. Nothing is unzipped before its hash is found right."""
    from concurrent.futures import ThreadPoolExecutor

    def one(name: str) -> None:
        for _ in range(_TRIES - 1):
            # A download that breaks off raises whatever the HTTP library does.
            with suppress(Exception):
                return _unpack_part(name, folder, read)
        return _unpack_part(name, folder, read)

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        list(threads.map(one, parts))


def _unpack_part(name: str, folder: Path, read: Callable[[str], IO[bytes]]) -> None:
    with tempfile.TemporaryFile(dir=folder) as file:
        shutil.copyfileobj(read(name), file, 1 << 20)
        file.seek(0)
        if part_name(file) != name:
            raise Refused(f"{FOLDER}{name} does not have the content that was deployed.")
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                # zipfile's own making of folders is not safe in several threads.
                (folder / entry.filename).parent.mkdir(parents=True, exist_ok=True)
                (folder / entry.filename).unlink(missing_ok=True)
                # Read-only, as in a bundle, so that no task changes them by accident.
                Path(archive.extract(entry, folder)).chmod(entry.external_attr >> 16 & 0o555)


def _main(folder: str, *parts: str) -> None:
    import boto3

    s3, bucket = boto3.client("s3"), os.environ["TIDEGATE_BUCKET"]
    unpack(
        parts, Path(folder), lambda name: s3.get_object(Bucket=bucket, Key=FOLDER + name)["Body"]
    )


if __name__ == "__main__":
    _main(*sys.argv[1:])
