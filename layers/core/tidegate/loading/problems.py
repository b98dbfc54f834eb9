"""Collects errors and warnings, each at a line of the user's."""

import traceback
from collections.abc import Iterable

from tidegate.errors import TidegateError
from tidegate.loading.argument_lines import line_of
from tidegate.loading.result import Problem
from tidegate.sdk.definitions import Location
from tidegate.sdk.home.folders import Home


class Problems:
    """Sets, because a helper or a loop makes the same mistake many times."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.errors: set[Problem] = set()
        self.warnings: set[Problem] = set()

    def error(self, location: Location, message: str, argument: str | None = None) -> None:
        location = line_of(argument, location) if argument else location
        self.errors.add(Problem(self.home.shown(location.file), location.line, message))

    def warn(self, location: Location, message: str) -> None:
        self.warnings.add(Problem(self.home.shown(location.file), location.line, message))

    def where(self, location: Location) -> str:
        return f"{self.home.shown(location.file)}:{location.line}"

    def first_own(self, locations: Iterable[Location], otherwise: Location) -> Location:
        """The first that is in the user's folder."""
        own = (place for place in locations if self.home.holds(place.file))
        return next(own, otherwise)

    def origin(self, error: BaseException, otherwise: Location) -> Location:
        """The innermost line of the user's that led to the error."""
        trail = [
            Location(frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        if isinstance(error, SyntaxError) and error.filename:
            trail.append(Location(error.filename, error.lineno or 1))
        return self.first_own(reversed(trail), otherwise)


def describe(error: BaseException) -> str:
    if isinstance(error, TidegateError):
        return str(error)
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    if isinstance(error, SystemExit):
        return f"The file calls sys.exit({error.code!r}) while it is imported. Remove the call."
    if isinstance(error, ModuleNotFoundError):
        return (
            f"ModuleNotFoundError: {error}. "
            "If it is a package, list it in requirements.txt and install it."
        )
    return f"{type(error).__name__}: {error}"
