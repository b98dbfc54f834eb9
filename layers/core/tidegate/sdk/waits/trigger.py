"""Airflow's triggers, with no triggerer: a worker runs one for a moment at a time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from tidegate.sdk.logs import Logs


@dataclass
class TriggerEvent:
    payload: Any = None


class TaskEndEvent(TriggerEvent):
    """Ends the task, and none of the operator's methods is called."""

    def __init__(self, *, xcoms: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.xcoms = xcoms or {}


class TaskSuccessEvent(TaskEndEvent):
    pass


class TaskFailedEvent(TaskEndEvent):
    pass


class TaskSkippedEvent(TaskEndEvent):
    pass


@dataclass
class StartTriggerArgs:
    """What an operator with `start_from_trigger` defers to, in the place of `execute`."""

    trigger_cls: str
    next_method: str
    trigger_kwargs: dict[str, Any] | None = None
    next_kwargs: dict[str, Any] | None = None
    timeout: timedelta | None = None


class BaseTrigger(ABC, Logs):
    """It is built anew for each slice, so `run` starts from its top each time."""

    # The context's `ti`, while a task waits for it.
    task_instance: Any = None
    # Tells apart the deferrals of one try.
    trigger_id: int | None = None

    def __init__(self, **kwargs: Any) -> None:
        """Subclasses pass on what they do not take, as they may in Airflow."""

    @abstractmethod
    def serialize(self) -> tuple[str, dict[str, Any]]:
        """The path of its class, and the arguments that build it again."""

    @abstractmethod
    def run(self) -> AsyncIterator[TriggerEvent]:
        """An async generator. Its first event resumes the task."""

    async def cleanup(self) -> None:
        """Called at the end of each slice."""

    async def on_kill(self) -> None:
        """Stop the outside job: the task was cancelled or cleared, or has timed out."""


class BaseEventTrigger(BaseTrigger):
    """A trigger that an `AssetWatcher` may use."""

    asset_state_store: Any = None
