"""Handing an event to each DAG that is scheduled on its asset."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tidegate import limits
from tidegate.control.assets import announcements, events, freshness
from tidegate.control.catalog import Deployed
from tidegate.control.consumers.arrivals import Arrival, names_of
from tidegate.control.consumers.routes import needs_worker
from tidegate.control.evaluation import assets, evaluate
from tidegate.control.evaluation.dag_pass import DagPass, fetch_for_pass, in_pass, keys_of
from tidegate.control.isolation import each
from tidegate.control.services import Services
from tidegate.control.strands import topics
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import Invalid
from tidegate.model.conditions import leaves
from tidegate.model.dags import CurrentRelease
from tidegate.model.events import AssetEvent, Delivery, KnownAsset, LatestEvent
from tidegate.model.jobs import Deliver, Review
from tidegate.model.record import Key, Record
from tidegate.model.topics import asset_topic
from tidegate.scheduling.deliveries import consumed_as, consumers_of, reason_to_drop


def deliver(services: Services, work: Deliver) -> None:
    reads = Transaction(services)
    reads.fetch(_likely_reads(services, work))
    event = reads.require(AssetEvent.at(work.event_id))
    if event.status != "valid":
        return
    deployed = services.catalog.resolve(reads.get(CurrentRelease.at()))
    names = names_of(reads, event)
    arrivals = [
        Arrival(event, consumer, counted_as)
        for consumer in consumers_of(deployed.manifest, names)
        if work.dag_id in (None, consumer.dag_id) and (counted_as := consumed_as(consumer, names))
    ]
    deliver_to = partial(_deliver_to, services, deployed=deployed, known=reads)
    if work.dag_id:
        each(arrivals, deliver_to)
        return
    steps: list[Callable[[], object]] = []
    for arrival in arrivals:
        if needs_worker(arrival.consumer, arrival.names[0]):
            # A user's mapper may hang or crash. In a job of its own, it holds up nobody else.
            alone = replace(work, dag_id=arrival.consumer.dag_id)
            put_aside = partial(events.later, work=alone, origin=event.backfill)
            steps.append(partial(transact, services, put_aside))
        else:
            steps.append(partial(deliver_to, arrival))
    steps.append(partial(_make_known, services, event, names))
    each(steps, lambda step: step())


def _likely_reads(services: Services, work: Deliver) -> list[Key[Record]]:
    """With those of the first consumer, so that its run is one request away."""
    keys: list[Key[Record]] = [AssetEvent.at(work.event_id), KnownAsset.at(work.asset_id)]
    for consumer in services.catalog.last.manifest.consumers.get(work.asset_id, [])[:1]:
        keys += [Delivery.at(work.event_id, consumer.dag_id), *keys_of(consumer.dag_id)]
    return [*keys, CurrentRelease.at()]


def _deliver_to(services: Services, whole: Arrival, deployed: Deployed, known: Transaction) -> None:
    dag_id, refusal = whole.consumer.dag_id, None
    try:
        arrivals = whole.routed(services, deployed.manifest.code)
    except Invalid as error:
        arrivals, refusal = [whole], str(error)[: limits.NOTE_CHARS]
    for arrival in arrivals:
        key, reads = arrival.partition_key, Transaction(services, known)
        if len(arrivals) > 1:
            reads.forget(keys_of(dag_id))
        fetch_for_pass(reads, dag_id, key, arrival.delivery.key)
        arrive = partial(_arrive, arrival=arrival, refusal=refusal)
        in_pass(services, dag_id, key, arrive, deployed=deployed, known=reads)
        evaluate(services, dag_id, key, deployed=deployed)


def _arrive(this: DagPass, arrival: Arrival, refusal: str | None) -> None:
    """The event is queued, and its run is started if it has one, in the same commit."""
    tx, delivery = this.tx, arrival.delivery
    deployed_since = this.dag.deployed_at >= arrival.event.timestamp
    if tx.get(delivery.key) or (deployed_since and arrival.went_elsewhere(tx)):
        return
    if not arrival.is_still_valid(tx):
        return
    if reason := reason_to_drop(arrival.event, this.spec, this.state) or refusal:
        tx.put(replace(delivery, state="dropped", reason=reason))
        return
    if not this.state.version:
        # A deploy that retires the DAG in this moment finds nothing to retire.
        tx.later(Review(dag_id=delivery.dag_id))
    arrival.enqueue(this, delivery)
    assets.serve(this, this.queue)


def _make_known(services: Services, event: AssetEvent, names: tuple[int, ...]) -> None:
    """To all that do not consume it: `.latest()`, sensors, the freshness timer and EventBridge."""
    for name in names:
        transact(services, partial(_note_as_latest, event=event, name=name))
    # Read again, since a DAG that was deployed meanwhile has not seen it.
    manifest = services.catalog.deployed().manifest
    for consumer in consumers_of(manifest, names):
        parts = leaves(consumer.assets.condition) if consumer.assets else ()
        if any(leaf.latest and leaf.asset_id in names for leaf in parts):
            transact(services, partial(Transaction.later, work=Review(dag_id=consumer.dag_id)))
    topics.notify(services, map(asset_topic, names))
    spec = manifest.assets_by_id.get(event.asset.id)
    if spec and spec.freshness:
        freshness.check(services, event.asset.id)
    announcements.announce_event(services, event)


def _note_as_latest(tx: Transaction, event: AssetEvent, name: int) -> None:
    tx.fetch([event.key, LatestEvent.at(name)])
    event, old = tx.require(event.key), tx.get(LatestEvent.at(name))
    if event.status == "valid" and (old is None or old.event_id < event.id):
        new = LatestEvent(asset_id=name, event_id=event.id, timestamp=event.timestamp)
        tx.put(replace(new, version=old.version if old else 0))
        tx.check(event)
