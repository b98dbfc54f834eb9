"""An attribute that is worked out from others."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class derived(Generic[T]):
    """Unlike a property, it lets a team's subclass use the name for a value of its own."""

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        self._work_out = work_out

    def __get__(self, instance: object, _owner: object = None) -> T:
        return self if instance is None else self._work_out(instance)  # type: ignore[return-value]
