"""Runs for the asset events in a DAG's queues."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from tidegate import limits
from tidegate.control.evaluation.dag_pass import DagPass
from tidegate.control.evaluation.queues import EVENTS_PER_COMMIT, OpenQueue
from tidegate.control.runs import runs
from tidegate.model.events import AssetEvent, QueuedEvent
from tidegate.model.jobs import Alert, Reroute
from tidegate.model.links import dag_page
from tidegate.model.manifest import AssetSchedule
from tidegate.model.queues import Rank, Turn
from tidegate.model.runs import Run, RunEvents
from tidegate.scheduling import conditions, deliveries
from tidegate.scheduling.conditions import Inputs
from tidegate.scheduling.run_ids import asset_run_id

_TURNS_PER_PAGE = 8


@dataclass(frozen=True)
class Batch:
    """The events that one run takes, and those that it only sees."""

    events: list[QueuedEvent]
    seen_ids: tuple[int, ...]


def serve(this: DagPass, queue: OpenQueue) -> None:
    """Start the runs that the queue has events for, or else see that it is looked at again."""
    schedule = this.spec.assets
    ready = queue.in_line or _may_start(this, queue)
    # A pass that is too full leaves the queue for the next, which follows at once.
    if this.fits_a_batch and (queue.due or (ready and _room(this))):
        inputs = _judged(this, queue)
        if inputs and schedule and not schedule.gates_ticks and not _is_running(this, queue):
            _start_runs(this, queue, schedule, inputs)
    elif ready and not queue.due:
        queue.get_in_line()
    if queue.record.turn and not queue.in_line:
        this.wake_by(queue.record.turn.at)


def serve_the_line(this: DagPass) -> None:
    """Give the DAG's room to the queues that wait for it, whichever one the pass is about."""
    if not (this.spec.assets and this.room):
        return
    if not this.spec.assets.partitioning:
        # A pass may be about a partition from before a deploy, as when its run ends.
        if this.queue is not this.queue_of(None):
            serve(this, this.queue_of(None))
        return
    for turn in this.tx.services.store.query(Turn.of_dag(this.spec.dag_id), page=_TURNS_PER_PAGE):
        if turn.rank is Rank.TIMER and turn.at > this.tx.now:
            this.wake_by(turn.at)
            return
        if not _room(this):
            return
        serve(this, this.queue_of(turn.partition_key))


def batch_for_tick(this: DagPass) -> Batch | None:
    """All that a tick of `AssetAndTimeSchedule` takes, or None if it must wait."""
    assert this.spec.assets
    schedule, queue = replace(this.spec.assets, batch=True), this.queue_of(None)
    worth_reading = queue.due or conditions.may_hold(schedule.condition, queue.record)
    if not (worth_reading and this.fits_a_batch and (inputs := _judged(this, queue))):
        return None
    return next(iter(_batches(queue, schedule, inputs, 1, this.tx.now)), None)


def _may_start(this: DagPass, queue: OpenQueue) -> bool:
    schedule = this.spec.assets
    if schedule is None or schedule.gates_ticks:
        return False
    return conditions.may_hold(schedule.condition, queue.record) and not _is_running(this, queue)


def _is_running(this: DagPass, queue: OpenQueue) -> bool:
    run_id = queue.record.run_id
    run = this.tx.get(Run.at(this.spec.dag_id, run_id)) if run_id else None
    return run is not None and not run.ended


def _judged(this: DagPass, queue: OpenQueue) -> Inputs | None:
    """The head of the queue, or None in a pass that has events to drop first."""
    queue.leave_line()
    inputs = queue.inputs()
    for reason, unwanted in _unwanted(this, queue, inputs):
        if some := unwanted[:EVENTS_PER_COMMIT]:
            queue.drop(some, reason)
            queue.look_at(this.tx.now)
            if reason == deliveries.REROUTED:
                _reroute_later(this, tuple(event.event_id for event in some))
            return None
    schedule = this.spec.assets
    if schedule and not conditions.judge(schedule.condition, inputs).met:
        queue.look_at(conditions.next_expiry(schedule.condition, inputs.waiting))
    return inputs


def _reroute_later(this: DagPass, event_ids: tuple[int, ...]) -> None:
    tx, keys = this.tx, [AssetEvent.at(event_id) for event_id in event_ids]
    tx.fetch(keys)
    # Until they are pending again, nothing else would keep old ones from retention.
    for event in filter(None, map(tx.get, keys)):
        tx.put(replace(event, kept_at=tx.now))
    tx.later(Reroute(dag_id=this.spec.dag_id, event_ids=event_ids))


def _unwanted(
    this: DagPass, queue: OpenQueue, inputs: Inputs
) -> Iterator[tuple[str, list[QueuedEvent]]]:
    evicted: dict[str, list[QueuedEvent]] = {}
    for event in (*queue.heads(), *queue.kept):
        window = queue.windows.get(event.asset_id)
        if reason := deliveries.reason_to_evict(event, this.spec, this.state):
            evicted.setdefault(reason, []).append(event)
        elif window and event.member not in window:
            evicted.setdefault("It is no longer in the partition's window.", []).append(event)
    yield from evicted.items()
    yield "A newer event has the same partition key.", conditions.superseded(inputs)
    if schedule := this.spec.assets:
        expired = conditions.expired(schedule.condition, inputs)
        yield "It expired: the rest of the condition did not come within its time.", expired


def _batches(
    queue: OpenQueue, schedule: AssetSchedule, inputs: Inputs, room: int, blocked_until: datetime
) -> list[Batch]:
    batches = conditions.next_batches(schedule, inputs, room, blocked_until)
    together = batches and (schedule.batch or batches[0][0].bundled)
    if together and not inputs.needed and len(inputs.waiting) > EVENTS_PER_COMMIT:
        inputs = queue.inputs(per_lane=limits.EVENTS_PER_RUN)
        batches = conditions.next_batches(schedule, inputs, 1, blocked_until)
    if (quiet_at := conditions.quiet_at(schedule, inputs)) > inputs.now:
        queue.look_at(quiet_at)
    seen_ids = conditions.seen_ids(schedule.condition, inputs)
    return [Batch(events, seen_ids) for events in batches]


def _start_runs(this: DagPass, queue: OpenQueue, schedule: AssetSchedule, inputs: Inputs) -> None:
    batches = _batches(queue, schedule, inputs, this.room or 1, this.state.unblocked_at)
    for batch in batches:
        if not _room(this):
            break
        newest = max(event.timestamp for event in batch.events)
        run_id = asset_run_id(newest, batch.events)
        run = replace(
            runs.new_run(this.dag, "asset_triggered", run_id, newest, this.tx.now),
            partition_key=queue.record.partition_key,
            partition_date=queue.record.date,
            depth=min(event.depth for event in batch.events),
        )
        runs.add_run(this.tx, run)
        this.start(run)
        take(this, queue, run, batch)
        if not any(event.backfill_id for event in batch.events):
            _count_for_breaker(this, newest)
    if batches:
        queue.get_in_line()


def take(this: DagPass, queue: OpenQueue, run: Run, batch: Batch) -> None:
    event_ids = tuple(event.event_id for event in batch.events)
    this.tx.put(
        RunEvents(
            dag_id=run.dag_id, run_id=run.run_id, event_ids=event_ids, seen_ids=batch.seen_ids
        )
    )
    if queue.record.rolls_up:
        queue.record = replace(queue.record, run_id=run.run_id)
    if len(batch.events) <= EVENTS_PER_COMMIT:
        queue.consume(batch.events, run.run_id)
    else:
        source = queue.record.partition_key
        this.state = replace(this.state, consuming=run.run_id, consuming_from=source)
    # What is left is judged again, since it may now expire.
    queue.look_at(this.tx.now)


def _room(this: DagPass) -> int:
    """For runs that events start, which the breaker may hold."""
    per_hour = this.dag.manifest.max_runs_per_hour
    if until := deliveries.held_until(this.state.rate, per_hour, this.tx.now):
        this.wake_by(until)
    return 0 if until else this.room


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
        tx.later(
            Alert(subject=f"{dag_id} may be in a loop", message=message, page=dag_page(dag_id))
        )
