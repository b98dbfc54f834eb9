"""The `tidegate` program. It is installed even without the extra that it needs."""

import sys
from collections.abc import Sequence

from tidegate.errors import TidegateError
from tidegate_cli import prerequisites
from tidegate_cli.terminal.inputs import BadArgument


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        prerequisites.require_modules("typer", "rich")
        from tidegate_cli.app import command

        command(arguments, prog_name="tidegate")
    except TidegateError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadArgument) else 1)
