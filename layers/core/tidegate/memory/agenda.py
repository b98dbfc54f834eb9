"""What is to happen next, in the order of time."""

import heapq
from collections.abc import Callable
from datetime import datetime
from itertools import count

from tidegate.ports import Clock

Action = Callable[[], object]


class Agenda:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._entries: list[tuple[datetime, int, Action]] = []
        self._order = count()

    def add(self, action: Action, at: datetime | None = None) -> None:
        heapq.heappush(self._entries, (at or self._clock.now(), next(self._order), action))

    @property
    def next_at(self) -> datetime | None:
        return self._entries[0][0] if self._entries else None

    def pop(self) -> Action:
        return heapq.heappop(self._entries)[2]
