"""Whether an asset condition holds, and which events the next runs take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from tidegate import limits
from tidegate.model.conditions import AllOf, Condition, OnAsset, joins
from tidegate.model.events import QueuedEvent
from tidegate.model.manifest import AssetSchedule


@dataclass(frozen=True)
class Verdict:
    """A condition's result, with those of its parts, so that it can explain itself."""

    condition: Condition
    met: bool
    parts: tuple[Verdict, ...] = ()
    # For an asset: how many of its events are waiting.
    waiting: int = 0


def judge(condition: Condition, waiting: Sequence[QueuedEvent]) -> Verdict:
    return judge_counts(condition, Counter(event.asset_id for event in waiting))


def judge_counts(condition: Condition, counts: Mapping[int, int]) -> Verdict:
    if isinstance(condition, OnAsset):
        count = counts.get(condition.asset_id, 0)
        return Verdict(condition, count > 0, waiting=count)
    parts = tuple(judge_counts(part, counts) for part in condition.parts)
    combine = all if isinstance(condition, AllOf) else any
    return Verdict(condition, combine(part.met for part in parts), parts)


def next_batches(
    schedule: AssetSchedule, waiting: Sequence[QueuedEvent], room: int, blocked_until: datetime
) -> list[list[QueuedEvent]]:
    """The events of each run that should start now, oldest first, for `room` runs at most.

    `blocked_until` is when the DAG last had no room, or was paused.
    """
    if room < 1 or not judge(schedule.condition, waiting).met:
        return []
    oldest_first = sorted(waiting, key=lambda event: event.event_id)
    if schedule.batch and joins(schedule.condition):
        # What came after the join was complete is for the next run, however fast it was delivered.
        last = _completing(schedule.condition, oldest_first)
        in_time = [
            e
            for e in oldest_first
            if e.event_id <= last or e.timestamp <= blocked_until or e.bundled
        ]
        return [_within_limit(in_time)]
    if schedule.batch:
        return [_within_limit(oldest_first)]
    return _one_by_one(oldest_first, room)


def _one_by_one(oldest_first: list[QueuedEvent], room: int) -> list[list[QueuedEvent]]:
    """Live events go before a backfill's. A bundle is large, so it goes in a commit of its own."""
    in_turn = sorted(oldest_first, key=lambda event: event.backfill_id is not None)
    if in_turn[0].bundled:
        return [_within_limit([e for e in in_turn if e.backfill_id == in_turn[0].backfill_id])]
    return [[event] for event in takewhile(lambda event: not event.bundled, in_turn[:room])]


def _completing(condition: Condition, oldest_first: list[QueuedEvent]) -> int:
    """The id of the event with which the condition came to hold."""
    seen: dict[int, int] = {}
    for event in oldest_first:
        if event.asset_id not in seen:
            seen[event.asset_id] = 1
            if judge_counts(condition, seen).met:
                break
    return event.event_id


def _within_limit(oldest_first: list[QueuedEvent]) -> list[QueuedEvent]:
    """As many as a run may take. Each asset's oldest is among them, or the condition could fail."""
    firsts = {event.asset_id: event.event_id for event in reversed(oldest_first)}
    by_need = sorted(oldest_first, key=lambda event: event.event_id != firsts[event.asset_id])
    return sorted(by_need[: limits.EVENTS_PER_RUN], key=lambda event: event.event_id)
