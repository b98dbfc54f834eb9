"""A DAG's queue of pending events: reading it, and taking events out of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from tidegate.control.transaction import Transaction
from tidegate.model.dags import DagState
from tidegate.model.events import Delivery, QueuedEvent
from tidegate.model.runs import RunEvents
from tidegate.ports import Reader

# Taking an event out writes two items.
EVENTS_PER_COMMIT = 20
_LAST_ID = 10**16 - 1


def oldest(store: Reader, dag_id: str, per_asset: int) -> list[QueuedEvent]:
    """Each asset's oldest events. A backlog is jumped over, so it does not slow the next event."""
    found: list[QueuedEvent] = []
    after: str | None = None
    while True:
        taken = 0
        for event in store.query(QueuedEvent.of_dag(dag_id), after=after, page=per_asset + 1):
            taken = taken + 1 if found and found[-1].asset_id == event.asset_id else 1
            if taken > per_asset:
                after = QueuedEvent.at(dag_id, event.asset_id, _LAST_ID).sort
                break
            found.append(event)
        else:
            return found


def consume(tx: Transaction, events: Sequence[QueuedEvent], run_id: str) -> None:
    for delivery in _take(tx, events):
        tx.put(replace(delivery, state="consumed", run_id=run_id))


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
    # A run takes the oldest events of each asset, so what is left of them heads the queue.
    heads = oldest(tx.services.store, state.dag_id, EVENTS_PER_COMMIT)
    left = [event for event in heads if event.event_id in wanted]
    if not left:
        queue = tx.services.store.query(QueuedEvent.of_dag(state.dag_id), page=1000)
        left = list(islice((e for e in queue if e.event_id in wanted), EVENTS_PER_COMMIT))
    consume(tx, left[:EVENTS_PER_COMMIT], run_id)
    return state if left else replace(state, consuming=None)
