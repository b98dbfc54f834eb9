"""`tidegate doctor`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from tidegate.errors import TidegateError
from tidegate_cli import prerequisites
from tidegate_cli.arguments import options


def doctor(
    project: options.Project = Path(),
    stage: Annotated[
        str | None, typer.Option("--stage", metavar="NAME", help="The stage to be deployed.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Before a deploy: read your AWS account, and say what would fail. Changes nothing."""
    prerequisites.require_modules("uv")
    from tidegate.errors import Invalid
    from tidegate.settings import STAGE_VARIABLE
    from tidegate_cli.account import findings, readiness
    from tidegate_cli.client.aws import Aws
    from tidegate_cli.project.loading import load
    from tidegate_cli.terminal import output
    from tidegate_infra.shape import shape_of

    if stage:
        os.environ[STAGE_VARIABLE] = stage
    try:
        with output.step("Loading the DAGs"):
            settings, loaded = load(project)
        if loaded.release is None:
            raise Invalid(f"The DAG files have {output.count(len(loaded.errors), 'error')}.")
        shape = shape_of(project, settings, loaded.release)
    except TidegateError as error:
        found = findings.stopped_by("project", findings.failed(str(error), "Run `tidegate check`."))
    else:
        loads = findings.ok(f"It has {output.count(len(loaded.graphs), 'DAG')}.")
        with output.step("Reading the account"):
            account = readiness.examine(Aws.of_user, project, shape, loaded.release)
            found = [loads.of("project"), readiness.node(), *account]
    findings.show(found, as_json=as_json)
    if findings.any_failed(found):
        raise typer.Exit(1)
