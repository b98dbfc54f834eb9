"""Chooses the stack that a command talks to, and says which it is.

Within a block, AWS's errors become sentences. boto3 is imported only once it is needed.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tidegate.errors import NotFound
from tidegate_cli.client.api import Api
from tidegate_cli.terminal import output

if TYPE_CHECKING:
    from tidegate_cli.client.presence import Dev
    from tidegate_cli.client.target import Target


def running_dev(project: Path) -> "Dev | None":
    if os.name != "posix":
        return None
    from tidegate_cli.client import presence

    return presence.running(project)


@contextmanager
def to_stack(project: Path, stack: str | None, *, quietly: bool = False) -> Iterator["Target"]:
    from tidegate_cli.client.aws import Aws, plain_errors
    from tidegate_cli.client.target import Target

    with plain_errors():
        if stack is None:
            yield Target.local(_required_dev(project, quietly))
            return
        if not stack.strip():
            # An unset shell variable must not send a command to another stack.
            raise NotFound("--stack is empty: give the name of a deployed stack.")
        target = Target.deployed(Aws.of_user(), stack)
        if not quietly:
            output.remark(f"Using the stack {stack} in {target.aws.session.region_name}.", "dim")
        yield target


@contextmanager
def to_api(project: Path, stack: str | None, *, quietly: bool = False) -> Iterator[Api]:
    if stack is None:
        from tidegate_cli.client.gateway import Gateway

        yield Api(Gateway(_required_dev(project, quietly).api_url))
    else:
        with to_stack(project, stack, quietly=quietly) as target:
            yield target.api


def _required_dev(project: Path, quietly: bool) -> "Dev":
    dev = running_dev(project)
    if dev is None:
        raise NotFound(
            f"`tidegate dev` is not running in {project}: start it, "
            "or name a deployed stack with --stack."
        )
    if not quietly:
        output.remark(f"Using local mode at {dev.api_url}.", "dim")
    return dev
