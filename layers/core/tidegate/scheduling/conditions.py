"""Whether an asset condition holds, and which events the next runs take."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import takewhile

from tidegate import limits
from tidegate.model.conditions import AllOf, Condition, OnAsset, joins, leaves
from tidegate.model.dags import NEVER
from tidegate.model.events import LatestEvent, QueuedEvent
from tidegate.model.manifest import AssetSchedule
from tidegate.model.queues import Queue


@dataclass(frozen=True)
class Inputs:
    """What a condition is judged on."""

    now: datetime
    waiting: Sequence[QueuedEvent] = ()
    # Of each asset that the condition has a `.latest()` on.
    latest: Mapping[int, LatestEvent] = field(default_factory=dict)
    # When the queue last got an event, which `waiting` may be too short to show.
    arrived_at: datetime = NEVER
    # For a rollup: what its earlier runs took, and how many members of each asset must come.
    kept: Sequence[QueuedEvent] = ()
    needed: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    """A condition's result, with those of its parts, so that it can explain itself."""

    condition: Condition
    met: bool
    parts: tuple[Verdict, ...] = ()
    # For an asset: how many of its events count.
    waiting: int = 0


def judge(condition: Condition, inputs: Inputs) -> Verdict:
    members = {
        (name, event.member if inputs.needed else event.event_id)
        for event in (*inputs.waiting, *inputs.kept)
        for name in event.names
    }
    counts = _complete(Counter(name for name, _ in members), inputs.needed)
    return judge_counts(condition, counts, {leaf for leaf, _ in _references(condition, inputs)})


def may_hold(condition: Condition, queue: Queue) -> bool:
    """If not, the queue's events need not be read."""
    counts = {name: tally.count for name, tally in queue.tallies.items()}
    return queue.pending and judge_counts(condition, _complete(counts, queue.needed)).met


def _complete(counts: Mapping[int, int], needed: Mapping[int, int]) -> dict[int, int]:
    return {name: count for name, count in counts.items() if count >= needed.get(name, 1)}


def judge_counts(
    condition: Condition, counts: Mapping[int, int], referenced: set[OnAsset] | None = None
) -> Verdict:
    """`referenced` holds the `.latest()` parts that are met. None takes them all as met."""
    if isinstance(condition, OnAsset):
        if condition.latest:
            count = int(referenced is None or condition in referenced)
        else:
            count = counts.get(condition.asset_id, 0)
        return Verdict(condition, count > 0, waiting=count)
    parts = tuple(judge_counts(part, counts, referenced) for part in condition.parts)
    combine = all if isinstance(condition, AllOf) else any
    return Verdict(condition, combine(part.met for part in parts), parts)


def _references(condition: Condition, inputs: Inputs) -> Iterator[tuple[OnAsset, LatestEvent]]:
    for leaf in leaves(condition):
        event = inputs.latest.get(leaf.asset_id) if leaf.latest else None
        if event and (leaf.within is None or inputs.now - event.timestamp <= leaf.within):
            yield leaf, event


def seen_ids(condition: Condition, inputs: Inputs) -> tuple[int, ...]:
    """The events that a run would see and not take: a `.latest()`, and the rest of a window."""
    corrected = {(event.asset_id, event.member) for event in inputs.waiting}
    seen = {e.event_id for e in inputs.kept if (e.asset_id, e.member) not in corrected}
    seen |= {event.event_id for _, event in _references(condition, inputs)}
    return tuple(sorted(seen)[-limits.EVENTS_PER_RUN :])


def superseded(inputs: Inputs) -> list[QueuedEvent]:
    """Of two events for the same member of a rollup, a run gets the newer."""
    if not inputs.needed:
        return []
    oldest_first = sorted((*inputs.waiting, *inputs.kept), key=lambda event: event.event_id)
    newest = {(event.asset_id, event.member): event.event_id for event in oldest_first}
    return [e for e in inputs.waiting if e.event_id < newest[e.asset_id, e.member]]


def lifetimes(condition: Condition) -> dict[int, timedelta]:
    """How long the events of each asset with a `.within()` count."""
    consuming = [leaf for leaf in leaves(condition) if not leaf.latest]
    lasting = {leaf.asset_id for leaf in consuming if leaf.within is None}
    limited = sorted((leaf.within, leaf.asset_id) for leaf in consuming if leaf.within is not None)
    return {asset_id: within for within, asset_id in limited if asset_id not in lasting}


def expired(condition: Condition, inputs: Inputs) -> list[QueuedEvent]:
    """The events that were too old when the condition came to hold, or else are too old now.

    So a run that only waits for room does not lose its events.
    """
    if not (lasts := lifetimes(condition)):
        return []

    def too_old_at(moment: datetime) -> list[QueuedEvent]:
        limited = (event for event in inputs.waiting if event.asset_id in lasts)
        return [event for event in limited if moment - event.timestamp > lasts[event.asset_id]]

    too_old = too_old_at(inputs.now)
    if not too_old or not judge(condition, inputs).met:
        return too_old
    arrivals = {event.timestamp for event in inputs.waiting}
    arrivals |= {event.timestamp for event in inputs.latest.values()}
    for moment in sorted(arrivals):
        gone = set(too_old_at(moment))
        there = [e for e in inputs.waiting if e.timestamp <= moment and e not in gone]
        latest = {name: e for name, e in inputs.latest.items() if e.timestamp <= moment}
        then = replace(inputs, now=moment, waiting=there, latest=latest)
        if there and judge(condition, then).met:
            return too_old_at(moment)
    return too_old


def next_expiry(condition: Condition, events: Iterable[QueuedEvent]) -> datetime | None:
    lasts = lifetimes(condition)
    ends = [event.timestamp + lasts[event.asset_id] for event in events if event.asset_id in lasts]
    return min(ends) + timedelta(seconds=1) if ends else None


def quiet_at(schedule: AssetSchedule, inputs: Inputs) -> datetime:
    """When the quiet period will be over, if no further event comes."""
    if not schedule.quiet_period or not inputs.waiting:
        return inputs.now
    # From when each was queued, or else a backlog of deliveries would look like silence.
    queued = (event.queued_at or event.timestamp for event in inputs.waiting)
    latest = (event.timestamp for event in inputs.latest.values())
    return max(inputs.arrived_at, *queued, *latest) + schedule.quiet_period


def next_batches(
    schedule: AssetSchedule, inputs: Inputs, room: int, blocked_until: datetime
) -> list[list[QueuedEvent]]:
    """The events of each run that should start now, oldest first, for `room` runs at most.

    `blocked_until` is when the DAG last had no room, or was paused.
    """
    if room < 1 or not inputs.waiting or not judge(schedule.condition, inputs).met:
        return []
    if quiet_at(schedule, inputs) > inputs.now:
        return []
    oldest_first = sorted(inputs.waiting, key=lambda event: event.event_id)
    if inputs.needed:
        return [_within_limit(oldest_first)]
    if not schedule.batch:
        return _one_by_one(oldest_first, room)
    if joins(schedule.condition) and not schedule.quiet_period:
        # What came after the join was complete is for the next run, however fast it was delivered.
        last = _completing(schedule.condition, oldest_first, inputs)
        oldest_first = [
            event
            for event in oldest_first
            if event.event_id <= last
            or event.timestamp <= blocked_until
            or event.bundled
            or event.replays
        ]
    return [_within_limit(oldest_first)]


def _one_by_one(oldest_first: list[QueuedEvent], room: int) -> list[list[QueuedEvent]]:
    """Live events go before a backfill's. A bundle is large, so it goes in a commit of its own."""
    in_turn = sorted(oldest_first, key=lambda event: event.backfill_id is not None)
    if in_turn[0].bundled:
        return [_within_limit([e for e in in_turn if e.backfill_id == in_turn[0].backfill_id])]
    return [[event] for event in takewhile(lambda event: not event.bundled, in_turn[:room])]


def _completing(condition: Condition, oldest_first: list[QueuedEvent], inputs: Inputs) -> int:
    """The id of the event with which the condition came to hold."""
    references = dict(_references(condition, inputs))
    seen: Counter[int] = Counter()
    for event in oldest_first:
        if any(name not in seen for name in event.names):
            seen.update(event.names)
            if judge_counts(condition, seen, set(references)).met:
                break
    return max([event.event_id, *(reference.event_id for reference in references.values())])


def _within_limit(oldest_first: list[QueuedEvent]) -> list[QueuedEvent]:
    """As many as a run may take. Each asset's oldest is among them, or the condition could fail."""
    firsts = {event.asset_id: event.event_id for event in reversed(oldest_first)}
    by_need = sorted(oldest_first, key=lambda event: event.event_id != firsts[event.asset_id])
    return sorted(by_need[: limits.EVENTS_PER_RUN], key=lambda event: event.event_id)
