"""The `tidegate` program. It is installed even without the extra that it needs."""

import os
import re
import sys
from collections.abc import Sequence

from tidegate.errors import TidegateError
from tidegate_cli import prerequisites
from tidegate_cli.terminal.inputs import BadArgument


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        prerequisites.require_modules("typer", "rich")
        from tidegate_cli.app import command

        _refuse_other_encodings(sys.argv[1:] if arguments is None else arguments)
        command(arguments, prog_name="tidegate")
    except TidegateError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadArgument) else 1)


def _refuse_other_encodings(arguments: Sequence[str]) -> None:
    """The argument is not shown, since it may be a secret. A file may have any name."""
    for position, argument in enumerate(arguments, start=1):
        if re.search("[\ud800-\udfff]", argument) and not os.access(argument, os.F_OK):
            raise BadArgument(f"Argument {position} is not UTF-8. Convert it, as with iconv.")
