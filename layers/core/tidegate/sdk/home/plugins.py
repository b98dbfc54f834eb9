"""Airflow's plugins. Their macros and links reach tasks, and a timetable needs no registration."""

from collections.abc import Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from tidegate.sdk.home.folders import Home, current_home
from tidegate.sdk.home.importing import import_file

__all__ = ["AirflowPlugin"]


class AirflowPlugin:
    name: str | None = None
    macros: Any = ()
    global_operator_extra_links: Any = ()
    operator_extra_links: Any = ()

    @classmethod
    def on_load(cls, *args: Any, **kwargs: Any) -> None:
        """Called once the plugin's file has been imported."""


def plugins_in(home: Home, file: str) -> list[type[AirflowPlugin]]:
    module = import_file(home, home.root / file)
    classes = (each for each in vars(module).values() if isinstance(each, type))
    return [each for each in classes if issubclass(each, AirflowPlugin) and each.name]


def start_plugins(home: Home) -> None:
    """Before any DAG file, since a plugin may be there only to set the environment."""
    for plugin in _of_home(home):
        with suppress(Exception):
            plugin().on_load()


def macros_of(name: str) -> SimpleNamespace | None:
    """What a template finds under `macros.<name>`."""
    home = current_home()
    for plugins in (_of_home(home) if home else (), _installed()):
        if plugin := next((each for each in plugins if each.name == name), None):
            return SimpleNamespace(**{macro.__name__: macro for macro in plugin.macros})
    return None


def links_of(task: Any) -> list[Any]:
    """The operator's own and those of the project's plugins, one for each name."""
    kind, home = task.operator_class, current_home()
    own = task.operator_extra_links or kind.operator_extra_links
    # A property of a mapped operator has no answer until there is an instance.
    links = [] if isinstance(own, property) else list(own)
    for plugin in _of_home(home) if home else ():
        links += (each for each in plugin.operator_extra_links if kind in each.operators)
        links += plugin.global_operator_extra_links
    return list({link.name: link for link in links}.values())


def _of_home(home: Home) -> Iterator[type[AirflowPlugin]]:
    for file in home.plugin_files:
        # As in Airflow, a broken plugin stops no DAG. `tidegate check` warns of it.
        with suppress(Exception):
            yield from plugins_in(home, file)


def _installed() -> Iterator[type[AirflowPlugin]]:
    from importlib.metadata import entry_points

    for entry in entry_points(group="airflow.plugins"):
        with suppress(Exception):
            yield entry.load()
