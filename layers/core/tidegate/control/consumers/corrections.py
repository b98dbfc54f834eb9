"""What a person can do about an event: release it, retract it, drop it or deliver it again."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from tidegate.control.assets import events
from tidegate.control.consumers import partitions
from tidegate.control.consumers.deliveries import names_of
from tidegate.control.dags import Dag, read_dag
from tidegate.control.evaluation import queues
from tidegate.control.runs.runs import require_run
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import AlreadyExists, NotFound, Refused
from tidegate.model.events import AssetEvent, Delivery, LatestEvent, PastDelivery, QueuedEvent
from tidegate.model.jobs import CheckFreshness, Evaluate, Withdraw
from tidegate.model.partitions import Route
from tidegate.model.record import Index, sortable
from tidegate.model.runs import Run, RunEvents
from tidegate.scheduling.deliveries import consumed_as, consumers_of

# If a replay of many events is cut short, those that were queued are looked at after this long.
_REPLAY_PATIENCE = timedelta(minutes=1)


def require_event(tx: Transaction, event_id: int) -> AssetEvent:
    if event := tx.get(AssetEvent.at(event_id)):
        return event
    raise NotFound(f"There is no asset event {event_id}.")


def release(services: Services, event_id: int, by: str | None) -> AssetEvent:
    """Deliver a quarantined event after all. Its reason stays on record."""

    def decide(tx: Transaction) -> AssetEvent:
        event = require_event(tx, event_id)
        if event.status != "quarantined":
            raise AlreadyExists(f"Event {event_id} is {event.status}, not quarantined.")
        return events.admit(tx, replace(event, decided_by=by))

    return transact(services, decide)


def retract(services: Services, event_id: int, reason: str, by: str | None) -> AssetEvent:
    """No further run takes or sees the event. Runs that have taken it are left as they are."""

    def decide(tx: Transaction) -> AssetEvent:
        event = require_event(tx, event_id)
        if event.status != "retracted":
            event = replace(event, status="retracted", reason=reason, decided_by=by)
            tx.put(event)
            tx.later(Withdraw(event_id=event_id))
        return event

    event = transact(services, decide)
    withdraw(services, Withdraw(event_id=event_id))
    return event


def withdraw(services: Services, work: Withdraw) -> None:
    reads = Transaction(services)
    event = reads.require(AssetEvent.at(work.event_id))
    reason = f"The event was retracted: {event.reason}"
    for delivery in services.store.query(Delivery.of_event(event.id)):
        transact(services, partial(_withdraw, event=event, stale=delivery, reason=reason))
    for name in names_of(reads, event):
        transact(services, partial(_step_back, event=event, name=name))


def _withdraw(tx: Transaction, event: AssetEvent, stale: Delivery, reason: str) -> None:
    delivery = tx.require(stale.key)
    if delivery.partition_key is not None:
        partitions.withdraw(tx, delivery, reason)
    elif delivery.state == "pending" and (queued := tx.get(queues.entry(event, delivery).key)):
        queues.drop_unless_taken(tx, [queued], reason)


def _step_back(tx: Transaction, event: AssetEvent, name: int) -> None:
    """The asset's latest event is again the one before."""
    latest = tx.get(LatestEvent.at(name))
    if latest is None or latest.event_id != event.id:
        return
    listing, below = AssetEvent.listing_of(event.asset.id), sortable(event.id - 1)
    earlier = tx.services.store.listed(
        AssetEvent, Index.BY_OWNER, listing, high=below, descending=True
    )
    # The index lags, so each candidate is read again.
    before = next((each for each in earlier if tx.require(each.key).status == "valid"), None)
    if before:
        tx.put(replace(latest, event_id=before.id, timestamp=before.timestamp))
    else:
        tx.delete(latest)
    tx.later(CheckFreshness(asset_id=name))


def drop_queued(
    services: Services, dag_id: str, asset_id: int | None, before: datetime | None, by: str | None
) -> int:
    """Drop a DAG's pending events. Returns how many there were."""
    chosen = [
        queued
        for queued in services.store.query(QueuedEvent.of_dag(dag_id), page=1000)
        if asset_id in (None, queued.asset_id, *queued.also)
        and (before is None or queued.timestamp < before)
    ]

    def decide(tx: Transaction, some: list[QueuedEvent]) -> None:
        tx.fetch(queued.key for queued in some)
        still = [current for queued in some if (current := tx.get(queued.key))]
        queues.drop_unless_taken(tx, still, f"It was removed from the queue by {by or 'a caller'}.")

    for start in range(0, len(chosen), queues.EVENTS_PER_COMMIT):
        transact(services, partial(decide, some=chosen[start : start + queues.EVENTS_PER_COMMIT]))
    return len(chosen)


def replay_event(
    services: Services, event_id: int, dag_id: str | None, by: str | None
) -> list[Delivery]:
    """Deliver an event again where it was dropped, or its run failed.

    A DAG that is named and never had the event, because it was deployed later, gets it now.
    """
    reads = Transaction(services)
    event = require_event(reads, event_id)
    if event.status != "valid":
        raise Refused(f"Event {event_id} is {event.status}, so it cannot be replayed.")
    names, manifest = names_of(reads, event), services.catalog.deployed().manifest
    consumers = [dag.dag_id for dag in consumers_of(manifest, names) if consumed_as(dag, names)]
    if dag_id is not None and read_dag(reads, dag_id).spec.dag_id not in consumers:
        raise Refused(f"DAG {dag_id!r} is not scheduled on {event.asset.name}.")
    had = {delivery.dag_id for delivery in services.store.query(Delivery.of_event(event_id))}
    chosen = [dag_id] if dag_id else [each for each in consumers if each in had]
    replayed = [new for each in chosen for new in _replay(services, each, [event], by, None)]
    if not replayed:
        raise AlreadyExists(
            f"Event {event_id} has no delivery that was dropped or whose run failed."
        )
    return replayed


def replay_run(services: Services, dag_id: str, run_id: str, by: str | None) -> list[Delivery]:
    """Deliver a failed run's events again, so that a new run on the current code takes them."""
    reads = Transaction(services)
    run, consumed = require_run(reads, dag_id, run_id), reads.get(RunEvents.at(dag_id, run_id))
    if run.state != "failed" or consumed is None:
        why = f"is {run.state}" if consumed else "consumed no event"
        raise Refused(f"Only a failed run's events can be replayed, and {run_id} {why}.")
    found = services.store.get_many(map(AssetEvent.at, consumed.event_ids)).values()
    valid = sorted((event for event in found if event.status == "valid"), key=lambda e: e.id)
    if replayed := _replay(services, dag_id, valid, by, run):
        return replayed
    raise AlreadyExists(
        f"Each event of {run_id} has been replayed already, was retracted, or is on an asset "
        f"that {dag_id} is no longer scheduled on."
    )


def _replay(
    services: Services, dag_id: str, chosen: list[AssetEvent], by: str | None, of_run: Run | None
) -> list[Delivery]:
    dag = read_dag(Transaction(services), dag_id)
    if dag.spec.assets and dag.spec.assets.partitioning:
        return [new for event in chosen for new in _replay_keyed(services, dag, event, by, of_run)]

    def decide(tx: Transaction, some: list[AssetEvent], last: bool) -> list[Delivery]:
        tx.fetch(key for event in some for key in (event.key, Delivery.at(event.id, dag_id)))
        replayed = []
        for event in some:
            names = consumed_as(dag.spec, names_of(tx, event))
            if names and (delivery := _again(tx, event, dag_id, names[0], None, by, of_run)):
                queues.add(tx, event, delivery, names)
                replayed.append(delivery)
        # Only once all are queued, so that they share a run as they did before.
        tx.later(Evaluate(dag_id=dag_id), at=tx.now if last else tx.now + _REPLAY_PATIENCE)
        return replayed

    size = queues.EVENTS_PER_COMMIT
    return [
        delivery
        for start in range(0, len(chosen), size)
        for delivery in transact(
            services,
            partial(decide, some=chosen[start : start + size], last=start + size >= len(chosen)),
        )
    ]


def _replay_keyed(
    services: Services, dag: Dag, event: AssetEvent, by: str | None, of_run: Run | None
) -> Iterable[Delivery]:
    names = consumed_as(dag.spec, names_of(Transaction(services), event))

    def decide(tx: Transaction, way: Route) -> Delivery | None:
        delivery = _again(tx, event, dag.spec.dag_id, names[0], way.key, by, of_run)
        if delivery:
            partitions.add(tx, dag, event, delivery, way)
        return delivery

    for way in partitions.routes_of(services, dag, event, names[0]) if names else ():
        if delivery := transact(services, partial(decide, way=way)):
            yield delivery


def _again(
    tx: Transaction,
    event: AssetEvent,
    dag_id: str,
    name: int,
    partition_key: str | None,
    by: str | None,
    of_run: Run | None,
) -> Delivery | None:
    """The new delivery, if the one that stands may be replaced."""
    new = Delivery(
        event_id=event.id,
        asset_id=name,
        dag_id=dag_id,
        partition_key=partition_key,
        state="pending",
    )
    if tx.require(event.key).status != "valid":
        return None
    # A retraction in this moment would not find the new delivery.
    tx.check(tx.require(event.key))
    old = tx.get(new.key)
    if old is None:
        never = PastDelivery(
            state="dropped", run_id=None, reason="It was not delivered.", replayed_by=by
        )
        return None if of_run else replace(new, earlier=(never,))
    run = tx.get(Run.at(dag_id, old.run_id)) if old.run_id else None
    failed = run is not None and run.state == "failed"
    if not (failed or old.state == "dropped") or (of_run and old.run_id != of_run.run_id):
        return None
    past = PastDelivery(state=old.state, run_id=old.run_id, reason=old.reason, replayed_by=by)
    return replace(new, version=old.version, earlier=(*old.earlier, past))
