"""Whether an event reaches a consumer, and the two guards against loops."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from tidegate import limits
from tidegate.model.conditions import leaves
from tidegate.model.dags import DagState, RunRate
from tidegate.model.events import AssetEvent, QueuedEvent
from tidegate.model.manifest import DagSpec, Manifest
from tidegate.zones import INSTANT

_WINDOW = timedelta(hours=1)
_DELIVERY_LAG = timedelta(minutes=1)
# An event that is dropped for this reason is delivered again, to where it now belongs.
REROUTED = "A deploy changed how the DAG is partitioned."


def consumers_of(manifest: Manifest, names: Iterable[int]) -> list[DagSpec]:
    """`names` are the ids of an asset and of its aliases."""
    found = {dag.dag_id: dag for name in names for dag in manifest.consumers.get(name, ())}
    return list(found.values())


def consumed_as(consumer: DagSpec, names: Iterable[int]) -> tuple[int, ...]:
    """Those of the names under which the DAG uses events up. A `.latest()` does not."""
    parts = leaves(consumer.assets.condition) if consumer.assets else ()
    consuming = {leaf.asset_id for leaf in parts if not leaf.latest}
    return tuple(name for name in names if name in consuming)


def reason_to_drop(event: AssetEvent, spec: DagSpec, consumer: DagState) -> str | None:
    if event.depth > limits.CHAIN_DEPTH:
        return (
            f"Runaway chain: more than {limits.CHAIN_DEPTH} runs have triggered one another "
            "with no outside event. Look for a cycle of assets."
        )
    if event.backfill and event.backfill.downstream == "none":
        return f"Backfill {event.backfill.id} was asked to run nothing downstream."
    if spec.on_pause == "drop" and consumer.was_paused(event.timestamp):
        return "The DAG was paused."
    return None


def reason_to_evict(event: QueuedEvent, spec: DagSpec, consumer: DagState) -> str | None:
    """Why a deploy has left a queued event with no place in its queue."""
    if consumer.retired:
        return "The DAG was retired."
    if spec.assets is None or not consumed_as(spec, event.names):
        return "The DAG is no longer scheduled on this asset."
    partitioning = spec.assets.partitioning
    if (partitioning is None) != (event.partition_key is None):
        return REROUTED
    if partitioning and event.mapper not in (None, partitioning.mapper_of(event.asset_id).digest):
        return REROUTED
    return None


# A loop that passes through S3 or the API carries no depth, so the breaker counts runs instead.


def held_until(rate: RunRate | None, runs_per_hour: int, now: datetime) -> datetime | None:
    """When the breaker lets the DAG's events through again, if it is holding them."""
    if rate and rate.count >= runs_per_hour and now < rate.window_start + _WINDOW:
        return rate.window_start + _WINDOW
    return None


def count_run(
    rate: RunRate | None, runs_per_hour: int, event_time: datetime, now: datetime
) -> RunRate:
    if rate is None or now >= rate.window_start + _WINDOW:
        # All that came after a fresh event is live, however slowly that one was delivered.
        opened = min(now, event_time + INSTANT) if now - event_time < _DELIVERY_LAG else now
        since = rate.since if rate and rate.count >= runs_per_hour else opened
        rate = RunRate(since=since, window_start=now)
    # A backlog that was there before these runs began cannot be their doing, so it trips nothing.
    if event_time < rate.since - _DELIVERY_LAG:
        return rate
    if event_time < rate.since:
        return replace(rate, early=rate.early + 1)
    # What looked like one was the beginning of a burst, if more follows at once.
    burst = rate.early if event_time < rate.since + _DELIVERY_LAG else 0
    return replace(rate, count=rate.count + burst + 1, early=0)
