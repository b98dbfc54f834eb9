"""`tidegate dev`"""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from tidegate.errors import Invalid
from tidegate_cli import prerequisites
from tidegate_cli.arguments import options

if TYPE_CHECKING:
    from tidegate_cli.client.presence import Dev
    from tidegate_cli.local.mode import LocalDeployment


def dev(
    project: options.Project = Path(),
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port on loopback; 0 picks a free one.")
    ] = 8080,
    endpoint_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Deploy to the emulator at this address, and start none."),
    ] = None,
    sweep: Annotated[
        bool,
        typer.Option(help="Finish overdue work every few seconds. Without it, nothing ever does."),
    ] = True,
) -> None:
    """Run the project's real stack on a local emulator of AWS, and reload DAGs as they change."""
    if endpoint_url is not None and not re.fullmatch(r"https?://[^\s/]+/?", endpoint_url):
        raise Invalid(f"{endpoint_url!r} is not an address such as http://127.0.0.1:4566.")
    prerequisites.require_local_mode()
    from tidegate_cli.local.mode import local_mode
    from tidegate_cli.local.signals import interrupt_on_stop

    interrupt_on_stop()
    began = datetime.now(UTC)
    endpoint_url = endpoint_url and endpoint_url.rstrip("/")
    with (
        suppress(KeyboardInterrupt),
        local_mode(project, port=port, endpoint_url=endpoint_url, sweep=sweep) as running,
    ):
        stay_up(project, *running, since=began)


def stay_up(project: Path, local: "LocalDeployment", addresses: "Dev", since: datetime) -> NoReturn:
    """It tells of the runs that start or end after `since`."""
    from tidegate_cli.client.aws import LOCAL_KEY, LOCAL_REGION
    from tidegate_cli.local.narration import narrating
    from tidegate_cli.terminal import output

    output.result(f"Tidegate is running {output.count(len(local.dag_ids), 'DAG')}.", "bold green")
    output.result(f"  Console  {addresses.api_url}/")
    if hosted := local.stack.outputs.get("ConsoleUrl"):
        output.result(f"  Hosted   {hosted} (sign in after `tidegate users invite EMAIL`)")
    output.result(f"  API      {addresses.api_url}/api/v2/dags")
    output.result(
        f"  AWS      {addresses.aws_endpoint_url} ({LOCAL_REGION}, {LOCAL_KEY}/{LOCAL_KEY})"
    )
    for short, real in local.stack.buckets.items():
        output.result(f"  Bucket   {short} is s3://{real}")
    output.result(f"Edits under {project / 'dags'} apply when saved. Ctrl-C stops everything.")
    with narrating(local.aws, local.stack, since):
        local.follow_edits()
