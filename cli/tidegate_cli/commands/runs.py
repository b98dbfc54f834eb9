"""`tidegate runs`"""

from collections import defaultdict
from datetime import UTC
from pathlib import Path
from typing import Annotated, Literal

import typer

from tidegate.errors import Refused
from tidegate_cli.arguments import groups, options
from tidegate_cli.client import connect, publishing
from tidegate_cli.client.api import Body, route, run_route
from tidegate_cli.display import assets, runs
from tidegate_cli.terminal import dates, output
from tidegate_cli.terminal.inputs import BadArgument

app = groups.group("List, show, clear, cancel, mark and replay runs.")

_TASKS_NAMED = 20

RunId = Annotated[str, typer.Argument(metavar="RUN_ID", help="A run's id, or `latest`.")]
Tasks = Annotated[
    list[str] | None,
    typer.Option("--task", "-t", metavar="TASK_ID", help="Only this task. May be repeated."),
]
MapIndex = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="With --task: only this mapped instance.")
]
Downstream = Annotated[
    bool, typer.Option("--downstream", help="With --task: also the tasks downstream of it.")
]


@app.command("list")
def list_runs(
    dag_id: options.AnyDagId = None,
    state: Annotated[
        Literal["queued", "running", "success", "failed"] | None,
        typer.Option(help="Only runs in this state."),
    ] = None,
    limit: options.Limit = 20,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """List runs, the newest first."""
    with connect.to_api(project, stack) as api:
        found = runs.newest(api, dag_id, limit, state=state)
        if as_json:
            output.as_json({"dag_runs": found})
        else:
            runs.show_runs(found, api.zone_of(dag_id) if dag_id else UTC, "There are no such runs.")


@app.command()
def show(
    dag_id: options.DagId,
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN_ID]", help="By default the latest run.")
    ] = None,
    wait: options.Wait = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Show a run, its tasks and the events that it consumed."""
    with connect.to_api(project, stack) as api:
        run = runs.find(api, dag_id, run_id)
        if wait:
            runs.wait_and_report(api, run, as_json)
            return
        tasks, local = runs.tasks_of(api, run), api.zone_of(dag_id)
        events = api.entries(run_route(run, "upstreamAssetEvents"), "asset_events")
    if as_json:
        output.as_json(run | {"task_instances": tasks, "asset_events": events})
        return
    output.fields(
        {
            "Run": run["dag_run_id"],
            "State": output.state(runs.state_of(run)),
            "Error": run["error"],
            "Backfill": run["backfill_id"],
            "Type": run["run_type"],
            "Logical date": dates.show(run["logical_date"], local, named=True),
            "Partition": run["partition_key"],
            "Interval": dates.interval(run["data_interval_start"], run["data_interval_end"], local),
            "Started": dates.show(run["start_date"], local, named=True),
            "Took": dates.duration(run["duration"]),
            "Conf": run["conf"],
            "Note": run["note"],
        }
    )
    output.result("")
    runs.show_tasks(tasks, local)
    if events:
        output.result("")
        output.table(
            ("Input event", "Asset", "Time"),
            ((one["id"], one["name"], dates.show(one["timestamp"], local)) for one in events),
        )


@app.command()
def replay(
    dag_id: options.DagId,
    run_id: RunId,
    as_role: publishing.AsRole = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Deliver a failed run's events again, so that a new run on the deployed code takes them."""
    with publishing.to_api(project, stack, as_role) as api:
        reply = api.post(run_route(runs.find(api, dag_id, run_id), "replay"), None)
    assets.report_replay(reply, as_json)


@app.command()
def clear(
    dag_id: options.DagId,
    run_id: RunId,
    tasks: Tasks = None,
    map_index: MapIndex = None,
    downstream: Downstream = False,
    only_failed: Annotated[
        bool, typer.Option("--only-failed", help="Only tasks that failed, or whose upstream did.")
    ] = False,
    latest_code: Annotated[
        bool, typer.Option("--latest-code", help="Use the deployed code, not what the run had.")
    ] = False,
    dry_run: options.DryRun = False,
    wait: options.Wait = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Run a run again, or some of its tasks."""
    _require_tasks_for(downstream, map_index, tasks)
    with connect.to_api(project, stack) as api:
        run = runs.find(api, dag_id, run_id)
        for task_id in tasks or ():
            api.get(_route_to_check(run, task_id, map_index))  # A misspelt one would clear nothing.
        chosen = [one if map_index is None else [one, map_index] for one in tasks or ()]
        body = {
            "dag_run_id": run["dag_run_id"],
            "task_ids": chosen or None,
            "include_downstream": downstream,
            "only_failed": only_failed,
            "run_on_latest_version": latest_code,
            "dry_run": dry_run,
        }
        reply = api.post(route("dags", dag_id, "clearTaskInstances"), body)
        waits = wait and not dry_run
        if not as_json:
            _report_cleared("Would clear" if dry_run else "Cleared", run, reply)
        elif not waits:
            output.as_json(reply)
        if waits:
            runs.wait_and_report(api, run, as_json)


@app.command()
def cancel(
    dag_id: options.DagId,
    run_id: RunId,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Stop a run that is queued or running. The API then calls it failed."""
    with connect.to_api(project, stack) as api:
        run = runs.find(api, dag_id, run_id)
        if run["state"] in runs.ENDED:
            raise Refused(
                f"The run {run['dag_run_id']} has already ended as {runs.state_of(run)}: "
                "`tidegate runs mark` changes its state."
            )
        run = api.post(f"{run_route(run)}/cancel", {})
    if as_json:
        output.as_json(run)
    else:
        output.result(f"Cancelled {run['dag_run_id']}.")


@app.command()
def mark(
    dag_id: options.DagId,
    run_id: RunId,
    state: Annotated[Literal["success", "failed"], typer.Argument(help="The new state.")],
    tasks: Tasks = None,
    map_index: MapIndex = None,
    downstream: Downstream = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Set the state of a run, or of some of its tasks, without running anything."""
    _require_tasks_for(downstream, map_index, tasks)
    with connect.to_api(project, stack) as api:
        run = runs.find(api, dag_id, run_id)
        if tasks:
            for task_id in tasks:
                api.get(_route_to_check(run, task_id, map_index))  # Mark all of them, or none.
            body = {"new_state": state, "include_downstream": downstream}
            replies = [api.patch(_instances_route(run, one, map_index), body) for one in tasks]
            marked = [task for reply in replies for task in reply["task_instances"]]
            total = sum(reply["total_entries"] for reply in replies)
            result = {"task_instances": marked, "total_entries": total}
            what = f"{_names(marked, total)} in {run['dag_run_id']}"
        else:
            result, what = api.patch(run_route(run), {"state": state}), run["dag_run_id"]
    if as_json:
        output.as_json(result)
    else:
        output.result(f"Marked {what} as {state}.")


def _report_cleared(verb: str, run: Body, reply: Body) -> None:
    """A marker may have led the clear to the runs of other DAGs."""
    by_run = defaultdict(list)
    for task in reply["task_instances"]:
        by_run[task["dag_id"], task["dag_run_id"]].append(task)
    own = by_run.pop((run["dag_id"], run["dag_run_id"]), [])
    total = reply["total_entries"] - sum(map(len, by_run.values()))
    output.result(f"{verb} {_names(own, total)} in {run['dag_run_id']}.")
    for (dag_id, run_id), tasks in by_run.items():
        output.result(f"{verb} {_names(tasks, len(tasks))} in {run_id} of {dag_id}.")


def _names(tasks: list[Body], total: int) -> str:
    named = [runs.task_name(task) for task in tasks[:_TASKS_NAMED]]
    rest = f" and {total - len(named):,} more" if total > len(named) else ""
    return (", ".join(named) or "no task") + rest


def _instances_route(run: Body, task_id: str, map_index: int | None) -> str:
    return run_route(
        run, "taskInstances", task_id, *([] if map_index is None else [str(map_index)])
    )


def _route_to_check(run: Body, task_id: str, map_index: int | None) -> str:
    if map_index is None:
        return route("dags", run["dag_id"], "tasks", task_id)
    return _instances_route(run, task_id, map_index)


def _require_tasks_for(downstream: bool, map_index: int | None, tasks: list[str] | None) -> None:
    if map_index is not None and not tasks:
        raise BadArgument("--map-index needs the mapped task: add --task TASK_ID.")
    if downstream and not tasks:
        raise BadArgument("--downstream needs a task to start from: add --task TASK_ID.")
