"""Airflow's database sessions. Code may be given one and pass it on, but no query works."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Self

from tidegate.airflow_compat.absent.things import Absent

NEW_SESSION = None


class Session:
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        """Nothing can have been written, so there is nothing to finish."""

    close = commit = flush = rollback = __exit__

    def __getattr__(self, name: str) -> Any:
        return getattr(Absent("session"), name)


def create_session(scoped: bool = True) -> Session:
    return Session()


def provide_session(function: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def with_session(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind_partial(*args).arguments
        return function(*args, **kwargs if "session" in given else {"session": Session()} | kwargs)

    return with_session
