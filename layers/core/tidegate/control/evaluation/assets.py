"""Runs for the asset events in a DAG's queue."""

from dataclasses import replace
from datetime import datetime

from tidegate import limits
from tidegate.control import queues, runs
from tidegate.control.evaluation.dag_pass import DagPass
from tidegate.model.conditions import leaves
from tidegate.model.events import QueuedEvent
from tidegate.model.jobs import Alert
from tidegate.model.manifest import AssetSchedule
from tidegate.model.runs import Run, RunEvents
from tidegate.scheduling import conditions, deliveries
from tidegate.scheduling.run_ids import asset_run_id


def start_triggered(this: DagPass) -> None:
    schedule = this.spec.assets
    if (schedule and schedule.gates_ticks) or not (this.room or this.state.retired):
        return
    waiting = pending_events(this)
    if not schedule or not waiting:
        return
    for events in _batches(this, schedule, waiting, this.room, this.state.unblocked_at):
        if _held_by_breaker(this):
            return
        newest = events[-1].timestamp
        run_id = asset_run_id(newest, events[0].event_id)
        run = runs.new_run(this.dag, "asset_triggered", run_id, newest, this.tx.now)
        run = replace(run, depth=min(event.depth for event in events))
        runs.add_run(this.tx, run)
        this.start(run)
        take(this, run, events)
        if not any(event.backfill_id for event in events):
            _count_for_breaker(this, newest)


def events_for_tick(this: DagPass) -> list[QueuedEvent]:
    """All the events that a tick of `AssetAndTimeSchedule` takes, or none if it must wait."""
    assert this.spec.assets
    batching = replace(this.spec.assets, batch=True)
    return next(iter(_batches(this, batching, pending_events(this), 1, this.tx.now)), [])


def _batches(
    this: DagPass,
    schedule: AssetSchedule,
    heads: list[QueuedEvent],
    room: int,
    blocked_until: datetime,
) -> list[list[QueuedEvent]]:
    batches = conditions.next_batches(schedule, heads, room, blocked_until)
    together = batches and (schedule.batch or batches[0][0].bundled)
    if together and len(heads) >= queues.EVENTS_PER_COMMIT:
        everything = queues.oldest(this.tx, this.spec.dag_id, limits.EVENTS_PER_RUN)
        return conditions.next_batches(schedule, _wanted(schedule, everything), 1, blocked_until)
    return batches


def pending_events(this: DagPass) -> list[QueuedEvent]:
    """The head of the queue. It is empty until events that are no longer wanted are dropped."""
    waiting = queues.oldest(this.tx, this.spec.dag_id, queues.EVENTS_PER_COMMIT)
    wanted = _wanted(this.spec.assets, waiting)
    if len(wanted) == len(waiting):
        return waiting
    kept = set(wanted)
    unwanted = [event for event in waiting if event not in kept][: queues.EVENTS_PER_COMMIT]
    why = "was retired" if this.state.retired else "is no longer scheduled on this asset"
    queues.drop(this.tx, unwanted, f"The DAG {why}.")
    return []


def _wanted(schedule: AssetSchedule | None, events: list[QueuedEvent]) -> list[QueuedEvent]:
    named = {leaf.asset_id for leaf in leaves(schedule.condition)} if schedule else set()
    return [event for event in events if event.asset_id in named]


def take(this: DagPass, run: Run, events: list[QueuedEvent]) -> None:
    if not events:
        return
    event_ids = tuple(event.event_id for event in events)
    this.tx.put(RunEvents(dag_id=run.dag_id, run_id=run.run_id, event_ids=event_ids))
    if len(events) <= queues.EVENTS_PER_COMMIT:
        queues.consume(this.tx, events, run.run_id)
    else:
        this.state = replace(this.state, consuming=run.run_id)


def _held_by_breaker(this: DagPass) -> bool:
    per_hour = this.dag.manifest.max_runs_per_hour
    if until := deliveries.held_until(this.state.rate, per_hour, this.tx.now):
        this.wake_at(until)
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
