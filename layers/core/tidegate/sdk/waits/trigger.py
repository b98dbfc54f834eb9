"""Airflow's triggers, with no triggerer: a worker runs one for a moment at a time."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any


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


class BaseTrigger(ABC):
    """It is built anew for each slice, so `run` starts from its top each time."""

    # The context's `ti`, while a task waits for it.
    task_instance: Any = None

    def __init__(self, **kwargs: Any) -> None:  # noqa: B027
        """Subclasses pass on what they do not take, as they may in Airflow."""

    @property
    def log(self) -> logging.Logger:
        return logging.getLogger("airflow.task")

    @abstractmethod
    def serialize(self) -> tuple[str, dict[str, Any]]:
        """The path of its class, and the arguments that build it again."""

    @abstractmethod
    def run(self) -> AsyncIterator[TriggerEvent]:
        """An async generator. Its first event resumes the task."""

    async def cleanup(self) -> None:  # noqa: B027
        """Called at the end of each slice."""


class BaseEventTrigger(BaseTrigger):
    """A trigger that an `AssetWatcher` may use."""
