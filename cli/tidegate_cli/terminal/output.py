"""Results go to stdout, and everything about getting them to stderr. Text is never markup."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

_results = Console(markup=False, highlight=False, emoji=False)
_remarks = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_COLOURS = {
    "green": ("success", "consumed", "complete", "active"),
    "red": ("failed", "upstream_failed", "dropped"),
    "yellow": ("up_for_retry", "paused", "pending", "cancelled"),
    "cyan": ("running", "deferred", "awaiting_input"),
}


def result(text: str, style: str | None = None) -> None:
    _results.print(text, style=style, soft_wrap=True)


def remark(text: str, style: str | None = None) -> None:
    _remarks.print(text, style=style, soft_wrap=True)


def printable(text: str) -> str:
    """Its lines, with nothing in them that a terminal would obey."""
    return "\n".join(_CONTROL_CHARACTERS.sub(" ", line) for line in text.splitlines())


def as_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def state(name: str | None) -> Text:
    colour = next((colour for colour, names in _COLOURS.items() if name in names), "")
    return Text(name or "none", colour)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """With no rows, `empty` is said instead."""
    if cells := [[_cell(value) for value in row] for row in rows]:
        _columns([[Text(heading, "bold") for heading in headings], *cells])
    elif empty:
        remark(empty)


def fields(values: Mapping[str, object]) -> None:
    """A name and a value to a line, leaving out those that are empty."""
    cells = [[Text(name, "bold"), _cell(value)] for name, value in values.items()]
    _columns([pair for pair in cells if pair[1]])


def _cell(value: object) -> Text:
    if isinstance(value, Text):
        return value
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False) if value else None
    return Text("" if value is None else _CONTROL_CHARACTERS.sub(" ", str(value)))


def _columns(rows: Sequence[Sequence[Text]]) -> None:
    # Rich's own table folds a cell to fit the window, and a folded id cannot be copied or grepped.
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        line = Text()
        for cell, width in zip(row, widths, strict=True):
            line.append(cell).append(" " * (width - cell.cell_len + 2))
        line.rstrip()
        _results.print(line, soft_wrap=True)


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


@contextmanager
def progress(total: int) -> Iterator[Callable[[int, str], None]]:
    """Yields `report(done, words)`: a bar on a terminal, a line for each change in a log."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (BarColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    bar = Progress(*columns, console=_remarks)
    task = bar.add_task("", total=total)

    def report(done: int, words: str) -> None:
        if not _remarks.is_terminal and words != bar.tasks[0].description:
            remark(words)
        bar.update(task, completed=done, description=words)

    if _remarks.is_terminal:
        with bar:
            yield report
    else:
        yield report
