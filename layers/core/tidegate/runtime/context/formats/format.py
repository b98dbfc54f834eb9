"""What every format is."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Format(NamedTuple):
    fits: Callable[[Any], bool]
    # What it gives may hold values of any format, which `read` gets as they were.
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def of_kind(*kinds: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kinds)
