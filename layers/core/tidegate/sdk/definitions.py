"""What DAG files define while they are imported, and where in them."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from tidegate.errors import Invalid
from tidegate.sdk.home.folders import current_home

if TYPE_CHECKING:
    from tidegate.sdk.graph.dag import DAG
    from tidegate.sdk.graph.operator import BaseOperator

_LIBRARY = str(Path(__file__).parent.parent / "_")[:-1]


class Location(NamedTuple):
    file: str
    line: int


# Lines that have called or imported one another, innermost first.
Trail = Sequence[Location]


def is_library_file(file: str) -> bool:
    return file.startswith(_LIBRARY)


def call_stack() -> Iterator[FrameType]:
    """Innermost first."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def own_trail() -> Trail:
    """The lines being run in the folders of the user's home."""
    home = current_home()
    places = (Location(frame.f_code.co_filename, frame.f_lineno) for frame in call_stack())
    return [place for place in places if home and home.holds(place.file)]


def caller() -> Location:
    """The user's line that is being run, past their operators' constructors and their packages."""
    home, of_a_package = current_home(), None
    for frame in call_stack():
        code = frame.f_code
        if not is_library_file(code.co_filename) and code.co_name != "__init__":
            location = Location(code.co_filename, frame.f_lineno)
            if home is None or home.holds(location.file):
                return location
            of_a_package = of_a_package or location
    return of_a_package or Location("", 1)


@dataclass
class Definitions:
    # Each with the globals of the modules that were being imported, innermost first.
    dags: list[tuple[DAG, list[dict[str, Any]]]] = field(default_factory=list)
    # What led to each of those, by its `id`.
    trails: dict[int, Trail] = field(default_factory=dict)
    # The `@dag` functions that have not been called, with their names.
    uncalled: dict[object, tuple[Location, str]] = field(default_factory=dict)
    # Tasks that were made outside any DAG. One may still adopt them.
    strays: list[BaseOperator] = field(default_factory=list)
    # Each with the name of the argument at fault, if there is one, and what led there.
    refusals: list[tuple[Location, str, str | None, Trail]] = field(default_factory=list)
    warnings: list[tuple[Location, str]] = field(default_factory=list)
    # How often something stood in for a name that is refused.
    stand_ins: int = 0

    def add_dag(self, dag: DAG) -> None:
        modules = [frame.f_globals for frame in call_stack() if frame.f_code.co_name == "<module>"]
        self.dags.append((dag, modules))
        self.trails[id(dag)] = own_trail()


_active: ContextVar[Definitions | None] = ContextVar("definitions", default=None)


@contextmanager
def collecting(definitions: Definitions) -> Iterator[None]:
    token = _active.set(definitions)
    try:
        yield
    finally:
        _active.reset(token)


def collected() -> Definitions:
    """Where to note a definition. Outside the loader nobody reads the notes."""
    return _active.get() or Definitions()


def warn(message: str) -> None:
    collected().warnings.append((caller(), message))


def refuse(message: str, location: Location | None = None, argument: str | None = None) -> None:
    """Under the loader the file carries on, so that one check shows all of its problems."""
    definitions = _active.get()
    if definitions is None:
        raise Invalid(message)
    definitions.refusals.append((location or caller(), message, argument, own_trail()))
