"""`tidegate next`"""

from datetime import UTC
from pathlib import Path
from typing import Annotated

import typer

from tidegate import limits
from tidegate_cli.arguments import options
from tidegate_cli.client import connect
from tidegate_cli.client.api import Body, route
from tidegate_cli.terminal import dates, output


def next_runs(
    dag_id: options.DagId,
    limit: Annotated[
        int,
        typer.Option("--limit", "-n", min=1, max=limits.PREVIEW_SLOTS, help="How many to show."),
    ] = 5,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Show a DAG's coming runs, in its own time zone and in UTC. Works with no stack, too."""
    if stack is not None or connect.running_dev(project):
        with connect.to_api(project, stack) as api:
            coming = api.get(route("dags", dag_id, "nextRuns"), limit=limit)
    else:
        from tidegate_cli.project import offline

        output.remark(f"Using the files in {project}, as `tidegate dev` is not running.", "dim")
        coming = offline.next_runs(project, dag_id, limit)
    if as_json:
        output.as_json(coming)
    else:
        _show(dag_id, coming)


def _show(dag_id: str, coming: Body) -> None:
    local = dates.zone(coming["timezone"])
    output.table(
        (f"Starts ({local})", "In UTC", "Logical date", "Interval"),
        (
            (
                dates.show(run["run_after"], local, named=True),
                dates.show(run["run_after"], UTC),
                dates.show(run["logical_date"], local),
                dates.interval(run["data_interval_start"], run["data_interval_end"], local),
            )
            for run in coming["next_runs"]
        ),
        f"{dag_id} has no time schedule, or one with no run left.",
    )
    if coming["is_paused"]:
        output.remark(f"None of them starts until `tidegate dags unpause {dag_id}`.", "yellow")
