"""`tidegate run`"""

import json
import os
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from tidegate_cli.arguments import options
from tidegate_cli.client import connect
from tidegate_cli.terminal import dates, inputs, output

if TYPE_CHECKING:
    from tidegate.testing.results import RunResult


def run(
    dag_id: options.DagId,
    logical_date: options.LogicalDate = None,
    conf: options.Conf = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Run one DAG in this process, where a debugger works. No stack records the run."""
    from tidegate.testing.in_process import run_dag
    from tidegate_cli.project import offline
    from tidegate_cli.project.loading import require_project

    require_project(project)
    offline.hand_over_if_pinned(project)
    run_conf = inputs.json_object(conf, "--conf")
    _use_buckets_of(project, stack)
    moment = None
    if logical_date is not None:
        spec = offline.release_with(project, dag_id).manifest.dags[dag_id]
        moment = dates.parse(logical_date, dates.zone(spec.timezone))
    with offline.requirements_of(project), redirect_stdout(sys.stderr if as_json else sys.stdout):
        result = run_dag(project, dag_id, logical_date=moment, conf=run_conf)
    if as_json:
        print(json.dumps(asdict(result), indent=2, default=_as_text, skipkeys=True))
    else:
        _show(result)
    if result.state != "success":
        raise typer.Exit(1)


def _use_buckets_of(project: Path, stack: str | None) -> None:
    """Tasks that call AWS reach the running emulator if there is one, and else the real thing."""
    from tidegate.sdk.buckets import BUCKETS_VARIABLE
    from tidegate_cli.local import sandbox

    dev = connect.running_dev(project) if stack is None else None
    if dev is None and stack is None:
        output.remark(f"Using the files in {project}, and your own AWS credentials.", "dim")
        return
    with connect.to_stack(project, stack) as target:
        os.environ[BUCKETS_VARIABLE] = json.dumps(target.stack.buckets)
    if dev:
        sandbox.seal(os.environ, dev.aws_endpoint_url)


def _as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)


def _show(result: "RunResult") -> None:
    output.result("")
    output.table(
        ("Task", "State", "Error"),
        (
            (name, output.state(state), result.task_errors.get(name))
            for name, state in result.tasks.items()
        ),
    )
    if result.state == "success":
        output.result("The run succeeded.", "green")
    else:
        output.result(f"The run failed. {result.error or ''}".strip(), "red")
