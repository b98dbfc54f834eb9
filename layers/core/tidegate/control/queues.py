"""A DAG's queue of pending events: reading it, and taking events out of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from tidegate.control.transaction import Transaction
from tidegate.model.backfills import Backfill
from tidegate.model.dags import DagState
from tidegate.model.events import Delivery, QueuedEvent
from tidegate.model.runs import RunEvents

# Taking an event out writes two items.
EVENTS_PER_COMMIT = 20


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


def _take(tx: Transaction, events: Sequence[QueuedEvent]) -> Iterator[Delivery]:
    tx.fetch(Delivery.at(event.event_id, event.dag_id) for event in events)
    for event in events:
        tx.delete(event)
        yield tx.require(Delivery.at(event.event_id, event.dag_id))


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
