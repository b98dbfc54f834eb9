"""Airflow's trigger rules: what becomes of a task, given the states of its upstream instances."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache


class Mark(StrEnum):
    """Where a task instance stands. The characters are stored."""

    PENDING = "."
    # Its rule is met. It starts when the run has room under `max_active_tasks`.
    READY = "q"
    ACTIVE = "r"
    # Waiting for a retry or for something outside, and not counted as active meanwhile.
    WAITING = "w"
    # Back from that wait. It goes on when the run has room.
    RESUMING = "c"
    SUCCESS = "S"
    FAILED = "F"
    SKIPPED = "K"
    UPSTREAM_FAILED = "U"
    # The run is dated outside the task's dates, so it has no such instance.
    LEFT_OUT = "X"

    @property
    def final(self) -> bool:
        return self.isupper()


@dataclass(frozen=True)
class Tally:
    total: int
    success: int
    failed: int
    upstream_failed: int
    skipped: int

    @classmethod
    def of(cls, marks: str) -> Tally:
        finals = (Mark.SUCCESS, Mark.FAILED, Mark.UPSTREAM_FAILED, Mark.SKIPPED)
        return cls(len(marks), *map(marks.count, finals))

    @property
    def bad(self) -> int:
        return self.failed + self.upstream_failed

    @property
    def finished(self) -> bool:
        return self.success + self.bad + self.skipped == self.total

    @property
    def all_skipped(self) -> bool:
        return self.skipped == self.total


_RUN, _SKIP, _FAIL = Mark.READY, Mark.SKIPPED, Mark.UPSTREAM_FAILED

# The first clause that holds decides. If none does, the task waits.
_RULES: dict[str, Callable[[Tally], list[tuple[object, Mark]]]] = {
    "always": lambda up: [(True, _RUN)],
    "all_success": lambda up: [(up.bad, _FAIL), (up.skipped, _SKIP), (up.finished, _RUN)],
    "all_failed": lambda up: [(up.success or up.skipped, _SKIP), (up.finished, _RUN)],
    "all_done": lambda up: [(up.finished, _RUN)],
    "all_done_min_one_success": lambda up: [
        (up.skipped, _SKIP),
        (up.finished and up.success, _RUN),
        (up.finished, _FAIL),
    ],
    "all_skipped": lambda up: [(up.success or up.bad, _SKIP), (up.finished, _RUN)],
    "one_success": lambda up: [(up.success, _RUN), (up.all_skipped, _SKIP), (up.finished, _FAIL)],
    "one_failed": lambda up: [(up.bad, _RUN), (up.finished, _SKIP)],
    "one_done": lambda up: [(up.success or up.failed, _RUN), (up.finished, _SKIP)],
    "none_failed": lambda up: [(up.bad, _FAIL), (up.finished, _RUN)],
    "none_failed_min_one_success": lambda up: [
        (up.bad, _FAIL),
        (up.all_skipped, _SKIP),
        (up.finished, _RUN),
    ],
    "none_skipped": lambda up: [(up.skipped, _SKIP), (up.finished, _RUN)],
}


# The instances of a mapped group ask the same few questions over and over.
@lru_cache(maxsize=256)
def verdict(rule: str, upstream: str) -> Mark:
    """`upstream` holds the mark of each direct upstream instance."""
    if not upstream:
        return _RUN
    clauses = _RULES[rule](Tally.of(upstream))
    return next((mark for holds, mark in clauses if holds), Mark.PENDING)


def teardown_verdict(upstream: str, setups: str) -> Mark:
    """`all_done_setup_success`: there is something to tear down only if a setup succeeded."""
    return verdict("one_success", setups) if Tally.of(upstream).finished else Mark.PENDING
