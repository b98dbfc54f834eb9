"""Collects errors and warnings, each at a line of the user's."""

import traceback
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from tidegate.errors import TidegateError
from tidegate.loading.argument_lines import line_of
from tidegate.loading.missing_modules import advice_on
from tidegate.loading.result import Problem
from tidegate.sdk.definitions import Location, Trail
from tidegate.sdk.home.folders import Home


class Problems:
    """Sets, because a helper or a loop makes the same mistake many times."""

    def __init__(self, home: Home, dag_files: Collection[str] = ()) -> None:
        self.home = home
        self.errors: set[Problem] = set()
        self.warnings: set[Problem] = set()
        self._dag_files = set(dag_files)
        self._trail: Trail = ()

    def error(self, location: Location, message: str, argument: str | None = None) -> None:
        """One in a helper is also an error of each DAG file that led there."""
        location = line_of(argument, location) if argument else location
        file = self.home.shown(location.file)
        self.errors.add(Problem(file, location.line, message))
        led_here = {self.home.shown(step.file): step.line for step in reversed(self._trail)}
        for name in led_here.keys() & self._dag_files - {file}:
            self.errors.add(Problem.passed_on(name, led_here[name], self.where(location), message))

    def warn(self, location: Location, message: str) -> None:
        self.warnings.add(Problem(self.home.shown(location.file), location.line, message))

    @contextmanager
    def reached_by(self, trail: Trail) -> Iterator[None]:
        before, self._trail = self._trail, trail
        try:
            yield
        finally:
            self._trail = before

    def failure(self, error: BaseException, otherwise: Location, about: str = "") -> None:
        with self.reached_by((*trail_of(error), *self._trail, otherwise)):
            self.error(self.origin(error, otherwise), about + describe(error))

    def where(self, location: Location) -> str:
        return f"{self.home.shown(location.file)}:{location.line}"

    def first_own(self, locations: Iterable[Location], otherwise: Location) -> Location:
        """The first that is in the user's folders."""
        own = (place for place in locations if self.home.holds(place.file))
        return next(own, otherwise)

    def origin(self, error: BaseException, otherwise: Location) -> Location:
        """The innermost line of the user's that led to the error."""
        return self.first_own(trail_of(error), otherwise)


def trail_of(error: BaseException) -> Sequence[Location]:
    frames = traceback.walk_tb(error.__traceback__)
    trail = [Location(frame.f_code.co_filename, line) for frame, line in frames]
    if isinstance(error, SyntaxError) and error.filename:
        trail.append(Location(error.filename, error.lineno or 1))
    return trail[::-1]


def describe(error: BaseException) -> str:
    if isinstance(error, TidegateError):
        return str(error)
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    if isinstance(error, SystemExit):
        return f"The file calls sys.exit({error.code!r}) while it is imported. Remove the call."
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"ModuleNotFoundError: {error}. {advice_on(error.name)}"
    if isinstance(error, KeyError) and _raised_by_environment(error):
        return (
            f"The environment variable {error} is not set. "
            "Set it under [profiles.default.environment] in tidegate.toml."
        )
    # A lone surrogate, as from an undecodable file name, cannot be written.
    return f"{type(error).__name__}: {error}".encode(errors="backslashreplace").decode()


def _raised_by_environment(error: KeyError) -> bool:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return bool(frames) and frames[-1].f_code.co_qualname == "_Environ.__getitem__"
