"""`tidegate check`"""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from tidegate.errors import TidegateError
from tidegate_cli import options, prerequisites

if TYPE_CHECKING:
    from tidegate.loading import LoadResult


def check(project: options.Project = Path(), as_json: options.Json = False) -> None:
    """Load the DAGs and report errors and warnings. Needs no AWS and no Node."""
    prerequisites.require_modules("uv")
    from tidegate_cli import output
    from tidegate_cli.project import show_problems

    loaded = _load(project)
    if as_json:
        output.as_json(loaded.report())
    else:
        if loaded.graphs:
            rows = [(dag.dag_id, len(dag.tasks), f"dags/{dag.file}") for dag in loaded.graphs]
            output.table(("DAG", "Tasks", "File"), rows)
        show_problems(loaded, output.result)
        counted = {"DAG": loaded.graphs, "error": loaded.errors, "warning": loaded.warnings}
        summary = ", ".join(output.count(len(found), noun) for noun, found in counted.items())
        output.result(f"{summary}.", "red" if loaded.errors else "green")
    if loaded.errors:
        raise typer.Exit(1)


def _load(project: Path) -> "LoadResult":
    """Whatever would stop a deploy is one of the errors, so that `--json` always prints JSON."""
    from dataclasses import replace

    from tidegate.loading import LoadResult, Problem
    from tidegate_cli.project import load
    from tidegate_infra.shape import shape_of

    loaded = LoadResult()
    try:
        settings, loaded = load(project)
        if loaded.release:
            shape_of(project, settings, loaded.release)
    except TidegateError as error:
        named = (file for file in ("tidegate.toml", "requirements.txt") if file in str(error))
        file = next(named, "dags")
        problem = Problem(file, 1, str(error).removeprefix(f"{file}: "))
        return replace(loaded, errors=(problem,), release=None)
    return loaded
