"""The one table from Airflow's names to ours."""

from functools import cache
from importlib import import_module
from typing import Any

from tidegate.airflow_compat.names import airflow2, authoring, core

_PARTS = (authoring.MODULES, core.MODULES, airflow2.MODULES)
MODULES: dict[str, tuple[str, ...]] = {
    module: tuple(entry for part in _PARTS for entry in part.get(module, ()))
    for listing in _PARTS
    for module in listing
}
_PACKAGES = {module.rsplit(".", up)[0] for module in MODULES for up in range(module.count(".") + 1)}

# Names that Airflow has changed. The old one works wherever the new one does.
_RENAMED = {
    "AssetAlias": "DatasetAlias",
    "AssetAll": "DatasetAll",
    "AssetAny": "DatasetAny",
    "AssetOrTimeSchedule": "DatasetOrTimeSchedule",
    "AssetTriggeredTimetable": "DatasetTriggeredTimetable",
    "EmptyOperator": "DummyOperator",
}
# Ours, where Airflow has another name.
_THEIRS = {"DagRunView": "DagRun", "TaskInstanceView": "TaskInstance"}


def is_airflow(module: str) -> bool:
    return module.partition(".")[0] == "airflow"


def is_module(name: str) -> bool:
    """True also for the packages on the way to a listed module."""
    return name in _PACKAGES


@cache
def names_in(module: str) -> dict[str, tuple[str, str]]:
    """Each name that an Airflow module offers, with our module and name for it."""
    names = {}
    for entry in MODULES.get(module, ()):
        ours, _, only = entry.partition(":")
        for each in only.split() or import_module(ours).__all__:
            alias, _, name = each.rpartition("=")
            names[alias or _THEIRS.get(name, name)] = (ours, name)
            if name in _RENAMED:
                names[_RENAMED[name]] = (ours, name)
    return names


def look_up(module: str, name: str) -> Any:
    ours, our_name = names_in(module)[name]
    return getattr(import_module(ours), our_name) if our_name else import_module(ours)
