"""Outlets that a package gives its operators only while they run.

The scheduler takes a task's events only for the outlets in its graph, so they are declared for it.
"""

from pkgutil import resolve_name
from typing import Any

from tidegate.sdk.assets.assets import AssetAlias


def late_outlets(task: Any) -> list[AssetAlias]:
    """cosmos reports each table that dbt has built through an alias of the task's own."""
    if not getattr(task, "emit_datasets", False):
        return []
    if not any(base.__module__.startswith("cosmos.") for base in type(task).__mro__):
        return []
    alias_name = resolve_name("cosmos.dataset:get_dataset_alias_name")
    return [AssetAlias(alias_name(task.dag, task.task_group, task.task_id))]
