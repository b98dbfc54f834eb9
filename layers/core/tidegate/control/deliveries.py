"""Handing an event to each DAG that is scheduled on its asset."""

from dataclasses import replace
from functools import partial

from tidegate.control import topics
from tidegate.control.catalog import Deployed
from tidegate.control.dags import read_dag
from tidegate.control.evaluation import evaluate
from tidegate.control.isolation import each
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.dags import CurrentRelease, DagState
from tidegate.model.events import AssetEvent, Delivery, LatestEvent, QueuedEvent
from tidegate.model.manifest import DagSpec
from tidegate.model.topics import asset_topic
from tidegate.scheduling.deliveries import reason_to_drop


def deliver(services: Services, event_id: int) -> None:
    reads = Transaction(services)
    reads.fetch([AssetEvent.at(event_id), CurrentRelease.at()])
    event = reads.require(AssetEvent.at(event_id))
    deployed = services.catalog.resolve(reads.get(CurrentRelease.at()))

    def deliver_to(consumer: DagSpec) -> None:
        # Write, then read: of two events that complete a condition together, the later sees both.
        transact(
            services, partial(_enqueue, event=event, dag_id=consumer.dag_id, deployed=deployed)
        )
        evaluate(services, consumer.dag_id, deployed=deployed)

    try:
        each(deployed.manifest.consumers.get(event.asset.id, ()), deliver_to)
    finally:
        transact(services, partial(_note_as_latest, event=event))
        topics.notify(services, [asset_topic(event.asset.id)])


def _note_as_latest(tx: Transaction, event: AssetEvent) -> None:
    new = LatestEvent(asset_id=event.asset.id, event_id=event.id, timestamp=event.timestamp)
    old = tx.get(new.key)
    if old is None or old.event_id < event.id:
        tx.put(replace(new, version=old.version if old else 0))


def _enqueue(tx: Transaction, event: AssetEvent, dag_id: str, deployed: Deployed) -> None:
    tx.fetch([Delivery.at(event.id, dag_id), DagState.at(dag_id)])
    if tx.get(Delivery.at(event.id, dag_id)):
        return
    reason = reason_to_drop(event, read_dag(tx, dag_id, deployed).state)
    backfill_id = event.backfill.id if event.backfill else None
    bundled = event.backfill is not None and event.backfill.downstream == "once"
    held = f"It waits for the end of backfill {backfill_id}." if bundled else None
    tx.put(
        Delivery(
            event_id=event.id,
            asset_id=event.asset.id,
            dag_id=dag_id,
            state="dropped" if reason else "pending",
            reason=reason or held,
        )
    )
    if not reason:
        tx.put(
            QueuedEvent(
                dag_id=dag_id,
                asset_id=event.asset.id,
                event_id=event.id,
                timestamp=event.timestamp,
                depth=event.depth,
                backfill_id=backfill_id,
                bundled=bundled,
            )
        )
