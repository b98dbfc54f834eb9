"""The `tidegate` program. It is installed even without the extra that it needs."""

import sys

from tidegate.errors import TidegateError
from tidegate_cli import prerequisites


def main() -> None:
    try:
        prerequisites.require_modules("typer", "rich")
        from tidegate_cli.app import app

        app()
    except TidegateError as error:
        sys.exit(f"Error: {error}")
