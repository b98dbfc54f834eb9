"""What a built-in wait may look at, to learn whether it is over. The worker provides it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

from tidegate.errors import Refused

if TYPE_CHECKING:
    from tidegate.model.events import AssetEvent
    from tidegate.model.manifest import Graph, Manifest
    from tidegate.model.orders import AwaitedRun
    from tidegate.model.questions import Question
    from tidegate.model.runs import Run
    from tidegate.model.topics import Signal


class WaitContext(Protocol):
    run: Run
    # What is put here is there again in the try's next invocation.
    kept: dict[str, Any]
    # Makes a boto3 client.
    aws: Callable[..., Any]

    def now(self) -> datetime: ...

    def graph(self, digest: str) -> Graph: ...

    def manifest(self) -> Manifest:
        """The current release's, since that decides what the stack listens to."""

    def signals(self, name: str, since: datetime) -> Iterator[Signal]:
        """Oldest first."""

    def latest_event(self, asset_id: int) -> AssetEvent | None: ...

    def question(self, task_id: str, map_index: int, try_number: int) -> Question | None: ...

    def find_run(self, awaited: AwaitedRun) -> Run | None: ...

    def task_states(self, run: Run, task_id: str) -> list[str | None]:
        """One for each instance, and `[None]` if the run has no such task."""


_contexts: list[WaitContext] = []


def wait_context() -> WaitContext:
    if not _contexts:
        raise Refused("This can be waited for only while a task runs. Try it with dag.test().")
    return _contexts[-1]


@contextmanager
def waiting_in(given: WaitContext) -> Iterator[None]:
    _contexts.append(given)
    try:
        yield
    finally:
        _contexts.pop()
