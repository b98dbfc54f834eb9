"""Exceptions that a task raises to say how it ends."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from tidegate.errors import Invalid, NotFound
from tidegate.sdk.values import duration, optional

if TYPE_CHECKING:
    from tidegate.sdk.waits.trigger import BaseTrigger

__all__ = [
    "AirflowBadRequest",
    "AirflowConfigException",
    "AirflowException",
    "AirflowFailException",
    "AirflowNotFoundException",
    "AirflowOptionalProviderFeatureException",
    "AirflowSensorTimeout",
    "AirflowSkipException",
    "AirflowTaskTimeout",
    "TaskDeferralError",
    "TaskDeferralTimeout",
    "TaskDeferred",
]


class AirflowException(Exception):
    """Fails this try, as any other exception does."""


class AirflowSkipException(AirflowException):
    """Marks the task as skipped. It publishes no asset events."""


class AirflowFailException(AirflowException):
    """Fails the task, and gives up its remaining retries."""


class AirflowSensorTimeout(AirflowFailException):
    """What was waited for did not come in time."""


class AirflowTaskTimeout(BaseException):
    """The try has outrun its `execution_timeout`. `except Exception` does not catch it."""


class TaskDeferred(BaseException):
    """Parks the task until the trigger fires. `BaseOperator.defer` raises it."""

    def __init__(
        self,
        *,
        trigger: BaseTrigger,
        method_name: str,
        kwargs: dict[str, Any] | None = None,
        timeout: timedelta | float | None = None,
    ) -> None:
        self.trigger = trigger
        self.method_name = method_name
        self.kwargs = kwargs
        self.timeout = optional(duration, "timeout", timeout)


class TaskDeferralError(AirflowException):
    """The trigger raised an exception, or ended with no event."""


class TaskDeferralTimeout(AirflowException):
    """The trigger did not fire in time."""


class AirflowNotFoundException(AirflowException):
    """Something that the task needs does not exist."""


class AirflowBadRequest(AirflowException):
    """The task was asked for something that makes no sense."""


class AirflowConfigException(AirflowException):
    """A setting is wrong."""


class AirflowOptionalProviderFeatureException(AirflowException):
    """An optional package is missing."""


# Tidegate's own errors, under the names that teams catch them by.


class AirflowDagCycleException(Invalid, AirflowException): ...


class DuplicateTaskIdFound(Invalid, AirflowException): ...


class TaskNotFound(NotFound, AirflowNotFoundException): ...
