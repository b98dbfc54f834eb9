"""Exceptions that a task raises to say how it ends."""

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


class AirflowNotFoundException(AirflowException):
    """Something that the task needs does not exist."""


class AirflowBadRequest(AirflowException):
    """The task was asked for something that makes no sense."""


class AirflowConfigException(AirflowException):
    """A setting is wrong."""


class AirflowOptionalProviderFeatureException(AirflowException):
    """An optional package is missing."""
