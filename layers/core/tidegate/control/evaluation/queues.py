"""A DAG's queue of pending events: reading it, and taking events out of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from tidegate.control.dags import read_dag
from tidegate.control.transaction import Transaction
from tidegate.model.backfills import Backfill
from tidegate.model.conditions import leaves
from tidegate.model.dags import DagState
from tidegate.model.events import AssetEvent, Delivery, LatestEvent, QueuedEvent
from tidegate.model.manifest import DagSpec
from tidegate.model.runs import RunEvents
from tidegate.scheduling.conditions import Inputs

# Taking an event out writes two items.
EVENTS_PER_COMMIT = 20


def entry(event: AssetEvent, delivery: Delivery) -> QueuedEvent:
    """A replay is a live event, whatever the first delivery was."""
    origin = None if delivery.earlier else event.backfill
    return QueuedEvent(
        dag_id=delivery.dag_id,
        asset_id=delivery.asset_id,
        event_id=event.id,
        timestamp=event.timestamp,
        depth=0 if delivery.earlier else event.depth,
        backfill_id=origin.id if origin else None,
        bundled=origin is not None and origin.downstream == "once",
        replays=len(delivery.earlier),
    )


def add(tx: Transaction, event: AssetEvent, delivery: Delivery, names: tuple[int, ...]) -> None:
    queued = replace(entry(event, delivery), also=names[1:], queued_at=tx.now)
    if queued.replays:
        # It is as fresh as the wish to replay it.
        queued = replace(queued, timestamp=tx.now)
    if queued.bundled and queued.backfill_id:
        delivery = replace(
            delivery, reason=f"It waits for the end of backfill {queued.backfill_id}."
        )
        backfill = tx.require(Backfill.at(queued.backfill_id))
        consumers = tuple(sorted({*backfill.consumers, delivery.dag_id}))
        tx.put(replace(backfill, consumers=consumers))
    tx.put(delivery)
    tx.put(queued)


def oldest(tx: Transaction, dag_id: str, per_lane: int) -> list[QueuedEvent]:
    """The oldest events of each lane. A backlog is jumped over, so it slows no later event."""
    found: list[QueuedEvent] = []
    queue, after = QueuedEvent.of_dag(dag_id), None
    while True:
        taken = 0
        for event in tx.services.store.query(queue, after=after, page=min(per_lane + 1, 1000)):
            taken = taken + 1 if found and found[-1].lane == event.lane else 1
            if taken > per_lane or _held(tx, event):
                after = event.end_of_lane
                break
            found.append(event)
        else:
            return found


def inputs(tx: Transaction, spec: DagSpec) -> Inputs:
    waiting, schedule = oldest(tx, spec.dag_id, EVENTS_PER_COMMIT), spec.assets
    parts = leaves(schedule.condition) if schedule else ()
    quiet = schedule is not None and schedule.quiet_period is not None
    keys = {leaf.asset_id: LatestEvent.at(leaf.asset_id) for leaf in parts if leaf.latest or quiet}
    tx.fetch(keys.values())
    return Inputs(tx.now, waiting, {name: e for name, key in keys.items() if (e := tx.get(key))})


def _held(tx: Transaction, event: QueuedEvent) -> bool:
    if not event.bundled or event.backfill_id is None:
        return False
    return not tx.require(Backfill.at(event.backfill_id)).released


def consume(tx: Transaction, events: Sequence[QueuedEvent], run_id: str) -> None:
    for delivery in _take(tx, events):
        tx.put(replace(delivery, state="consumed", run_id=run_id, reason=None))


def drop(tx: Transaction, events: Sequence[QueuedEvent], reason: str) -> None:
    for delivery in _take(tx, events):
        tx.put(replace(delivery, state="dropped", reason=reason))


def drop_unless_taken(tx: Transaction, events: Sequence[QueuedEvent], reason: str) -> None:
    """From outside an evaluation. A run may have taken events that are not yet marked."""
    for event in events[:1]:
        state = read_dag(tx, event.dag_id).state
        taken = tx.require(RunEvents.at(state.dag_id, state.consuming)) if state.consuming else None
        drop(tx, [e for e in events if not taken or e.event_id not in taken.event_ids], reason)
        tx.write(state)


def _take(tx: Transaction, events: Sequence[QueuedEvent]) -> Iterator[Delivery]:
    tx.fetch(Delivery.at(event.event_id, event.dag_id) for event in events if event.replays)
    for event in events:
        tx.delete(event)
        # A first delivery has been written once, with the entry, so it need not be read.
        first = Delivery(
            version=1,
            event_id=event.event_id,
            asset_id=event.asset_id,
            dag_id=event.dag_id,
            state="pending",
        )
        yield tx.require(first.key) if event.replays else first


def consume_more(tx: Transaction, state: DagState, run_id: str) -> DagState:
    """Go on with a run that took more events than one commit can mark.

    The run's list is already final. Until all of it is marked, no other run takes any event.
    """
    wanted = set(tx.require(RunEvents.at(state.dag_id, run_id)).event_ids)
    # A run takes the oldest events of each lane, so what is left of them nearly always heads one.
    left = [e for e in oldest(tx, state.dag_id, EVENTS_PER_COMMIT) if e.event_id in wanted]
    if not left:
        queue = tx.services.store.query(QueuedEvent.of_dag(state.dag_id), page=1000)
        left = list(islice((e for e in queue if e.event_id in wanted), EVENTS_PER_COMMIT))
    consume(tx, left[:EVENTS_PER_COMMIT], run_id)
    return state if left else replace(state, consuming=None)
