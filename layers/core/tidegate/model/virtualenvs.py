"""What a deploy must know of a task that runs in a virtualenv."""

from collections.abc import Sequence
from dataclasses import dataclass

from tidegate.model import codec


@dataclass(frozen=True, kw_only=True)
class TaskVirtualenv:
    # The lines of its requirements file, or None if they are known only when the task runs.
    requirements: tuple[str, ...] | None
    # Where the task is made, relative to the project.
    file: str
    line: int

    @property
    def key(self) -> str:
        return "" if self.requirements is None else virtualenv_key(self.requirements)


def virtualenv_key(requirements: Sequence[str]) -> str:
    """Tasks with the same requirements share one."""
    return codec.digest("\n".join(sorted(requirements)).encode())[:16]
