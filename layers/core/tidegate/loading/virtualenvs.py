"""What a deploy can prepare for a task that runs in another Python, and what it should know."""

from collections.abc import Mapping
from typing import Any

from tidegate.loading.problems import Problems
from tidegate.model.manifest import Placement
from tidegate.model.virtualenvs import TaskVirtualenv
from tidegate.operators.other_python import external, virtualenv
from tidegate.operators.other_python.virtualenv import effective_options, listed, requirement_lines
from tidegate.packages.virtualenvs import is_version
from tidegate.sdk.graph.mapped import MappedOperator
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.templating.templates import names_file, template_source
from tidegate.settings import FILE_NAME, Settings


def virtualenv_of(task: BaseOperator, problems: Problems) -> TaskVirtualenv | None:
    """None for a task that has nothing to install."""
    if not issubclass(task.operator_class, virtualenv.PythonVirtualenvOperator):
        return None
    lines = _shown_requirements(task)
    file, line = problems.home.shown(task.defined_at.file), task.defined_at.line
    return None if lines == () else TaskVirtualenv(requirements=lines, file=file, line=line)


def warn_of_other_python(
    task: BaseOperator, placement: Placement, settings: Settings, problems: Problems
) -> None:
    """Only of a worker with no image or machine of the team's is it known which Python it has."""
    if placement.executor == "queue" or (
        placement.executor == "container" and settings.profiles[placement.profile].image
    ):
        return
    kind, given = task.operator_class, _arguments(task)
    version, python = given.get("python_version"), given.get("python")
    in_virtualenv = issubclass(kind, virtualenv.PythonVirtualenvOperator)
    if in_virtualenv and isinstance(version, str) and not is_version(version, settings.python):
        problems.warn(
            task.defined_at,
            f"python_version={version!r} has no effect, since this worker has only Python "
            f"{settings.python}. Set python in {FILE_NAME}, or give the task a profile whose "
            "image has that version.",
        )
    is_external = issubclass(kind, external.ExternalPythonOperator)
    if is_external and _is_text(python) and not external.is_the_workers(str(python)):
        problems.warn(
            task.defined_at,
            f"On AWS, this task's worker has no Python at {python}. {external.WITHOUT_IT}",
        )


def _shown_requirements(task: BaseOperator) -> tuple[str, ...] | None:
    """None if they are known only when the task runs."""
    given = _arguments(task)
    if "requirements" not in given or given.get("index_urls_from_connection_ids"):
        return None
    indexes = None if given.get("index_urls") is None else listed(given["index_urls"])
    texts = [
        template_source(each, task) if isinstance(each, str) else each
        for each in listed(given["requirements"])
    ]
    if any(text in listed(given["requirements"]) and names_file(str(text), task) for text in texts):
        return None  # The file is not here.
    if effective_options(given.get("pip_install_options")):
        return None
    if not all(map(_is_text, [*texts, *(indexes or ())])):
        return None
    return tuple(requirement_lines(texts, indexes))


def _arguments(task: BaseOperator) -> Mapping[str, Any]:
    return task.partial_kwargs if isinstance(task, MappedOperator) else vars(task)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "{{" not in value and "{%" not in value
