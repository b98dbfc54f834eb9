"""Cutting one page out of a list, at a bounded cost however long or selective the list is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from pydantic import NonNegativeInt

from tidegate import limits
from tidegate.errors import Invalid, Refused

T = TypeVar("T")
U = TypeVar("U")

# An entry and its position in its source. None stands for a read that gave no entry.
Row = tuple[str, T | None]
# Gives the rows past a position, or all of them; backwards if the flag is set.
Source = Callable[[str | None, bool], Iterator[Row[T]]]


@dataclass(frozen=True)
class Sort(Generic[T]):
    # None for the order of the source.
    key: Callable[[T], Any] | None
    descending: bool = False


@dataclass(frozen=True, kw_only=True)
class Bookmark:
    """Where the next page starts: past a position of the source, or at an offset once sorted."""

    after: str | None = None
    offset: NonNegativeInt = 0


@dataclass(frozen=True, kw_only=True)
class Selection(Generic[T]):
    keep: Callable[[T], bool]
    order: Sequence[Sort[T]] = ()
    start: Bookmark = Bookmark()
    limit: int
    # Without counting, a list reads no further than the first entry of its next page.
    count: bool = True

    @property
    def reads_at_once(self) -> int:
        """How many entries to ask a store for. The one that a cursor names is read again."""
        needed = self.start.offset + self.limit + 2
        return limits.PAGE_ENTRIES if self.count else min(needed, limits.LIST_MATCHES)


@dataclass(frozen=True)
class Page(Generic[T]):
    entries: list[T]
    total: int
    # If not, there are at least `total` matches.
    exact: bool = True
    next: Bookmark | None = None

    def showing(self, entries: Iterable[U]) -> Page[U]:
        return Page(list(entries), self.total, self.exact, self.next)


def page_of(entries: Iterable[T], selection: Selection[T]) -> Page[T]:
    """For a list that is at hand as a whole."""
    if selection.start.after is not None:
        raise Invalid("This cursor belongs to another list, or to another order.")
    matches = list(enumerate(filter(selection.keep, entries)))
    for sort in reversed(selection.order):
        matches.sort(key=_sort_key(sort), reverse=sort.descending)
    start, end = selection.start.offset, selection.start.offset + selection.limit
    following = Bookmark(offset=end) if start < end < len(matches) else None
    return Page([entry for _, entry in matches[start:end]], len(matches), next=following)


def _sort_key(sort: Sort[T]) -> Callable[[tuple[int, T]], tuple[bool, Any]]:
    def key(numbered: tuple[int, T]) -> tuple[bool, Any]:
        value = sort.key(numbered[1]) if sort.key else numbered[0]
        # A missing value counts as the greatest, as in PostgreSQL.
        return value is None, value

    return key


def page_through(source: Source[T], selection: Selection[T]) -> Page[T]:
    """For a list that may have any length."""
    if selection.order and selection.order[0].key:
        return page_of(_all_of(source), selection)
    descending = bool(selection.order) and selection.order[0].descending
    start, limit = selection.start, selection.limit
    wanted = limits.LIST_MATCHES
    if start.after is not None:
        wanted = limit
    elif not selection.count:
        wanted = min(start.offset + limit, wanted)
    counted = shown = _Reading(source(start.after, descending), selection.keep, wanted)
    if start.after is not None and selection.count:
        counted = _Reading(source(None, descending), selection.keep, limits.LIST_MATCHES)
    if shown.stopped_at is not None and start.offset >= max(len(shown.matches), 1):
        raise Refused(
            f"offset reaches the first {limits.LIST_MATCHES:,} matches among the first "
            f"{limits.LIST_READS:,} entries. To go further, pass next_cursor as cursor."
        )
    rows = shown.matches[start.offset : start.offset + limit]
    more_at_hand = rows and start.offset + limit < len(shown.matches)
    after = rows[-1][0] if more_at_hand else shown.stopped_at
    return Page(
        [entry for _, entry in rows],
        len(counted.matches),
        exact=counted.stopped_at is None and (selection.count or start.after is None),
        next=Bookmark(after=after) if after and limit else None,
    )


def _all_of(source: Source[T]) -> list[T]:
    rows = list(islice(source(None, False), limits.LIST_READS + 1))
    if len(rows) > limits.LIST_READS:
        raise Refused(
            f"This order_by can sort {limits.LIST_READS:,} entries, and there are more. Order by "
            "time (run_after, or timestamp for events), or narrow the list with a range of it."
        )
    return [entry for _, entry in rows if entry is not None]


class _Reading(Generic[T]):
    """The first `wanted` matches, or as many as turn up within the limit on reads."""

    def __init__(self, rows: Iterator[Row[T]], keep: Callable[[T], bool], wanted: int) -> None:
        self.matches: list[tuple[str, T]] = []
        # The last position dealt with, if the source goes on past it.
        self.stopped_at: str | None = None
        previous = ""
        for reads, (position, entry) in enumerate(rows):
            match = entry if entry is not None and keep(entry) else None
            if reads == limits.LIST_READS or (match is not None and len(self.matches) == wanted):
                self.stopped_at = previous
                return
            if match is not None:
                self.matches.append((position, match))
            previous = position
