"""Finding a run, showing it, and waiting for it."""

import shlex
from collections.abc import Iterable
from datetime import tzinfo

import typer

from tidegate.errors import NotFound
from tidegate_cli.client import waiting
from tidegate_cli.client.api import Api, Body, route, run_route
from tidegate_cli.terminal import dates, output

# No run is mistaken for it: a run that has this id is found first.
LATEST = "latest"
ENDED = ("success", "failed")


def newest(api: Api, dag_id: str | None, most: int, **filters: object) -> list[Body]:
    path = route("dags", dag_id or "~", "dagRuns")
    return api.entries(path, "dag_runs", most, order_by="-run_after", **filters)


def find(api: Api, dag_id: str, run_id: str | None) -> Body:
    if run_id is not None:
        try:
            run: Body = api.get(route("dags", dag_id, "dagRuns", run_id))
            return run
        except NotFound as error:
            if run_id != LATEST:
                api.get(route("dags", dag_id))  # An unknown DAG has a better message.
                raise NotFound(f"{error} `tidegate runs list {dag_id}` shows its runs.") from None
    if found := newest(api, dag_id, 1):
        return found[0]
    raise NotFound(f"DAG {dag_id!r} has not run yet: `tidegate dags trigger {dag_id}` starts it.")


def tasks_of(api: Api, run: Body) -> list[Body]:
    return api.entries(run_route(run, "taskInstances"), "task_instances")


def task_name(task: Body) -> str:
    return f"{task['task_id']}" + (f"[{task['map_index']}]" if task["map_index"] >= 0 else "")


def state_of(run: Body) -> str:
    """The API, like Airflow's, calls a cancelled run failed."""
    return "cancelled" if run["state"] == "failed" and run.get("cancelled") else str(run["state"])


def _state_of_task(task: Body) -> str | None:
    action = task.get("action")
    cancelled = task["state"] == "failed" and action and action["kind"] != "marked_failed"
    return "cancelled" if cancelled else task["state"]


def show_runs(runs: Iterable[Body], local: tzinfo, empty: str) -> None:
    output.table(
        ("DAG", "Run", "State", f"Logical date ({local})", f"Started ({local})", "Took"),
        (
            (
                run["dag_id"],
                run["dag_run_id"],
                output.state(state_of(run)),
                dates.show(run["logical_date"], local),
                dates.show(run["start_date"], local),
                dates.duration(run["duration"]),
            )
            for run in runs
        ),
        empty,
    )


def show_tasks(tasks: Iterable[Body], local: tzinfo) -> None:
    output.table(
        ("Task", "State", "Try", "Started", "Took", "Error"),
        (
            (
                _with_own_name(task),
                output.state(_state_of_task(task)),
                task["try_number"] or None,
                dates.show(task["start_date"], local),
                dates.duration(task["duration"]),
                task["error"],
            )
            for task in tasks
        ),
    )


def _with_own_name(task: Body) -> str:
    name = task["rendered_map_index"]
    return task_name(task) + ("" if name in (None, str(task["map_index"])) else f" {name}")


def wait_and_report(api: Api, run: Body, as_json: bool) -> None:
    """Exits with 1 if the run fails."""
    if api.get(route("dags", run["dag_id"]))["is_paused"]:
        output.remark(f"The DAG is paused: `tidegate dags unpause {run['dag_id']}`.", "yellow")
    with output.step("Waiting for the run to end"):
        looked = (api.get(run_route(run)) for _ in waiting.looks())
        run = next(seen for seen in looked if seen["state"] in ENDED)
    failed = run["state"] == "failed"
    if as_json:
        output.as_json(run)
    else:
        show_tasks(tasks_of(api, run), api.zone_of(run["dag_id"]))
        ending = f"failed. {run['error'] or ''}".strip() if failed else "succeeded."
        if state_of(run) == "cancelled":
            ending = "was cancelled."
        output.result(f"The run {ending}", "red" if failed else "green")
    if failed:
        command = shlex.join(["tidegate", "logs", run["dag_id"], run["dag_run_id"]])
        output.remark(f"`{command}` shows the log.")
        raise typer.Exit(1)
