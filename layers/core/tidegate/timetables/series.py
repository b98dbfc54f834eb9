"""A series is a fixed set of moments that can be read in both directions from anywhere.

Nothing about it depends on where a reader began, which is why a late wake-up, a backfill and a
backfill run backwards all see the same ticks. All moments are plain UTC datetimes.
"""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Protocol


class Series(Protocol):
    def after(self, moment: datetime) -> Iterator[datetime]:
        """The moments strictly later, nearest first."""

    def before(self, moment: datetime) -> Iterator[datetime]:
        """The moments strictly earlier, nearest first."""


@dataclass(frozen=True)
class ListedSeries:
    ascending: Sequence[datetime]

    def after(self, moment: datetime) -> Iterator[datetime]:
        return iter(self.ascending[bisect_right(self.ascending, moment) :])

    def before(self, moment: datetime) -> Iterator[datetime]:
        return reversed(self.ascending[: bisect_left(self.ascending, moment)])


@dataclass(frozen=True)
class MergedSeries:
    """A moment that several parts share counts once."""

    parts: Sequence[Series]

    def after(self, moment: datetime) -> Iterator[datetime]:
        merged = heapq.merge(*(part.after(moment) for part in self.parts))
        return (each for each, _ in groupby(merged))

    def before(self, moment: datetime) -> Iterator[datetime]:
        merged = heapq.merge(*(part.before(moment) for part in self.parts), reverse=True)
        return (each for each, _ in groupby(merged))
