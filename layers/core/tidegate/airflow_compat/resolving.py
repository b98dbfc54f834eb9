"""What an Airflow path gives. The table answers first, and the survey for the rest."""

import json
from functools import cache
from importlib import import_module
from typing import Any

from tidegate.airflow_compat import installed, survey, table
from tidegate.airflow_compat.absent.things import Absent
from tidegate.sdk.exceptions import AirflowException
from tidegate.sdk.home.plugins import macros_of

_MACROS = ("airflow.macros", "airflow.sdk.execution_time.macros")
_BASES = {"error": AirflowException, "warning": DeprecationWarning}


def is_module(name: str) -> bool:
    return table.is_module(name) or survey.is_module(name) or bool(_plugins_macros(name))


def _plugins_macros(module: str) -> dict[str, Any]:
    """Airflow makes a module of each plugin's macros."""
    package, _, plugin = module.rpartition(".")
    macros = macros_of(plugin) if package in _MACROS and not plugin.startswith("_") else None
    return vars(macros) if macros else {}


def source_of(module: str, name: str) -> tuple[str, str] | None:
    """The module to take it from, and its name there, which is empty if it is that module."""
    if name in table.names_in(module):
        return table.names_in(module)[name]
    if name.startswith("_") or not (thing := survey.thing_at(f"{module}.{name}")):
        return None
    # Those of the same name come first.
    for path in sorted(thing.paths, key=lambda path: not path.endswith(f".{name}")):
        other, _, other_name = path.rpartition(".")
        if other_name in table.names_in(other):
            return table.names_in(other)[other_name]
    if thing.kind != "import":
        return None
    source, _, source_name = thing.detail.partition(":")
    return source, source_name


def unmatched(module: str, name: str) -> survey.Thing | None:
    """What Airflow has there, if that is not a module and Tidegate has nothing like it."""
    path = f"{module}.{name}"
    if name.startswith("__") or source_of(module, name) or table.is_module(path):
        return None
    return survey.thing_at(path)


def has(module: str, name: str) -> bool:
    if source_of(module, name) or unmatched(module, name) or name in _plugins_macros(module):
        return True
    path = f"{module}.{name}"
    return not name.startswith("__") and (is_module(path) or installed.is_installed(path))


def look_up(module: str, name: str) -> Any:
    if source := source_of(module, name):
        found = import_module(source[0])
        return getattr(found, source[1]) if source[1] else found
    if thing := unmatched(module, name):
        return _made_for(thing)
    return _plugins_macros(module).get(name) or import_module(f"{module}.{name}")


@cache
def _made_for(thing: survey.Thing) -> Any:
    path = min(thing.paths, key=len)
    if thing.kind == "value":
        return json.loads(thing.detail)
    if thing.kind in _BASES:
        return type(path.rpartition(".")[2], (_BASES[thing.kind],), {})
    return Absent(path)
