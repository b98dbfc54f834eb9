"""`tidegate logs`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from tidegate.errors import NotFound
from tidegate_cli.arguments import options
from tidegate_cli.client import connect, waiting
from tidegate_cli.client.api import Api, Body, route, run_route
from tidegate_cli.display import runs
from tidegate_cli.terminal import output

_WILL_NOT_RUN = ("success", "failed", "skipped", "upstream_failed", "removed")


def logs(
    dag_id: options.DagId,
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN_ID]", help="A run's id, or `latest`, the default.")
    ] = None,
    task_id: Annotated[
        str | None,
        typer.Argument(
            metavar="[TASK_ID]", help="By default a task that failed, or else the last."
        ),
    ] = None,
    map_index: Annotated[
        int | None, typer.Option(metavar="N", min=-1, help="Which instance of a mapped task.")
    ] = None,
    try_number: Annotated[
        int | None, typer.Option("--try", metavar="N", min=1, help="By default the latest.")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Wait for the try, and print until it ends.")
    ] = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Print the log of a task's try."""
    with connect.to_api(project, stack) as api:
        run = runs.find(api, dag_id, run_id)
        task = _started_task(api, run, task_id, map_index, follow)
        number = try_number or task["try_number"]
        output.remark(f"{run['dag_run_id']}, {runs.task_name(task)}, try {number}:", "dim")
        lines = _lines(api, task, number, follow)
        if as_json:
            which = {name: task[name] for name in ("dag_id", "dag_run_id", "task_id", "map_index")}
            output.as_json(which | {"try_number": number, "lines": list(lines)})
        else:
            for line in lines:
                print(line, flush=follow)


def _started_task(
    api: Api, run: Body, task_id: str | None, map_index: int | None, follow: bool
) -> Body:
    if task_id is not None:
        api.get(route("dags", run["dag_id"], "tasks", task_id))
    looks, path = waiting.looks(), run_route(run, "taskInstances")
    while True:
        next(looks)
        # Read first, so that a task which starts and ends in between is not missed.
        ended = api.get(run_route(run))["state"] in runs.ENDED
        tasks = api.entries(path, "task_instances", task_id=task_id, map_index=map_index)
        if started := [task for task in tasks if task["try_number"]]:
            return max(started, key=_interest)
        settled = bool(tasks) and all(task["state"] in _WILL_NOT_RUN for task in tasks)
        if ended or settled or not follow:
            which = "No task" if task_id is None else f"No instance of {task_id!r}"
            index = "" if map_index is None else f" with map index {map_index}"
            raise NotFound(
                f"{which}{index} has started in {run['dag_run_id']}, so there is no log: "
                + ("`tidegate runs show` has the states." if ended else "wait with --follow.")
            )


def _interest(task: Body) -> tuple[bool, bool, bool, str]:
    return (
        task["state"] in ("failed", "up_for_retry"),
        task["state"] == "running",
        task["operator_name"] != "EmptyOperator",
        task["start_date"] or "",
    )


def _lines(api: Api, task: Body, try_number: int, follow: bool) -> Iterator[str]:
    path = run_route(task, "taskInstances", task["task_id"], "logs", try_number)
    token = None
    for _ in waiting.looks():
        while True:
            page = api.get(path, map_index=task["map_index"], token=token)
            yield from (line["event"] for line in page["content"])
            token = page["continuation_token"]
            if not (token and page["content"]):
                break
        if not (token and follow):
            return
