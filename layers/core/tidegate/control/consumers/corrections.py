"""What a person can do about an event: release it, retract it, drop it or deliver it again."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from tidegate import limits
from tidegate.control.assets import events
from tidegate.control.consumers.arrivals import Arrival, names_of
from tidegate.control.dags import read_dag
from tidegate.control.evaluation.dag_pass import DagPass, in_pass
from tidegate.control.evaluation.queues import EVENTS_PER_COMMIT
from tidegate.control.runs.runs import require_run
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import AlreadyExists, Invalid, NotFound, Refused
from tidegate.model.events import AssetEvent, Delivery, LatestEvent, PastDelivery, QueuedEvent
from tidegate.model.jobs import CheckFreshness, Evaluate, Reroute, Withdraw
from tidegate.model.queues import Queue
from tidegate.model.record import Index, sortable
from tidegate.model.runs import Run, RunEvents
from tidegate.model.sizes import newest_within
from tidegate.scheduling.deliveries import REROUTED, consumed_as, consumers_of

# Whether an arrival may take the place of the delivery that stands, or of none.
_MayReplace = Callable[[Transaction, Arrival, Delivery | None], bool]

_PAST_DELIVERIES_KEPT = 50
_PAST_DELIVERIES_BYTES = 32 * limits.KIB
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
        return events.admit(tx, replace(event, decided_by=by, kept_at=tx.now))

    return transact(services, decide)


def retract(services: Services, event_id: int, reason: str, by: str | None) -> AssetEvent:
    """No further run takes or sees the event. Runs that have taken it are left as they are."""

    def decide(tx: Transaction) -> AssetEvent:
        event = require_event(tx, event_id)
        if event.status != "retracted":
            event = replace(event, status="retracted", reason=reason, decided_by=by)
            event = replace(event, kept_at=tx.now)
            tx.put(event)
            tx.later(Withdraw(event_id=event_id))
        return event

    event = transact(services, decide)
    withdraw(services, Withdraw(event_id=event_id))
    return event


def withdraw(services: Services, work: Withdraw) -> None:
    reads = Transaction(services)
    if (event := reads.get(AssetEvent.at(work.event_id))) is None:
        return
    reason = f"The event was retracted: {event.reason}"
    for delivery in services.store.query(Delivery.of_event(event.id)):
        take_out = partial(_withdraw, event=event, name=delivery.asset_id, reason=reason)
        if delivery.state == "pending" or delivery.partition_key:
            in_pass(services, delivery.dag_id, delivery.partition_key, take_out)
    for name in names_of(reads, event):
        transact(services, partial(_step_back, event=event, name=name))


def _withdraw(this: DagPass, event: AssetEvent, name: int, reason: str) -> None:
    tx, queue = this.tx, this.queue.record
    live = QueuedEvent(
        dag_id=queue.dag_id,
        partition_key=queue.partition_key,
        asset_id=name,
        event_id=event.id,
        timestamp=event.timestamp,
    )
    # It is in its backfill's lane, unless it was replayed.
    keys = {live.key, replace(live, backfill_id=event.backfill.id if event.backfill else None).key}
    tx.fetch(keys)
    _drop(this, [queued for key in keys if (queued := tx.get(key))], reason)
    if queue.rolls_up:
        prefix = QueuedEvent.kept_of(queue.dag_id, queue.partition_key)
        for kept in tx.services.store.query(prefix, page=1000):
            if kept.event_id == event.id:
                tx.delete(kept)


def _drop(this: DagPass, chosen: list[QueuedEvent], reason: str) -> None:
    if chosen:
        this.queue.drop(chosen, reason)
        _have_judged(this, this.tx.now)


def _have_judged(this: DagPass, at: datetime) -> None:
    """The API may start no run, so the scheduler is asked to look at the queue."""
    work = Evaluate(dag_id=this.spec.dag_id, partition_key=this.queue.record.partition_key)
    this.tx.later(work, at=at)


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
    stored = (tx.get(each.key) for each in earlier)
    before = next((each for each in stored if each and each.status == "valid"), None)
    if before:
        # Or retention could remove it in this moment.
        tx.write(replace(before, kept_at=tx.now))
        tx.put(replace(latest, event_id=before.id, timestamp=before.timestamp))
    else:
        tx.delete(latest)
    tx.later(CheckFreshness(asset_id=name))


def drop_queued(
    services: Services, dag_id: str, asset_id: int | None, before: datetime | None, by: str | None
) -> int:
    """Drop a DAG's pending events. Returns how many there were."""

    def drop_some(this: DagPass, some: list[QueuedEvent]) -> None:
        this.tx.fetch(queued.key for queued in some)
        still = [current for queued in some if (current := this.tx.get(queued.key))]
        _drop(this, still, f"It was removed from the queue by {by or 'a caller'}.")

    dropped, store = 0, services.store
    pending = (queue.partition_key for queue in store.query(Queue.of_dag(dag_id)) if queue.pending)
    for key in dict.fromkeys([None, *pending]):
        chosen = [
            queued
            for queued in store.query(QueuedEvent.of_dag(dag_id, key), page=1000)
            if asset_id in (None, *queued.names) and (before is None or queued.timestamp < before)
        ]
        for start in range(0, len(chosen), EVENTS_PER_COMMIT):
            some = chosen[start : start + EVENTS_PER_COMMIT]
            in_pass(services, dag_id, key, partial(drop_some, some=some))
        dropped += len(chosen)
    return dropped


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

    def may_replace(tx: Transaction, arrival: Arrival, old: Delivery | None) -> bool:
        run = tx.get(Run.at(old.dag_id, old.run_id)) if old and old.run_id else None
        return old is None or old.state == "dropped" or (run is not None and run.state == "failed")

    replayed = [new for each in chosen for new in _replay(services, each, [event], by, may_replace)]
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

    def may_replace(tx: Transaction, arrival: Arrival, old: Delivery | None) -> bool:
        return old is not None and old.run_id == run_id and tx.require(run.key).state == "failed"

    if replayed := _replay(
        services, dag_id, _stored(services, consumed.event_ids), by, may_replace
    ):
        return replayed
    raise AlreadyExists(
        f"Each event of {run_id} has been replayed already, was retracted, or is on an asset "
        f"that {dag_id} is no longer scheduled on."
    )


def reroute(services: Services, work: Reroute) -> None:
    def may_replace(tx: Transaction, arrival: Arrival, old: Delivery | None) -> bool:
        return (old is None or old.reason == REROUTED) and not arrival.went_elsewhere(tx)

    chosen = _stored(services, work.event_ids)
    # What now leads nowhere stays dropped.
    with suppress(Invalid):
        _replay(services, work.dag_id, chosen, "a deploy", may_replace, keep_consumed=True)


def _stored(services: Services, event_ids: tuple[int, ...]) -> list[AssetEvent]:
    found = services.store.get_many(map(AssetEvent.at, event_ids)).values()
    return sorted(found, key=lambda event: event.id)


def _replay(
    services: Services,
    dag_id: str,
    chosen: list[AssetEvent],
    by: str | None,
    may_replace: _MayReplace,
    *,
    keep_consumed: bool = False,
) -> list[Delivery]:
    def queue_again(this: DagPass, some: list[Arrival], last: bool) -> list[Delivery]:
        tx, replayed = this.tx, []
        tx.fetch(key for arrival in some for key in (arrival.event.key, arrival.delivery.key))
        for arrival in some:
            old = tx.get(arrival.delivery.key)
            if may_replace(tx, arrival, old) and arrival.is_still_valid(tx):
                arrival.enqueue(this, _succeeding(old, arrival.delivery, by))
                replayed.append(tx.require(arrival.delivery.key))
            elif keep_consumed and old and old.state == "consumed":
                arrival.keep(this, old)
        # Only once all are queued, so that they share a run as they did before.
        _have_judged(this, tx.now if last else tx.now + _REPLAY_PATIENCE)
        return replayed

    replayed: list[Delivery] = []
    for key, arrivals in _by_partition(services, dag_id, chosen).items():
        for start in range(0, len(arrivals), EVENTS_PER_COMMIT):
            some = arrivals[start : start + EVENTS_PER_COMMIT]
            act = partial(queue_again, some=some, last=some[-1] is arrivals[-1])
            replayed += in_pass(services, dag_id, key, act)
    return replayed


def _by_partition(
    services: Services, dag_id: str, chosen: list[AssetEvent]
) -> dict[str | None, list[Arrival]]:
    """Raises `Invalid` if the mapper refuses them all."""
    reads = Transaction(services)
    dag = read_dag(reads, dag_id)
    by_partition: dict[str | None, list[Arrival]] = {}
    refusal = None
    for event in chosen:
        whole = Arrival(event, dag.spec, consumed_as(dag.spec, names_of(reads, event)))
        try:
            for arrival in whole.routed(services, dag.manifest.code) if whole.names else ():
                by_partition.setdefault(arrival.partition_key, []).append(arrival)
        except Invalid as error:
            refusal = error
    if refusal and not by_partition:
        raise refusal
    return by_partition


def _succeeding(old: Delivery | None, new: Delivery, by: str | None) -> Delivery:
    old = old or replace(new, state="dropped", reason="It was not delivered.")
    past = PastDelivery(state=old.state, run_id=old.run_id, reason=old.reason, replayed_by=by)
    earlier = newest_within((*old.earlier, past), _PAST_DELIVERIES_KEPT, _PAST_DELIVERIES_BYTES)
    return replace(new, version=old.version, earlier=earlier)
