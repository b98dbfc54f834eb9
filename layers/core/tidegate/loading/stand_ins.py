"""Lets a file carry on past an import that fails, so that its other problems show too."""

import builtins
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from tidegate.airflow_compat import table
from tidegate.airflow_compat.refusals import refusal
from tidegate.loading.problems import Problems, describe
from tidegate.loading.source_check import forgives_import
from tidegate.sdk.definitions import Trail, call_stack, collected, own_trail
from tidegate.sdk.graph.dependencies import Node
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.home.folders import Home


class StandIn(Node):
    """It can be called, subclassed and joined to tasks, and does nothing."""

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        collected().stand_ins += 1

    def __call__(self, *_args: Any, **_kwargs: Any) -> "StandIn":
        return StandIn()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return StandIn()

    def __mro_entries__(self, _bases: object) -> tuple[type, ...]:
        return (StandIn,)

    def __or__(self, _other: object) -> Self:
        return self

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return []

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return []


class _Module:
    def __init__(self, name: str) -> None:
        self.__names = table.names_in(name) if table.is_airflow(name) else {}
        self.__module = name

    def __getattr__(self, name: str) -> Any:
        if name in self.__names and not refusal(self.__module, name):
            return table.look_up(self.__module, name)
        return StandIn()


@contextmanager
def standing_in(problems: Problems) -> Iterator[None]:
    """Each import that fails in the user's code is an error, unless that code expects it to."""
    real_import = builtins.__import__

    def forgiving_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        try:
            return real_import(name, globals, locals, fromlist, level)
        except ModuleNotFoundError as error:
            trail = _required_by(problems.home)
            if not trail:
                raise
            refusals = [refusal(name, each) for each in fromlist or [None] if not level]
            with problems.reached_by(trail):
                for message in [each for each in refusals if each] or [describe(error)]:
                    problems.error(trail[0], message)
            collected().stand_ins += 1
            return _Module(name)

    builtins.__import__ = forgiving_import
    try:
        yield
    finally:
        builtins.__import__ = real_import


def _required_by(home: Home) -> Trail:
    """The user's lines that lead to an import of theirs, if none of them can do without it."""
    frames = (frame for frame in call_stack() if frame.f_code.co_filename != __file__)
    if not home.holds(next(frames).f_code.co_filename):
        return ()
    trail = own_trail()
    return () if any(map(forgives_import, trail)) else trail
