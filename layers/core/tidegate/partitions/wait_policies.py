"""How much of its window a rollup waits for."""

from dataclasses import dataclass
from typing import Any

from tidegate.errors import Invalid
from tidegate.partitions.base import Part


class WaitPolicy(Part):
    def is_satisfied(self, matched: int, expected: int) -> bool:
        """Whether `matched` of a window's `expected` members are enough."""
        raise NotImplementedError("is_satisfied is not defined")


@dataclass(frozen=True)
class WaitForAll(WaitPolicy):
    """Every member."""

    @property
    def summary(self) -> str:
        return "all"

    def is_satisfied(self, matched: int, expected: int) -> bool:
        return matched >= expected


@dataclass(frozen=True)
class MinimumCount(WaitPolicy):
    """At least `n` members, or with a negative `n` all but that many.

    A whole window is always enough, so `MinimumCount(30)` does not hold February for ever.
    """

    n: int

    def __post_init__(self) -> None:
        if type(self.n) is not int or self.n == 0:
            raise Invalid(f"MinimumCount takes a whole number other than 0, not {self.n!r}.")

    @property
    def summary(self) -> str:
        return f"at least {self.n}" if self.n > 0 else f"all but {-self.n}"

    def is_satisfied(self, matched: int, expected: int) -> bool:
        return matched >= (min(self.n, expected) if self.n > 0 else expected + self.n)

    def _stored_arguments(self) -> dict[str, Any]:
        return {"n": self.n}
