"""A DAG's asset condition, as data. `scheduling.conditions` evaluates it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal


@dataclass(frozen=True)
class OnAsset:
    # Of an asset, or of an alias.
    asset_id: int
    # An older event does not count.
    within: timedelta | None = None
    # The asset's newest event is required, and is not used up.
    latest: bool = False
    kind: Literal["asset"] = "asset"


@dataclass(frozen=True)
class AllOf:
    parts: tuple[Condition, ...]
    kind: Literal["all"] = "all"


@dataclass(frozen=True)
class AnyOf:
    parts: tuple[Condition, ...]
    kind: Literal["any"] = "any"


Condition = OnAsset | AllOf | AnyOf


def leaves(condition: Condition) -> Iterator[OnAsset]:
    if isinstance(condition, OnAsset):
        yield condition
    else:
        for part in condition.parts:
            yield from leaves(part)


def joins(condition: Condition) -> bool:
    """Whether it has an AND anywhere."""
    if isinstance(condition, AnyOf):
        return any(map(joins, condition.parts))
    return isinstance(condition, AllOf)
