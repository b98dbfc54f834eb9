"""What only Airflow's server reads: metrics, lineage and its pages' permissions.

Providers call these in passing. Nothing here has any effect, and docs/providers.md lists it all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self


class _Timer:
    duration = 0.0

    def start(self) -> Self:
        return self

    def stop(self, *_args: object, **_kwargs: object) -> None:
        pass

    __enter__ = start
    __exit__ = stop


class Stats:
    @staticmethod
    def incr(*_args: object, **_kwargs: object) -> None:
        pass

    decr = gauge = timing = incr

    @staticmethod
    def timer(*_args: object, **_kwargs: object) -> _Timer:
        return _Timer()


@dataclass
class HookLineage:
    inputs: list[Any] = field(default_factory=list)
    outputs: list[Any] = field(default_factory=list)
    extra: list[Any] = field(default_factory=list)


class HookLineageCollector:
    has_collected = False
    # Without it, the compat provider would patch in a collector of its own.
    _extra: Sequence[Any] = ()

    @property
    def collected_assets(self) -> HookLineage:
        return HookLineage()

    def add_extra(self, *_args: object, **_kwargs: object) -> None:
        pass

    add_input_asset = add_output_asset = create_asset = add_extra


def get_hook_lineage_collector() -> HookLineageCollector:
    return HookLineageCollector()


@dataclass
class AssetDetails:
    id: str | None = None


def expand_alias_to_assets(*_args: object, **_kwargs: object) -> list[Any]:
    return []
