"""Exceptions that a task raises to say how it ends."""

__all__ = ["AirflowException", "AirflowFailException", "AirflowSkipException"]


class AirflowException(Exception):
    """Fails this try, as any other exception does."""


class AirflowSkipException(AirflowException):
    """Marks the task as skipped. It publishes no asset events."""


class AirflowFailException(AirflowException):
    """Fails the task, and gives up its remaining retries."""
