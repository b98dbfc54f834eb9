"""What is slow to build is kept under the project's `.tidegate/`, named after its inputs."""

import json
import shutil
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from tidegate.model import codec


def fingerprint(*inputs: object) -> str:
    return codec.digest(json.dumps(inputs, sort_keys=True).encode())


def cached(project: Path, kind: str, key: str, build: Callable[[Path], None]) -> Path:
    """The folder that `build` filled for this key. Only the newest of each kind is kept."""
    shelf = _cache(project) / kind
    folder = shelf / key
    if folder.is_dir():
        return folder
    shelf.mkdir(parents=True, exist_ok=True)
    (shelf.parent / ".gitignore").write_text("*\n")
    # Built aside and renamed, so that an interrupted build is never taken for a finished one.
    with tempfile.TemporaryDirectory(dir=shelf.parent) as scratch:
        draft = Path(scratch, key)
        draft.mkdir()
        build(draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another process built the same thing meanwhile.
                raise
    for stale in set(shelf.iterdir()) - {folder}:
        shutil.rmtree(stale, ignore_errors=True)
    return folder


def forget_others(project: Path, kinds: str, wanted: Collection[str]) -> None:
    """Of the kinds that match a glob, only the wanted ones are kept."""
    for shelf in _cache(project).glob(kinds):
        if shelf.name not in wanted:
            shutil.rmtree(shelf, ignore_errors=True)


def _cache(project: Path) -> Path:
    return project.resolve() / ".tidegate" / "bundles"
