"""`tidegate check`"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from tidegate.errors import TidegateError
from tidegate_cli import prerequisites
from tidegate_cli.arguments import options

if TYPE_CHECKING:
    from tidegate.loading import LoadResult


def check(project: options.Project = Path(), as_json: options.Json = False) -> None:
    """Load the DAGs and report errors and warnings. Needs no AWS and no Node."""
    prerequisites.require_modules("uv")
    from tidegate_cli.display.problems import show_report
    from tidegate_cli.terminal import output

    loaded = _load(project)
    if as_json:
        output.as_json(loaded.report())
    else:
        show_report(loaded)
    if loaded.errors:
        raise typer.Exit(1)


def _load(project: Path) -> "LoadResult":
    """Whatever would stop a deploy is one of the errors, so that `--json` always prints JSON."""
    from dataclasses import replace

    from tidegate.loading import LoadResult, Problem
    from tidegate_cli.project.loading import load
    from tidegate_infra.needs import needs_for, warnings_of
    from tidegate_infra.requirements import UnmetRequirement
    from tidegate_infra.shape import shape_of

    loaded = LoadResult()
    try:
        settings, loaded = load(project)
        if not loaded.release:
            return loaded
        shape = shape_of(project, settings, loaded.release)
        of_packages = warnings_of(needs_for(project, shape))
    except UnmetRequirement as error:
        problem = Problem(error.file, error.line, error.reason)
        return replace(loaded, errors=(problem,), release=None)
    except TidegateError as error:
        named = (file for file in ("tidegate.toml", "requirements.txt") if file in str(error))
        file = next(named, "dags")
        message = str(error).removeprefix(f"{file}: ")
        line = _line_of_setting(project / file, message) if file == "tidegate.toml" else 1
        problem = Problem(file, line, message)
        return replace(loaded, errors=(problem,), release=None)
    file = "tidegate.toml"
    said = (Problem(file, _line_of_setting(project / file, each), each) for each in shape.warnings)
    return replace(loaded, warnings=(*loaded.warnings, *said, *of_packages))


def _line_of_setting(file: Path, message: str) -> int:
    """A TOML parser forgets where each key was, so the one that the message names is looked for."""
    if stated := re.search(r"at line (\d+)", message):
        return int(stated[1])
    key = re.split(r"[:' ]", message.removeprefix("unknown key '"))[0].rpartition(".")[2]
    sets_it = re.compile(rf"\s*{re.escape(key)}\s*=".encode())
    lines = file.read_bytes().splitlines() if file.is_file() else []
    found = [number for number, line in enumerate(lines, 1) if sets_it.match(line)]
    return found[0] if len(found) == 1 else 1
