"""Handing an event to each DAG that is scheduled on its asset."""

from dataclasses import replace
from functools import partial

from tidegate.control.assets import announcements, freshness
from tidegate.control.catalog import Deployed
from tidegate.control.consumers import partitions
from tidegate.control.dags import read_dag
from tidegate.control.evaluation import evaluate, queues
from tidegate.control.isolation import each
from tidegate.control.services import Services
from tidegate.control.strands import topics
from tidegate.control.transaction import Transaction, transact
from tidegate.model.conditions import leaves
from tidegate.model.dags import CurrentRelease, DagState
from tidegate.model.events import AssetEvent, Delivery, KnownAsset, LatestEvent
from tidegate.model.jobs import Deliver, Withdraw
from tidegate.model.manifest import DagSpec
from tidegate.model.topics import asset_topic
from tidegate.scheduling.deliveries import consumed_as, consumers_of, reason_to_drop


def deliver(services: Services, work: Deliver) -> None:
    reads = Transaction(services)
    reads.fetch([AssetEvent.at(work.event_id), KnownAsset.at(work.asset_id), CurrentRelease.at()])
    event = reads.require(AssetEvent.at(work.event_id))
    if event.status != "valid":
        return
    deployed = services.catalog.resolve(reads.get(CurrentRelease.at()))
    names = names_of(reads, event)
    consumers = consumers_of(deployed.manifest, names)

    def deliver_to(consumer: DagSpec) -> None:
        counted_as = consumed_as(consumer, names)
        if consumer.assets and consumer.assets.partitioning:
            partitions.deliver(services, event, consumer.dag_id, counted_as, deployed)
        elif counted_as:
            enqueue = partial(_enqueue, event=event, dag_id=consumer.dag_id, names=counted_as)
            transact(services, partial(enqueue, deployed=deployed))
            # Write, then read: of two events that complete a condition, the later sees both.
            evaluate(services, consumer.dag_id, deployed=deployed, for_event=True)

    try:
        each(consumers, deliver_to)
    finally:
        transact(services, partial(_note_as_latest, event=event, names=names))
    looking_back = [consumer.dag_id for consumer in consumers if _refers_to_latest(consumer)]
    each(looking_back, partial(evaluate, services, deployed=deployed))
    topics.notify(services, map(asset_topic, names))
    spec = deployed.manifest.assets_by_id.get(event.asset.id)
    if spec and spec.freshness:
        freshness.check(services, event.asset.id)
    announcements.announce_event(services, event)


def names_of(tx: Transaction, event: AssetEvent) -> tuple[int, ...]:
    """The ids under which a condition can name the event: its asset's, and its aliases'."""
    known = tx.get(KnownAsset.at(event.asset.id))
    return known.names if known else (event.asset.id,)


def _refers_to_latest(consumer: DagSpec) -> bool:
    return bool(consumer.assets and any(leaf.latest for leaf in leaves(consumer.assets.condition)))


def _note_as_latest(tx: Transaction, event: AssetEvent, names: tuple[int, ...]) -> None:
    tx.fetch([event.key, *map(LatestEvent.at, names)])
    if tx.require(event.key).status == "retracted":
        # That happened while it was being delivered, so some deliveries may have been missed.
        tx.later(Withdraw(event_id=event.id))
        return
    for name in names:
        new = LatestEvent(asset_id=name, event_id=event.id, timestamp=event.timestamp)
        old = tx.get(new.key)
        if old is None or old.event_id < event.id:
            tx.put(replace(new, version=old.version if old else 0))
            tx.check(tx.require(event.key))


def _enqueue(
    tx: Transaction, event: AssetEvent, dag_id: str, names: tuple[int, ...], deployed: Deployed
) -> None:
    tx.fetch([Delivery.at(event.id, dag_id), DagState.at(dag_id)])
    if tx.get(Delivery.at(event.id, dag_id)):
        return
    dag = read_dag(tx, dag_id, deployed)
    delivery = Delivery(event_id=event.id, asset_id=names[0], dag_id=dag_id, state="pending")
    if reason := reason_to_drop(event, dag.spec, dag.state):
        tx.put(replace(delivery, state="dropped", reason=reason))
    else:
        queues.add(tx, event, delivery, names)
