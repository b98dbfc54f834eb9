"""Loading a project as a deploy would, and showing what is wrong with it."""

from collections.abc import Callable
from pathlib import Path

from tidegate.errors import Invalid
from tidegate.loading import LoadResult, load_project
from tidegate.settings import Settings, load_settings
from tidegate_infra.requirements import host_requirements


def require_project(project: Path) -> None:
    if not (project / "dags").is_dir():
        raise Invalid(
            f"{project} has no dags/ folder: name your project with --project, "
            "or write one with `tidegate init`."
        )


def load(project: Path) -> tuple[Settings, LoadResult]:
    require_project(project)
    settings = load_settings(project)
    requirements = host_requirements(project)
    return settings, load_project(project, settings, [requirements] if requirements else [])


def show_problems(loaded: LoadResult, show: Callable[[str, str], None]) -> None:
    for warning in loaded.warnings:
        show(f"warning: {warning}", "yellow")
    for error in loaded.errors:
        show(f"error: {error}", "red")
