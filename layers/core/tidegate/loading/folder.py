"""Which of a project's files ship, and which of those may define DAGs or plugins."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from tidegate.errors import Invalid
from tidegate.loading.ignoring import IgnoreFiles, Syntax
from tidegate.loading.variables_file import read_variables
from tidegate.sdk.configuration.options import options_of
from tidegate.sdk.home.folders import Home
from tidegate.sdk.secrets.lookup import named_in
from tidegate.settings import DEFAULT_PROFILE, FILE_NAME, Settings

_INCLUDE_FOLDER = "include"
_NEVER_SHIPPED = ("__pycache__", ".pyc", "~", "node_modules", "cdk.out")
_PLUGIN_CLASS = re.compile(rb"^\s*class \w+\([^)]*Plugin\b", re.MULTILINE)


def layout_of(project: Path, settings: Settings) -> Home:
    """The folders alone, whether or not they exist."""
    beside_dags = PurePosixPath(settings.dags_folder).parent / _INCLUDE_FOLDER
    return Home(
        root=project.resolve(),
        dags=settings.dags_folder,
        plugins=settings.plugins_folder,
        include=tuple(dict.fromkeys((str(beside_dags), _INCLUDE_FOLDER, *settings.include))),
    )


def require_folders(project: Path, settings: Settings) -> None:
    if not (project / settings.dags_folder).is_dir():
        raise Invalid(
            f"{project} has no {settings.dags_folder}/ folder: name your project with --project, "
            "set dags_folder in its settings, or write one with `tidegate init`."
        )
    named = [("include", name) for name in settings.include]
    if "plugins_folder" in settings.model_fields_set:
        named.append(("plugins_folder", settings.plugins_folder))
    if settings.variables_file:
        named.append(("variables_file", settings.variables_file))
    for key, name in named:
        if not (project / name).exists():
            raise Invalid(f"{FILE_NAME}: {key}: the project has no {name}.")


def home_of(project: Path, settings: Settings) -> Home:
    home = layout_of(project, settings)
    environment = settings.profiles[DEFAULT_PROFILE].environment
    file = settings.variables_file
    in_plugins = (path for path in walk(home.plugins_folder) if path.suffix == ".py")
    scanned = IgnoreFiles(home.plugins_folder, ignore_syntax(settings)).scanned(in_plugins)
    return replace(
        home,
        plugin_files=tuple(home.shown(p) for p in scanned if _PLUGIN_CLASS.search(p.read_bytes())),
        environment_variables=named_in(environment),
        file_variables=read_variables(project / file) if file else None,
        options=options_of(settings),
    )


def ignore_syntax(settings: Settings) -> Syntax:
    chosen = options_of(settings).get("core.dag_ignore_file_syntax")
    if settings.schedule_semantics == "airflow2":
        return "airflow2 glob" if chosen == "glob" else "regexp"
    return "regexp" if chosen == "regexp" else "glob"


def shipped_files(home: Home) -> list[Path]:
    """All but caches and hidden files. Links are followed."""
    packages = (folder / "__init__.py" for folder in home.above if folder != home.root)
    return sorted({path for part in (*home.parts, *packages) for path in walk(part)})


def walk(path: Path, above: frozenset[str] = frozenset()) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and (real := os.path.realpath(path)) not in above:
        for inner in sorted(path.iterdir()):
            if not stays_behind(inner):
                yield from walk(inner, above | {real})


def stays_behind(path: Path) -> bool:
    hidden = path.name.startswith(".") or path.name.endswith(_NEVER_SHIPPED)
    return hidden or (path / "pyvenv.cfg").exists()


def modules_in(files: Iterable[Path], *, nested: bool) -> Iterator[Path]:
    """The Python files, with those in zips: at the top of one, or if `nested` anywhere in it."""
    for path in files:
        if path.suffix == ".py":
            yield path
        elif path.suffix == ".zip" and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                names = sorted(name for name in archive.namelist() if name.endswith(".py"))
            yield from (path / name for name in names if nested or "/" not in name)


def may_define_dags(source: bytes) -> bool:
    """Airflow's rule, which keeps scripts and plain helpers from being run."""
    text = source.lower()
    return (b"airflow" in text or b"tidegate" in text) and (b"dag" in text or b"asset" in text)
