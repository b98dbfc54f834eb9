"""Deadline alerts: what to call if a run has not succeeded in time."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from tidegate.errors import Invalid
from tidegate.sdk.secrets.variables import Variable
from tidegate.sdk.values import moment, whole_number

__all__ = [
    "AsyncCallback",
    "DeadlineAlert",
    "DeadlineReference",
    "SyncCallback",
    "VariableInterval",
]

_RUNS_IN_AN_AVERAGE = 10
# A deadline must be a date that there is.
_LONGEST_INTERVAL = timedelta(days=100 * 365)


class Callback:
    """A function or a notifier's class, or the dotted path of one, with its arguments."""

    def __init__(
        self, callback_callable: Callable[..., Any] | str, kwargs: dict[str, Any] | None = None
    ) -> None:
        if kwargs and "context" in kwargs:
            raise Invalid("Leave context out of kwargs: a callback that takes it is given it.")
        self.function = _found(callback_callable)
        self.kwargs = kwargs or {}


class AsyncCallback(Callback):
    """Both kinds run in a worker, and what they return is awaited if it can be."""


class SyncCallback(Callback):
    def __init__(
        self,
        callback_callable: Callable[..., Any] | str,
        kwargs: dict[str, Any] | None = None,
        executor: str | None = None,
    ) -> None:
        """Like all callbacks it runs in the default profile, whatever its `executor`."""
        super().__init__(callback_callable, kwargs)
        self.executor = executor


def _found(given: object) -> Callable[..., Any]:
    try:
        function = pkgutil.resolve_name(given.strip()) if isinstance(given, str) else given
    except (ImportError, AttributeError, ValueError) as error:
        raise Invalid(f"The callback {given!r} cannot be imported: {error}.") from None
    if not callable(function):
        hint = " Give the function itself, with no brackets." if inspect.isawaitable(given) else ""
        raise Invalid(f"A callback must be a function or a class, not {given!r:.80}.{hint}")
    found: Callable[..., Any] = function
    return found


@dataclass(frozen=True)
class Reference:
    kind: Literal["logical_date", "queued_at", "fixed", "average_runtime"]
    fixed: datetime | None = None
    max_runs: int = 0
    min_runs: int = 0


class DeadlineReference:
    """The moment from which a deadline's interval counts."""

    DAGRUN_LOGICAL_DATE = Reference("logical_date")
    DAGRUN_QUEUED_AT = Reference("queued_at")

    @staticmethod
    def FIXED_DATETIME(dt: datetime) -> Reference:
        return Reference("fixed", fixed=moment("dt", dt))

    @staticmethod
    def AVERAGE_RUNTIME(max_runs: int = 0, min_runs: int | None = None) -> Reference:
        most = whole_number("max_runs", max_runs or _RUNS_IN_AN_AVERAGE, least=1)
        least = most if min_runs is None else whole_number("min_runs", min_runs, least=1)
        if least > most:
            raise Invalid(f"min_runs is {least}, which is more than max_runs, {most}.")
        return Reference("average_runtime", max_runs=most, min_runs=least)


@dataclass(frozen=True)
class VariableInterval:
    """As many seconds as a variable says when the DAG file is imported."""

    key: str

    def resolve(self) -> timedelta:
        seconds = Variable.get(self.key)
        try:
            return timedelta(seconds=int(seconds))
        except (TypeError, ValueError, OverflowError):
            raise Invalid(f"The variable {self.key} must hold seconds, not {seconds!r}.") from None


class DeadlineAlert:
    def __init__(
        self,
        reference: Reference,
        interval: timedelta | VariableInterval,
        callback: Callback,
        name: str | None = None,
    ) -> None:
        if isinstance(interval, VariableInterval):
            interval = interval.resolve()
        if not isinstance(reference, Reference):
            raise Invalid(
                "reference must be DeadlineReference.DAGRUN_QUEUED_AT, .DAGRUN_LOGICAL_DATE, "
                ".FIXED_DATETIME(...) or .AVERAGE_RUNTIME(...)."
            )
        if not isinstance(interval, timedelta) or abs(interval) > _LONGEST_INTERVAL:
            raise Invalid(f"interval must be a timedelta of up to 100 years, not {interval!r}.")
        if not isinstance(callback, Callback):
            raise Invalid("callback must be a SyncCallback or an AsyncCallback.")
        self.reference = reference
        self.interval = interval
        self.callback = callback
        self.name = name


def deadline_list(given: object) -> list[DeadlineAlert]:
    alerts: list[Any] = list(given) if isinstance(given, Iterable) else [given] if given else []
    if not all(isinstance(each, DeadlineAlert) for each in alerts):
        raise Invalid(f"deadline must be a DeadlineAlert or a list of them, not {given!r:.80}.")
    return alerts
