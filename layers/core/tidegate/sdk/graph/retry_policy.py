"""Decides from the exception whether a task is tried again, and when. `retries` is the cap."""

from __future__ import annotations

import pkgutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum

from tidegate.errors import Invalid
from tidegate.sdk.context import Context
from tidegate.sdk.definitions import warn


class RetryAction(Enum):
    RETRY = "retry"
    FAIL = "fail"
    DEFAULT = "default"


@dataclass(frozen=True)
class RetryDecision:
    action: RetryAction = RetryAction.DEFAULT
    retry_delay: timedelta | None = None
    reason: str | None = None

    @classmethod
    def fail(cls, reason: str | None = None) -> RetryDecision:
        return cls(RetryAction.FAIL, reason=reason)

    @classmethod
    def retry(cls, delay: timedelta | None = None, reason: str | None = None) -> RetryDecision:
        return cls(RetryAction.RETRY, delay, reason)

    @classmethod
    def default(cls) -> RetryDecision:
        return cls()


class RetryPolicy(ABC):
    @abstractmethod
    def evaluate(
        self,
        exception: BaseException,
        try_number: int,
        max_tries: int,
        context: Context | None = None,
    ) -> RetryDecision:
        """Called in the worker, after a try has failed."""


@dataclass
class RetryRule:
    """`exception` is a class, its dotted path, or a list of those."""

    exception: type[BaseException] | str | list[type[BaseException] | str]
    action: RetryAction = RetryAction.RETRY
    retry_delay: timedelta | None = None
    reason: str | None = None
    match_subclasses: bool = True

    def __post_init__(self) -> None:
        given = self.exception if isinstance(self.exception, list | tuple) else [self.exception]
        self._kinds = tuple(kind for kind in map(_exception_class, given) if kind)

    def matches(self, exc: BaseException) -> bool:
        return isinstance(exc, self._kinds) if self.match_subclasses else type(exc) in self._kinds


def _exception_class(given: object) -> type[BaseException] | None:
    try:
        kind = pkgutil.resolve_name(given) if isinstance(given, str) else given
    except (ImportError, AttributeError, ValueError):
        warn(
            f"The RetryRule for {given!r} never matches, since that cannot be imported. "
            "Correct the path, or list its package in requirements.txt."
        )
        return None
    if not (isinstance(kind, type) and issubclass(kind, BaseException)):
        raise Invalid(
            f"A RetryRule for {given!r} would never match. Give an exception class, or a path "
            "that can be imported, such as 'builtins.ValueError'."
        )
    return kind


@dataclass
class ExceptionRetryPolicy(RetryPolicy):
    """The first rule that matches decides."""

    rules: list[RetryRule]
    default: RetryAction = RetryAction.DEFAULT

    def evaluate(
        self,
        exception: BaseException,
        try_number: int,
        max_tries: int,
        context: Context | None = None,
    ) -> RetryDecision:
        rule = next((rule for rule in self.rules if rule.matches(exception)), None)
        if rule is None:
            return RetryDecision(self.default)
        return RetryDecision(rule.action, rule.retry_delay, rule.reason)
