"""Loading a project as a deploy would, and showing what is wrong with it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from tidegate.loading import LoadResult, load_project
from tidegate.loading.folder import require_folders
from tidegate.loading.result import Problem
from tidegate.settings import Settings, load_settings
from tidegate_infra.requirements import host_path


def require_project(project: Path) -> None:
    require_folders(project, load_settings(project))


def load(project: Path) -> tuple[Settings, LoadResult]:
    require_project(project)
    settings = load_settings(project)
    return settings, load_project(project, settings, host_path(project, settings))


def show_problems(
    loaded: LoadResult, show: Callable[[str, str], None], known: Iterable[Problem] = ()
) -> None:
    """A warning among `known` is left out, even if an edit has moved it to another line."""
    said = {(warning.file, warning.message) for warning in known}
    for warning in loaded.warnings:
        if (warning.file, warning.message) not in said:
            show(f"warning: {warning}", "yellow")
    for error in loaded.errors:
        show(f"error: {error}", "red")
