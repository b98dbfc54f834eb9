"""Whether an event reaches a consumer, and the two guards against loops."""

from dataclasses import replace
from datetime import datetime, timedelta

from tidegate import limits
from tidegate.model.dags import DagState, RunRate
from tidegate.model.events import AssetEvent

_WINDOW = timedelta(hours=1)


def reason_to_drop(event: AssetEvent, consumer: DagState) -> str | None:
    if event.depth > limits.CHAIN_DEPTH:
        return (
            f"Runaway chain: more than {limits.CHAIN_DEPTH} runs have triggered one another "
            "with no outside event. Look for a cycle of assets."
        )
    if event.backfill and event.backfill.downstream == "none":
        return f"Backfill {event.backfill.id} was asked to run nothing downstream."
    if consumer.was_paused(event.timestamp):
        return "The DAG was paused."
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
        since = rate.since if rate and rate.count >= runs_per_hour else now
        rate = RunRate(since=since, window_start=now)
    # A backlog that was there before these runs began cannot be their doing.
    return replace(rate, count=rate.count + 1) if event_time >= rate.since else rate
