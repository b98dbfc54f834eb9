"""What the loader and its child process tell each other, and the files that carry it."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tidegate.loading.result import Problem
from tidegate.model.manifest import Graph, Manifest
from tidegate.sdk.home.folders import Home
from tidegate.settings import Settings

REQUEST = "request.json"
ANSWER = "answer.json"
# If the child dies, these name the DAG file that it was importing, and hold its stack.
CURRENT_FILE = "current-file"
LAST_WORDS = "last-words"


@dataclass(frozen=True, kw_only=True)
class Request:
    home: Home
    # From the project's root: the files that may define DAGs, and all that can be imported.
    files: tuple[str, ...]
    modules: tuple[str, ...]
    # Not to be run, such as one that has ended an earlier child.
    left_out: tuple[str, ...] = ()
    code: str
    settings: Settings
    extra_path: tuple[Path, ...]
    import_seconds: float
    now: datetime


@dataclass(frozen=True)
class Answer:
    manifest: Manifest
    graphs: tuple[Graph, ...]
    errors: tuple[Problem, ...]
    warnings: tuple[Problem, ...]
    dag_files: tuple[str, ...]


def took_too_long(file: str, seconds: float) -> str:
    return (
        f"Importing {Path(file).name} took more than the limit of {seconds:g} seconds. "
        "Move slow work into a task."
    )
