"""Lets a file carry on past an import that is refused, so that its other problems show too."""

import builtins
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from tidegate.airflow_compat import table
from tidegate.airflow_compat.importer import UnsupportedImport
from tidegate.sdk.definitions import Location, caller, collected
from tidegate.sdk.graph.dependencies import Node
from tidegate.sdk.graph.operator import BaseOperator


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
        self.__names = table.names_in(name)
        self.__module = name

    def __getattr__(self, name: str) -> Any:
        return table.look_up(self.__module, name) if name in self.__names else StandIn()


@contextmanager
def standing_in(refused: Collection[Location]) -> Iterator[None]:
    """Only for the imports on these lines: elsewhere a file may expect an ImportError."""
    real_import = builtins.__import__

    def forgiving_import(name: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return real_import(name, *args, **kwargs)
        except UnsupportedImport:
            if caller() not in refused:
                raise
            return _Module(name)

    if refused:
        builtins.__import__ = forgiving_import
    try:
        yield
    finally:
        builtins.__import__ = real_import
