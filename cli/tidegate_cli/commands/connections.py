"""`tidegate connections`"""

from pathlib import Path
from typing import Annotated

import typer

from tidegate.errors import Invalid
from tidegate.sdk.secrets.lookup import Stored
from tidegate_cli import prerequisites
from tidegate_cli.arguments import groups, options
from tidegate_cli.client import parameters
from tidegate_cli.display.imports import show_imported
from tidegate_cli.terminal import dates, inputs, output

app = groups.group("List, get, set, delete and import connections.")

ConnId = Annotated[str, typer.Argument(metavar="CONN_ID")]


@app.command("list")
def list_connections(
    project: options.Project = Path(), stack: options.Stack = None, as_json: options.Json = False
) -> None:
    """List the connections, without their contents."""
    with parameters.of_stack(project, stack, "connections") as stored:
        found = [
            {"conn_id": one["key"], "updated_at": one["updated_at"]} for one in stored.listed()
        ]
    if as_json:
        output.as_json({"connections": found})
        return
    output.table(
        ("Connection", "Changed (UTC)"),
        ((one["conn_id"], dates.show(one["updated_at"])) for one in found),
        "There are no connections.",
    )


@app.command()
def get(
    conn_id: ConnId,
    reveal: options.Reveal = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Show a connection. Its password and the values in its extra are hidden."""
    from tidegate.sdk.secrets.connections import Connection

    with parameters.of_stack(project, stack, "connections") as stored:
        parts = Connection.parse(stored.get(conn_id).text, conn_id).to_dict()
    if not reveal:
        parts["password"] = parts["password"] and parameters.HIDDEN
        parts["extra"] = dict.fromkeys(parts["extra"], parameters.HIDDEN)
    if as_json:
        output.as_json(parts)
    else:
        output.fields(parts)


@app.command("set")
def set_connection(
    conn_id: ConnId,
    value: Annotated[
        str | None,
        typer.Argument(
            metavar="[VALUE]", help="A URI or a JSON object. By default from standard input."
        ),
    ] = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Store a connection, encrypted."""
    from tidegate.sdk.secrets.connections import Connection

    with parameters.of_stack(project, stack, "connections") as stored:
        text = inputs.value_or_piped(value, "URI or JSON").strip()
        Connection.parse(text, conn_id).to_dict()  # Refuse now what a task could not read.
        stored.set(conn_id, text, secret=True)
    if as_json:
        output.as_json({"conn_id": conn_id})
    else:
        output.result(f"Stored the connection {conn_id}.")


@app.command()
def delete(
    conn_id: ConnId,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Delete a connection."""
    with parameters.of_stack(project, stack, "connections") as stored:
        stored.delete(conn_id)
    if as_json:
        output.as_json({"conn_id": conn_id})
    else:
        output.result(f"Deleted the connection {conn_id}.")


@app.command("import")
def import_connections(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Or - for standard input.")],
    overwrite: options.Overwrite = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Store what `airflow connections export` wrote, in any of its formats, encrypted."""
    prerequisites.require_modules("yaml")
    from tidegate.sdk.secrets.connections import Connection
    from tidegate_cli.project.exports import exported_connections

    values, unreadable = {}, {}
    for conn_id, text in exported_connections(inputs.file_or_piped(file), str(file)).items():
        try:
            Connection.parse(text, conn_id)
            values[conn_id] = Stored(text, secret=True)
        except Invalid as error:
            unreadable[conn_id] = str(error)
    with parameters.of_stack(project, stack, "connections") as stored:
        done = stored.set_all(values, overwrite=overwrite)
    show_imported(done._replace(failed=unreadable | done.failed), "connection", as_json)
