"""How many instances a mapped task has, as a formula over what its upstream tasks return."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Fixed:
    count: int
    kind: Literal["fixed"] = "fixed"


@dataclass(frozen=True)
class OfXCom:
    """The length of the value. For a mapped task: how many of its instances pushed one."""

    task_id: str
    name: str
    kind: Literal["xcom"] = "xcom"


@dataclass(frozen=True)
class Combined:
    # `expand` with several arguments, `concat`, `zip`, and `zip` with a fill value.
    by: Literal["product", "sum", "min", "max"]
    parts: tuple[Length, ...]
    kind: Literal["combined"] = "combined"


Length = Fixed | OfXCom | Combined


def sources(length: Length) -> Iterator[OfXCom]:
    if isinstance(length, OfXCom):
        yield length
    elif isinstance(length, Combined):
        for part in length.parts:
            yield from sources(part)
