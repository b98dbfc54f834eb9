"""The options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

from tidegate_cli.arguments.completion import dag_ids

Project = Annotated[
    Path,
    typer.Option(
        "--project",
        metavar="DIR",
        help="The folder that holds dags/.",
        show_default="the current folder",
        exists=True,
        file_okay=False,
        resolve_path=True,
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Stack = Annotated[
    str | None,
    typer.Option(
        "--stack",
        metavar="NAME",
        help="Use this deployed stack, not the project's running `tidegate dev`.",
    ),
]
DagId = Annotated[str, typer.Argument(metavar="DAG_ID", autocompletion=dag_ids)]
AnyDagId = Annotated[
    str | None, typer.Argument(metavar="[DAG_ID]", help="Only this DAG's.", autocompletion=dag_ids)
]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, help="How many to show at most.")]
Wait = Annotated[bool, typer.Option("--wait", help="Wait for the end, and exit 1 on a failure.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and stop.")]
Reveal = Annotated[bool, typer.Option("--reveal", help="Show secrets, too.")]
Conf = Annotated[
    str | None,
    typer.Option("--conf", metavar="JSON", help="The run's conf: a JSON object, @FILE, or -."),
]
LogicalDate = Annotated[
    str | None,
    typer.Option(
        "--logical-date",
        metavar="DATE",
        help="Such as 2026-01-31 or '2026-01-31 09:00'. With no offset it is in the DAG's zone.",
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace those that the stack has.")]
