"""`tidegate dags`"""

from pathlib import Path
from typing import Annotated

import typer

from tidegate_cli.arguments import groups, options
from tidegate_cli.client import connect
from tidegate_cli.client.api import Body, route
from tidegate_cli.display import runs
from tidegate_cli.project.airflow_runs import last_scheduled
from tidegate_cli.terminal import dates, inputs, output

app = groups.group("List, show, trigger, pause, unpause and take over DAGs.")

_RECENT_RUNS = 5


@app.command("list")
def list_dags(
    tag: Annotated[str | None, typer.Option(help="Only DAGs with this tag.")] = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """List the DAGs."""
    with connect.to_api(project, stack) as api:
        dags = api.entries("/dags", "dags", tags=tag)
    if as_json:
        output.as_json({"dags": dags})
        return
    output.table(
        ("DAG", "State", "Schedule", "Next run (UTC)", "Tags"),
        (
            (
                dag["dag_id"],
                output.state(_state(dag)),
                dag["timetable_summary"],
                dates.show(dag["next_dagrun_run_after"]),
                _tags(dag),
            )
            for dag in dags
        ),
        "There are no such DAGs.",
    )


@app.command()
def show(
    dag_id: options.DagId,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Show a DAG, its tasks and its latest runs."""
    with connect.to_api(project, stack) as api:
        dag = api.get(route("dags", dag_id, "details"))
        tasks = api.get(route("dags", dag_id, "tasks"))["tasks"]
        recent = runs.newest(api, dag_id, _RECENT_RUNS)
    if as_json:
        output.as_json(dag | {"tasks": tasks, "dag_runs": recent})
        return
    local = dates.zone(dag["timezone"])
    output.fields(
        {
            "DAG": dag_id,
            "Description": dag["description"],
            "State": output.state(_state(dag)),
            "File": dag["fileloc"],
            "Schedule": dag["timetable_summary"],
            "Schedule error": dag["timetable_error"],
            "Assets": dag["asset_expression"] and _condition(dag["asset_expression"]),
            "Time zone": dag["timezone"],
            "Next run": dates.show(dag["next_dagrun_run_after"], local, named=True),
            "Catchup": "on" if dag["catchup"] else None,
            "Active runs": f"{dag['active_runs_count']} of {dag['max_active_runs']}",
            "Tags": _tags(dag),
        }
    )
    output.result("")
    output.table(
        ("Task", "Operator", "Downstream"),
        (
            (task["task_id"], task["operator_name"], ", ".join(task["downstream_task_ids"]))
            for task in tasks
        ),
    )
    output.result("")
    runs.show_runs(recent, local, "It has not run yet.")


@app.command()
def trigger(
    dag_id: options.DagId,
    logical_date: options.LogicalDate = None,
    no_date: Annotated[
        bool, typer.Option("--no-date", help="Give the run no logical date and no interval.")
    ] = False,
    conf: options.Conf = None,
    run_id: Annotated[
        str | None, typer.Option(metavar="ID", help="The run's id. A second use is refused.")
    ] = None,
    wait: options.Wait = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Start a run. A DAG with a time schedule gets its last complete interval."""
    if no_date and logical_date is not None:
        raise inputs.BadArgument("Give either --logical-date or --no-date.")
    body: Body = {"dag_run_id": run_id, "conf": inputs.json_object(conf, "--conf")}
    with connect.to_api(project, stack) as api:
        dag = api.get(route("dags", dag_id, "details"))
        local = dates.zone(dag["timezone"])
        if logical_date is None:
            body |= {"logical_date": None, "last_interval": not no_date}
        else:
            body |= {"logical_date": dates.parse(logical_date, local).isoformat()}
        run = api.post(route("dags", dag_id, "dagRuns"), body)
        if not as_json:
            period = dates.interval(run["data_interval_start"], run["data_interval_end"], local)
            output.result(f"Triggered {run['dag_run_id']}{period and f' for {period} ({local})'}.")
        if wait:
            runs.wait_and_report(api, run, as_json)
            return
    if as_json:
        output.as_json(run)
    if dag["is_paused"]:
        output.remark(f"It stays queued until `tidegate dags unpause {dag_id}`.", "yellow")


@app.command()
def pause(
    dag_id: options.DagId,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Start no more runs of a DAG."""
    _set_paused(dag_id, True, project, stack, as_json)


@app.command()
def unpause(
    dag_id: options.DagId,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Let a paused DAG run again."""
    _set_paused(dag_id, False, project, stack, as_json)


@app.command("take-over")
def take_over(
    dag_id: options.DagId,
    runs_file: Annotated[
        Path | None,
        typer.Option("--runs", metavar="FILE", help="Airflow's list of its runs as JSON, or -."),
    ] = None,
    after: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Or the logical date of its last scheduled run there."),
    ] = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Unpause a DAG that Airflow has paused, to go on with the tick after its last one there."""
    if (runs_file is None) == (after is None):
        raise inputs.BadArgument("Give either --runs or --after.")
    listed = last_scheduled(inputs.file_or_piped(runs_file), dag_id) if runs_file else None
    with connect.to_api(project, stack) as api:
        local = dates.zone(api.get(route("dags", dag_id, "details"))["timezone"])
        last = (listed or dates.parse(str(after), local)).isoformat()
        dag = api.post(route("dags", dag_id, "takeOver"), {"logical_date": last})
    if as_json:
        output.as_json(dag)
    else:
        output.result(
            f"{dag_id} is active, after the run of {dates.show(last, local, named=True)}."
        )


def _set_paused(dag_id: str, paused: bool, project: Path, stack: str | None, as_json: bool) -> None:
    with connect.to_api(project, stack) as api:
        dag = api.patch(route("dags", dag_id), {"is_paused": paused})
    if as_json:
        output.as_json(dag)
    else:
        output.result(f"{dag_id} is {_state(dag)}.")


def _state(dag: Body) -> str:
    return "retired" if dag["is_stale"] else "paused" if dag["is_paused"] else "active"


def _tags(dag: Body) -> str:
    return ", ".join(tag["name"] for tag in dag["tags"])


def _condition(expression: Body, *, nested: bool = False) -> str:
    [(kind, content)] = expression.items()
    if not isinstance(content, list):
        return str(content["name"])
    text = (" & " if kind == "all" else " | ").join(_condition(one, nested=True) for one in content)
    return f"({text})" if nested else text
