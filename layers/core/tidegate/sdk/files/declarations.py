"""Finds the assets that DAGs name and that files declare, for the loader and for a worker."""

import os
import sys
from collections.abc import Collection, Iterator

from tidegate.sdk.assets.assets import DECLARED, Asset, BaseAsset, NamedAsset
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.home.folders import Home


def scheduled_on(dag: DAG) -> Iterator[NamedAsset]:
    given = getattr(dag.schedule, "asset_condition", dag.schedule)
    for part in given if isinstance(given, Collection) else [given]:
        if isinstance(part, BaseAsset):
            yield from part.named()


def assets_of(dag: DAG) -> list[Asset]:
    of_tasks = (each for task in dag.tasks for each in (*task.outlets, *task.inlets))
    return [each for each in (*scheduled_on(dag), *of_tasks) if isinstance(each, Asset)]


def declared_in(home: Home) -> Iterator[tuple[str, Asset]]:
    """The assets with watchers, checks or the like, each with the imported file that made it."""
    # By way of `__dict__`, since a lazy module answers any other attribute by importing.
    for namespace in [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]:
        for asset in namespace.get(DECLARED, ()):
            if home.holds(path := os.path.normpath(namespace.get("__file__") or "")):
                yield home.file_name(path), asset
