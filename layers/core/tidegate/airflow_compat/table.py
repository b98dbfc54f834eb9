"""The one table from Airflow's names to ours."""

from functools import cache
from importlib import import_module
from typing import Any

# A module of ours stands for all that it exports, and `module:name` for one name.
_EVERYTHING = ("tidegate",)
_ASSETS = tuple(
    f"tidegate.sdk.assets:{name}"
    for name in ("Asset", "AssetAll", "AssetAny", "AssetWatcher", "BaseAsset", "Dataset")
)
_DAG = ("tidegate:DAG", "tidegate:dag")
_DECORATORS = ("tidegate:dag", "tidegate:task")
_OPERATOR = ("tidegate:BaseOperator",)
_CONTEXT = ("tidegate:Context", "tidegate:get_current_context")
_EXCEPTIONS = ("tidegate.sdk.exceptions",)
_EMPTY = ("tidegate.operators:EmptyOperator",)
_PYTHON = ("tidegate.operators:PythonOperator", "tidegate:get_current_context")
_TIMETABLES = ("tidegate.timetables",)

MODULES: dict[str, tuple[str, ...]] = {
    "airflow": ("tidegate:DAG", "tidegate:Asset", "tidegate:Dataset", "tidegate:XComArg"),
    "airflow.datasets": _ASSETS,
    "airflow.decorators": _DECORATORS,
    "airflow.exceptions": _EXCEPTIONS,
    "airflow.models": ("tidegate:DAG", *_OPERATOR),
    "airflow.models.baseoperator": _OPERATOR,
    "airflow.models.dag": _DAG,
    "airflow.models.xcom_arg": ("tidegate:XComArg",),
    "airflow.operators.empty": _EMPTY,
    "airflow.operators.python": _PYTHON,
    "airflow.providers.common.compat.sdk": (*_EVERYTHING, *_EXCEPTIONS),
    "airflow.providers.standard.operators.empty": _EMPTY,
    "airflow.providers.standard.operators.python": _PYTHON,
    "airflow.sdk": _EVERYTHING,
    "airflow.sdk.bases.operator": _OPERATOR,
    "airflow.sdk.definitions.asset": _ASSETS,
    "airflow.sdk.definitions.asset.decorators": ("tidegate:asset",),
    "airflow.sdk.definitions.context": _CONTEXT,
    "airflow.sdk.definitions.dag": _DAG,
    "airflow.sdk.definitions.decorators": _DECORATORS,
    "airflow.sdk.exceptions": _EXCEPTIONS,
    "airflow.task.trigger_rule": ("tidegate:TriggerRule",),
    "airflow.timetables.assets": _TIMETABLES,
    "airflow.timetables.base": _TIMETABLES,
    "airflow.timetables.datasets": _TIMETABLES,
    "airflow.timetables.events": _TIMETABLES,
    "airflow.timetables.interval": _TIMETABLES,
    "airflow.timetables.simple": _TIMETABLES,
    "airflow.timetables.trigger": _TIMETABLES,
    "airflow.utils.context": ("tidegate:Context",),
    "airflow.utils.state": ("tidegate:DagRunState", "tidegate:TaskInstanceState"),
    "airflow.utils.trigger_rule": ("tidegate:TriggerRule",),
}

# Names that Airflow has changed. The old one works wherever the new one does.
_RENAMED = {
    "AssetAll": "DatasetAll",
    "AssetAny": "DatasetAny",
    "AssetOrTimeSchedule": "DatasetOrTimeSchedule",
    "AssetTriggeredTimetable": "DatasetTriggeredTimetable",
}


def is_airflow(module: str) -> bool:
    return module.partition(".")[0] == "airflow"


def is_module(name: str) -> bool:
    """True also for the packages on the way to a listed module."""
    return name in MODULES or any(module.startswith(f"{name}.") for module in MODULES)


@cache
def names_in(module: str) -> dict[str, tuple[str, str]]:
    """Each name that an Airflow module offers, with our module and name for it."""
    names = {}
    for entry in MODULES.get(module, ()):
        ours, _, only = entry.partition(":")
        for name in [only] if only else import_module(ours).__all__:
            names[name] = names[_RENAMED.get(name, name)] = (ours, name)
    return names


def look_up(module: str, name: str) -> Any:
    ours, our_name = names_in(module)[name]
    return getattr(import_module(ours), our_name)
