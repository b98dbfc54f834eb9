"""What became of each variable or connection in a file."""

import typer

from tidegate_cli.client.parameters import Imported
from tidegate_cli.terminal import output


def show_imported(done: Imported, noun: str, as_json: bool) -> None:
    """The exit code is 1 if any could not be stored."""
    if as_json:
        output.as_json(done._asdict())
    else:
        for key, reason in done.skipped.items():
            output.result(output.printable(f"Skipped {key}: {reason}"), "yellow")
        for key, reason in done.failed.items():
            output.result(output.printable(f"Could not store {key}: {reason}"), "red")
        total = sum(map(len, done))
        output.result(f"Stored {len(done.stored)} of {output.count(total, noun)}.")
    if done.failed:
        raise typer.Exit(1)
