"""`tidegate signal`"""

from pathlib import Path
from typing import Annotated

import typer

from tidegate_cli.arguments import options
from tidegate_cli.client import connect
from tidegate_cli.terminal import inputs, output


def signal(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The name that tasks wait for.")],
    payload: Annotated[
        str | None, typer.Option(metavar="JSON", help="A JSON object, @FILE, or -.")
    ] = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Send a signal, which wakes the tasks that wait for it."""
    body = {"name": name, "payload": inputs.json_object(payload, "--payload")}
    with connect.to_api(project, stack) as api:
        sent = api.post("/signals", body)
    if as_json:
        output.as_json(sent)
    else:
        output.result(f"The signal {name} is sent.")
