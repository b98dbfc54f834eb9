"""Results go to stdout, and everything about getting them to stderr. Text is never markup."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

_results = Console(markup=False, highlight=False, emoji=False)
_remarks = Console(markup=False, highlight=False, emoji=False, stderr=True)


def result(text: str, style: str | None = None) -> None:
    _results.print(text, style=style, soft_wrap=True)


def remark(text: str, style: str | None = None) -> None:
    _remarks.print(text, style=style, soft_wrap=True)


def as_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=None, pad_edge=False)
    for heading in headings:
        grid.add_column(Text(heading), overflow="fold")
    for row in rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    _results.print(grid)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def step(doing: str) -> Iterator[None]:
    """Show that something slow is under way: a spinner on a terminal, a line in a log."""
    if not _remarks.is_terminal:
        remark(f"{doing}...")
        yield
        return
    started = time.monotonic()
    with _remarks.status(Text(doing)):
        yield
    remark(f"{doing} ({time.monotonic() - started:.1f} s)", "dim")
