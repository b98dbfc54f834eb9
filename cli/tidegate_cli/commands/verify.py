"""`tidegate verify`"""

import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tidegate_cli.arguments import options
from tidegate_cli.client import connect
from tidegate_cli.terminal import output


class Check(StrEnum):
    WIRING = "wiring"
    CONCURRENCY = "concurrency"
    DEAD_LETTERS = "dead-letters"
    UPLOAD = "upload"
    EVENT = "event"
    TICK = "tick"
    PARALLEL = "parallel"
    CHAIN = "chain"
    LAMBDA = "lambda"
    CONTAINER = "container"
    QUEUE = "queue"


def verify(
    only: Annotated[
        list[Check] | None, typer.Option("--only", help="Make this check alone. May be repeated.")
    ] = None,
    skip: Annotated[
        list[Check] | None, typer.Option("--skip", help="Leave this check out. May be repeated.")
    ] = None,
    timeout: Annotated[
        int, typer.Option("--timeout", metavar="SECONDS", min=1, help="How long checks may wait.")
    ] = 480,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """After a deploy: run a probe on the stack, print what it measured, and remove it."""
    from tidegate_cli.account import findings, verification
    from tidegate_cli.account.deployed import Deployed
    from tidegate_cli.local.signals import interrupt_on_stop

    chosen = set(only or Check) - set(skip or ())
    deadline, said = time.monotonic() + timeout, ""

    def patient(waiting: list[findings.Finding]) -> bool:
        nonlocal said
        if (names := ", ".join(each.check for each in waiting)) != said:
            output.remark(f"Waiting for: {names}", "dim")
            said = names
        return time.monotonic() < deadline

    # A second Ctrl-C must not cut the probe's removal short.
    interrupt_on_stop()
    with connect.to_stack(project, stack) as target:
        found = verification.verify(Deployed(target), chosen, patient)
    if not found:
        raise typer.BadParameter("That leaves no check to make on this stack.")
    findings.show(found, as_json=as_json)
    if findings.any_failed(found):
        raise typer.Exit(1)
