"""`tidegate demo`"""

from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from typing import Annotated

import typer

from tidegate_cli import prerequisites
from tidegate_cli.commands.dev import stay_up


def demo(
    keep: Annotated[
        bool, typer.Option("--keep", help="Stay up afterwards, as `dev` does.")
    ] = False,
) -> None:
    """Run the bundled example on a local emulator of AWS: a CSV, a report and a backfill."""
    prerequisites.require_local_mode()
    from tidegate_cli.client.target import Target
    from tidegate_cli.local import tour
    from tidegate_cli.local.mode import local_mode
    from tidegate_cli.local.signals import interrupt_on_stop
    from tidegate_cli.terminal import output

    interrupt_on_stop()
    with (
        suppress(KeyboardInterrupt) if keep else nullcontext(),
        tour.example_project() as project,
        local_mode(project, port=0) as (local, addresses),
    ):
        tour.give(project, Target.local(addresses))
        if keep:
            output.result("")
            stay_up(project, local, addresses, since=datetime.now(UTC))
