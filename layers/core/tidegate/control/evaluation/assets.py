"""Runs for the asset events in a DAG's queue."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from tidegate import limits
from tidegate.control.evaluation import queues
from tidegate.control.evaluation.dag_pass import DagPass
from tidegate.control.runs import runs
from tidegate.model.events import QueuedEvent
from tidegate.model.jobs import Alert
from tidegate.model.manifest import AssetSchedule, DagSpec
from tidegate.model.runs import Run, RunEvents
from tidegate.scheduling import conditions, deliveries
from tidegate.scheduling.conditions import Inputs
from tidegate.scheduling.run_ids import asset_run_id


@dataclass(frozen=True)
class Batch:
    """The events that one run takes, and those that it only sees."""

    events: list[QueuedEvent]
    seen_ids: tuple[int, ...]


def start_triggered(this: DagPass) -> None:
    schedule = this.spec.assets
    if not (this.room or this.state.retired):
        return
    if schedule is None or schedule.gates_ticks:
        pending(this)
        return
    for batch in _batches(this, schedule, this.room, this.state.unblocked_at):
        if _held_by_breaker(this):
            return
        newest = max(event.timestamp for event in batch.events)
        run_id = asset_run_id(newest, batch.events)
        run = runs.new_run(this.dag, "asset_triggered", run_id, newest, this.tx.now)
        run = replace(run, depth=min(event.depth for event in batch.events))
        runs.add_run(this.tx, run)
        this.start(run)
        take(this, run, batch)
        if not any(event.backfill_id for event in batch.events):
            _count_for_breaker(this, newest)


def batch_for_tick(this: DagPass) -> Batch | None:
    """All that a tick of `AssetAndTimeSchedule` takes, or None if it must wait."""
    assert this.spec.assets
    return next(iter(_batches(this, replace(this.spec.assets, batch=True), 1, this.tx.now)), None)


def _batches(
    this: DagPass, schedule: AssetSchedule, room: int, blocked_until: datetime
) -> list[Batch]:
    inputs = pending(this)
    this.wake_by(conditions.quiet_at(schedule, inputs))
    batches = conditions.next_batches(schedule, inputs, room, blocked_until)
    together = batches and (schedule.batch or batches[0][0].bundled)
    if together and len(inputs.waiting) >= queues.EVENTS_PER_COMMIT:
        everything = queues.oldest(this.tx, this.spec.dag_id, limits.EVENTS_PER_RUN)
        inputs = replace(inputs, waiting=[e for e in everything if _is_wanted(this.spec, e)])
        this.wake_by(conditions.quiet_at(schedule, inputs))
        batches = conditions.next_batches(schedule, inputs, 1, blocked_until)
    seen_ids = conditions.referenced_ids(schedule.condition, inputs)
    return [Batch(events, seen_ids) for events in batches]


def pending(this: DagPass) -> Inputs:
    """The head of the queue. It is empty in a pass that has events to drop first."""
    tx, schedule = this.tx, this.spec.assets
    if this.queue_seen:
        return Inputs(tx.now)
    this.queue_seen = True
    inputs = queues.inputs(tx, this.spec)
    if unwanted := [event for event in inputs.waiting if not _is_wanted(this.spec, event)]:
        why = "was retired" if this.state.retired else "is no longer scheduled on this asset"
        queues.drop(tx, unwanted[: queues.EVENTS_PER_COMMIT], f"The DAG {why}.")
        return Inputs(tx.now)
    if schedule is None:
        return inputs
    if expired := conditions.expired(schedule.condition, inputs):
        reason = "It expired: the rest of the condition did not come within its time."
        queues.drop(tx, expired[: queues.EVENTS_PER_COMMIT], reason)
        return Inputs(tx.now)
    lasts = conditions.lifetimes(schedule.condition)
    ends = [e.timestamp + lasts[e.asset_id] for e in inputs.waiting if e.asset_id in lasts]
    if ends and not conditions.judge(schedule.condition, inputs).met:
        this.wake_by(min(ends) + timedelta(seconds=1))
    return inputs


def _is_wanted(spec: DagSpec, event: QueuedEvent) -> bool:
    queued = spec.assets is not None and spec.assets.partitioning is None
    return queued and bool(deliveries.consumed_as(spec, (event.asset_id, *event.also)))


def take(this: DagPass, run: Run, batch: Batch) -> None:
    event_ids = tuple(event.event_id for event in batch.events)
    this.tx.put(
        RunEvents(
            dag_id=run.dag_id, run_id=run.run_id, event_ids=event_ids, seen_ids=batch.seen_ids
        )
    )
    if len(batch.events) <= queues.EVENTS_PER_COMMIT:
        queues.consume(this.tx, batch.events, run.run_id)
    else:
        this.state = replace(this.state, consuming=run.run_id)


def _held_by_breaker(this: DagPass) -> bool:
    per_hour = this.dag.manifest.max_runs_per_hour
    if until := deliveries.held_until(this.state.rate, per_hour, this.tx.now):
        this.wake_by(until)
    return until is not None


def _count_for_breaker(this: DagPass, event_time: datetime) -> None:
    tx, dag_id, per_hour = this.tx, this.spec.dag_id, this.dag.manifest.max_runs_per_hour
    rate = deliveries.count_run(this.state.rate, per_hour, event_time, tx.now)
    this.state = replace(this.state, rate=rate)
    if until := deliveries.held_until(rate, per_hour, tx.now):
        message = (
            f"Asset events started {per_hour:,} runs of {dag_id} within an hour, so its events are "
            f"held until {until:%Y-%m-%d %H:%M} UTC. None is lost. If the DAG writes where it "
            "watches, pause it. If this rate is right, raise max_runs_per_hour in tidegate.toml."
        )
        tx.later(Alert(subject=f"{dag_id} may be in a loop", message=message))
