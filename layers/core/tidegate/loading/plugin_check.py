"""Warns of plugins that do not load, and of what plugins offer that has no effect here."""

from collections.abc import Iterator

from tidegate.loading.problems import Problems, describe
from tidegate.sdk.definitions import Location
from tidegate.sdk.home.plugins import AirflowPlugin, plugins_in

_OF_THE_WEB_UI = (
    *("admin_views", "appbuilder_menu_items", "appbuilder_views", "external_views"),
    *("fastapi_apps", "fastapi_root_middlewares", "flask_blueprints", "menu_links", "react_apps"),
)
_OF_THE_SCHEDULER = ("listeners", "executors", "ti_deps")
_LOCAL_SETTINGS = "airflow_local_settings.py"


def check_plugin_file(file: str, problems: Problems) -> None:
    top = Location(str(problems.home.root / file), 1)
    try:
        for plugin in plugins_in(problems.home, file):
            plugin().on_load()
            for message in _without_effect(plugin):
                problems.warn(top, message)
    except Exception as error:
        problems.warn(
            problems.origin(error, top),
            f"The plugin in {file} is left out, as Airflow leaves out one that fails. If it only "
            f"adds to Airflow's web UI, name it in an .airflowignore. {describe(error)}",
        )


def _without_effect(plugin: type[AirflowPlugin]) -> Iterator[str]:
    if any(getattr(plugin, name, None) for name in _OF_THE_WEB_UI):
        yield "The pages and menus of a plugin do not show in the console."
    for name in _OF_THE_SCHEDULER:
        if getattr(plugin, name, None):
            yield f"The {name} of a plugin are not used. Use the callbacks of DAGs and tasks."


def check_what_airflow_would_read(problems: Problems) -> None:
    home = problems.home
    for folder in {home.root / "config", home.dags_folder.parent / "config", *home.import_path}:
        if (folder / _LOCAL_SETTINGS).is_file():
            problems.warn(
                Location(str(folder / _LOCAL_SETTINGS), 1),
                "This file is not read, so its cluster policies do not apply. "
                "Put what they set in default_args.",
            )
    archive = home.plugins_folder.with_name("plugins.zip")
    if archive.is_file() and not home.plugins_folder.is_dir():
        message = f"It does not ship. Unpack it into {home.plugins}/."
        problems.warn(Location(str(archive), 1), message)
