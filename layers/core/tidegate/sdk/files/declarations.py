"""Finds the assets that DAGs name and that files declare, for the loader and for a worker."""

import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from tidegate.sdk.assets.assets import DECLARED, Asset, BaseAsset, NamedAsset
from tidegate.sdk.graph.dag import DAG


def scheduled_on(dag: DAG) -> Iterator[NamedAsset]:
    given = getattr(dag.schedule, "asset_condition", dag.schedule)
    for part in given if isinstance(given, Collection) else [given]:
        if isinstance(part, BaseAsset):
            yield from part.named()


def assets_of(dag: DAG) -> list[Asset]:
    of_tasks = (each for task in dag.tasks for each in (*task.outlets, *task.inlets))
    return [each for each in (*scheduled_on(dag), *of_tasks) if isinstance(each, Asset)]


def declared_under(root: Path) -> Iterator[tuple[str, Asset]]:
    """The assets with watchers, checks or the like, each with the imported file that made it."""
    # By way of `__dict__`, since a lazy module answers any other attribute by importing.
    for namespace in [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]:
        for asset in namespace.get(DECLARED, ()):
            path = Path(namespace.get("__file__") or "")
            if path.is_relative_to(root):
                yield path.relative_to(root).as_posix(), asset
