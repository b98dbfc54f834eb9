"""Ways of reading that the views share."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

from tidegate.control.views.paging import Page, Selection, page_through
from tidegate.model.record import Index, R
from tidegate.ports import Reader

T = TypeVar("T")
U = TypeVar("U")

# Fewer than the ten connections that an AWS client keeps.
_REQUESTS_AT_ONCE = 8


@dataclass(frozen=True)
class IndexRange(Generic[R]):
    """Partitions of an index, read as one list between two sort keys."""

    store: Reader
    kind: type[R]
    index: Index
    partitions: Sequence[str]
    low: str | None = None
    high: str | None = None

    def position(self, record: R) -> str:
        return record.listings[self.index].sort

    def records(
        self, start: str | None = None, descending: bool = False, page: int = 100
    ) -> Iterator[R]:
        """From the position `start` on, which is included."""
        low, high = self.low, self.high
        if start and descending:
            high = min(high or start, start)
        elif start:
            low = max(low or start, start)
        listings = (
            self.store.listed(
                self.kind, self.index, name, low=low, high=high, descending=descending, page=page
            )
            for name in self.partitions
        )
        return heapq.merge(*listings, key=self.position, reverse=descending)

    def rows(self, after: str | None, descending: bool, page: int = 100) -> Iterator[tuple[str, R]]:
        rows = ((self.position(record), record) for record in self.records(after, descending, page))
        return (row for row in rows if row[0] != after)

    def page(self, selection: Selection[R]) -> Page[R]:
        return page_through(partial(self.rows, page=selection.reads_at_once), selection)


def first(store: Reader, kind: type[R], index: Index, partition: str, most: int) -> list[R]:
    """The records with the greatest sort keys, in one request."""
    return list(islice(store.listed(kind, index, partition, descending=True, page=most), most))


def read_each(read: Callable[[T], U], subjects: Sequence[T]) -> list[U]:
    """For what takes a request per entry of a page."""
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(read, subjects))
