"""The options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
