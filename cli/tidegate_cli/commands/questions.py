"""`tidegate questions`"""

from datetime import UTC
from pathlib import Path
from typing import Annotated

import typer

from tidegate_cli.arguments import groups, options
from tidegate_cli.client import connect, publishing
from tidegate_cli.client.api import Api, Body, route, run_route
from tidegate_cli.display import runs
from tidegate_cli.terminal import dates, inputs, output

app = groups.group("List, show and answer what human-in-the-loop tasks ask.")

RunId = Annotated[str, typer.Argument(metavar="RUN_ID", help="A run's id, or `latest`.")]
TaskId = Annotated[str, typer.Argument(metavar="TASK_ID", help="The task that asks.")]
MapIndex = Annotated[int, typer.Option(metavar="N", help="Which instance of a mapped task.")]


@app.command("list")
def list_questions(
    dag_id: options.AnyDagId = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also those that no task waits for any more.")
    ] = False,
    limit: options.Limit = 20,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """List the questions that wait for an answer, the newest first."""
    only = {} if everything else {"state": "awaiting_input", "response_received": "false"}
    with connect.to_api(project, stack) as api:
        path = route("dags", dag_id or "~", "dagRuns", "~", "hitlDetails")
        found = api.entries(path, "hitl_details", limit, order_by="-created_at", **only)
    if as_json:
        output.as_json({"hitl_details": found})
        return
    output.table(
        ("DAG", "Run", "Task", "Asked (UTC)", "Subject", "Options", "Answer"),
        (
            (
                one["task_instance"]["dag_id"],
                one["task_instance"]["dag_run_id"],
                runs.task_name(one["task_instance"]),
                dates.show(one["created_at"], UTC),
                one["subject"],
                ", ".join(one["options"]),
                ", ".join(one["chosen_options"] or ()),
            )
            for one in found
        ),
        "No task has asked anything." if everything else "No task waits for an answer.",
    )


@app.command()
def show(
    dag_id: options.DagId,
    run_id: RunId,
    task_id: TaskId,
    map_index: MapIndex = -1,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Show a question, and its answer if it has one."""
    with connect.to_api(project, stack) as api:
        asked = api.get(_path(api, dag_id, run_id, task_id, map_index))
        local = api.zone_of(dag_id)
    if as_json:
        output.as_json(asked)
        return
    output.fields(
        {
            "Subject": asked["subject"],
            "State": output.state(asked["task_instance"]["state"]),
            "Any of" if asked["multiple"] else "One of": ", ".join(asked["options"]),
            "Params": asked["params_input"] or _form(asked),
            "Assigned to": ", ".join(each["id"] for each in asked["assigned_users"]),
            "Asked": dates.show(asked["created_at"], local, named=True),
            "Due": dates.show(asked["due_at"], local, named=True),
            "Defaults": ", ".join(asked["defaults"] or ()),
            "Answer": ", ".join(asked["chosen_options"] or ()),
            "Answered": dates.show(asked["responded_at"], local, named=True),
            "Answered by": (asked["responded_by_user"] or {}).get("id"),
        }
    )
    if asked["body"]:
        output.result(f"\n{output.printable(asked['body'])}")


@app.command()
def answer(
    dag_id: options.DagId,
    run_id: RunId,
    task_id: TaskId,
    chosen: Annotated[
        list[str], typer.Argument(metavar="OPTION...", help="What you choose, such as Approve.")
    ],
    params: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="Values for its params: a JSON object, @FILE, or -."),
    ] = None,
    map_index: MapIndex = -1,
    as_role: publishing.AsRole = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Answer a question, so that its task goes on."""
    given = inputs.json_object(params, "--params")
    with publishing.to_api(project, stack, as_role) as api:
        path = _path(api, dag_id, run_id, task_id, map_index)
        asked = api.get(path)
        body = {
            "chosen_options": [_as_offered(each, asked["options"]) for each in chosen],
            "params_input": _form(asked) | given,
        }
        reply = api.patch(path, body)
    if as_json:
        output.as_json(reply)
    else:
        said = f"Answered {', '.join(reply['chosen_options'])} as {reply['responded_by']['id']}."
        output.result(output.printable(said))


def _path(api: Api, dag_id: str, run_id: str, task_id: str, map_index: int) -> str:
    run = runs.find(api, dag_id, run_id)
    return run_route(run, "taskInstances", task_id, map_index, "hitlDetails")


def _form(asked: Body) -> Body:
    return {name: param["value"] for name, param in asked["params"].items()}


def _as_offered(typed: str, offered: list[str]) -> str:
    """`approve` stands for `Approve`, where it can mean nothing else."""
    alike = [each for each in offered if each.casefold() == typed.strip().casefold()]
    return alike[0] if len(alike) == 1 else typed
