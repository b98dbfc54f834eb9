"""The options in force while a project's code runs, and where each comes from.

They ship with the code, so that a worker builds the graph that the loader saw, and a run keeps the
options that it started with.
"""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tidegate.sdk.providers import default_option

if TYPE_CHECKING:
    from tidegate.settings import Settings

# By `section.key`, in lower case.
Options = Mapping[str, str]

_PREFIX = "AIRFLOW__"
_BASE_URL = "api.base_url"
_CONSOLE = "tidegate.console_url"
_SEMANTICS = "tidegate.schedule_semantics"
# Options that Airflow has moved. Either name gives what was set under the other.
_MOVED = {
    "core.base_log_folder": "logging.base_log_folder",
    "core.dag_concurrency": "core.max_active_tasks_per_dag",
    "core.logging_level": "logging.logging_level",
    "core.remote_base_log_folder": "logging.remote_base_log_folder",
    "core.remote_logging": "logging.remote_logging",
    "core.sql_alchemy_conn": "database.sql_alchemy_conn",
    "webserver.base_url": "api.base_url",
    "webserver.instance_name": "api.instance_name",
}
_OTHER_NAME = _MOVED | {new: old for old, new in _MOVED.items()}
_OWN_DEFAULTS = {
    # Waiting holds no worker here, so it is the better choice wherever an operator offers it.
    "operators.default_deferrable": "True",
    # These write a variable while the DAG file is imported.
    "cosmos.enable_cache_dbt_ls": "False",
    "cosmos.enable_cache_dbt_yaml_selectors": "False",
}

# Not a context variable, so that the threads which a task starts see it too.
_in_force: list[Options] = [{}]


def options_of(settings: Settings) -> dict[str, str]:
    """What a project sets. The default profile's variables count for every profile."""
    options = {
        "core.default_timezone": settings.timezone,
        "core.dags_are_paused_at_creation": str(settings.start_paused),
        _SEMANTICS: settings.schedule_semantics,
    }
    if settings.console.url:
        options[_CONSOLE] = settings.console.url
    for section, table in settings.airflow.items():
        options |= {f"{section}.{key}".lower(): value for key, value in table.items()}
    return options | _among(settings.profiles["default"].environment)


@contextmanager
def configured(
    options: Options, *, home: Path, dags_folder: Path, plugins_folder: Path | None = None
) -> Iterator[None]:
    folders = {
        "core.airflow_home": home,
        "core.dags_folder": dags_folder,
        "core.plugins_folder": plugins_folder or home / "plugins",
    }
    _in_force.append({**options, **{name: str(path) for name, path in folders.items()}})
    try:
        yield
    finally:
        _in_force.pop()


def is_airflow2() -> bool:
    """Whether Airflow 2's arguments, defaults and context values apply."""
    return _in_force[-1].get(_SEMANTICS) == "airflow2"


def is_from_airflow() -> bool:
    """Such a folder loads in Airflow, though it may hold tasks that would fail there too."""
    return _in_force[-1].get(_SEMANTICS) in ("airflow2", "airflow3")


def airflow_home() -> str:
    return _in_force[-1].get("core.airflow_home") or str(Path.cwd())


def given_option(name: str) -> str | None:
    """What the environment or the project sets, with no default."""
    names = _names_of(name)
    # A folder is where the code has been put, wherever the old installation had it.
    variables = () if name.endswith((".dags_folder", ".plugins_folder")) else map(_variable, names)
    given = (*map(os.environ.get, variables), *map(_in_force[-1].get, names))
    return next((each for each in given if each is not None), None)


def option(name: str) -> str | None:
    if (value := given_option(name)) is not None:
        return value
    if _BASE_URL in _names_of(name):
        return _console()
    defaults = _defaults(is_airflow2())
    value = next((defaults[each] for each in _names_of(name) if each in defaults), None)
    if value is None:
        value = default_option(*name.rpartition(".")[::2])
    return value and value.replace("{AIRFLOW_HOME}", airflow_home())


def _console() -> str:
    """A worker is told where it is. While files are checked, only the settings can say."""
    from tidegate.model.links import CONSOLE_URL_VARIABLE, console_url  # Slow to import.

    return console_url({CONSOLE_URL_VARIABLE: _in_force[-1].get(_CONSOLE, ""), **os.environ})


def option_names() -> list[str]:
    return sorted({*_defaults(is_airflow2()), *_in_force[-1], *_among(os.environ)})


def _names_of(name: str) -> tuple[str, ...]:
    return (name, _OTHER_NAME[name]) if name in _OTHER_NAME else (name,)


def _variable(name: str) -> str:
    section, _, key = name.rpartition(".")
    return f"{_PREFIX}{section.replace('.', '_')}__{key}".upper()


def _among(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name.removeprefix(_PREFIX).replace("__", ".", 1).lower(): value
        for name, value in environment.items()
        if name.startswith(_PREFIX) and name.count("__") > 1
    }


@cache
def _defaults(of_airflow2: bool) -> dict[str, str]:
    sections = tomllib.loads(Path(__file__).with_name("defaults.toml").read_text("utf-8"))
    older = sections.pop("airflow2")
    defaults = {
        f"{section}.{key}": value
        for layer in ((sections, older) if of_airflow2 else (sections,))
        for section, table in layer.items()
        for key, value in table.items()
    }
    return defaults | _OWN_DEFAULTS
