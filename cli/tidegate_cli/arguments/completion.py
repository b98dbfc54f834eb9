"""What the shell offers when Tab is pressed."""

from pathlib import Path

import typer

from tidegate.errors import TidegateError
from tidegate_cli.client import connect


def dag_ids(ctx: typer.Context, incomplete: str) -> list[str]:
    """From the stack, and never from the files: pressing Tab must not run anybody's code."""
    project = Path(ctx.params.get("project") or ".")
    try:
        with connect.to_api(project, ctx.params.get("stack"), quietly=True) as api:
            page = api.get("/dags", dag_id_prefix_pattern=incomplete or None, limit=100)
    except TidegateError:
        return []
    return [dag["dag_id"] for dag in page["dags"]]
