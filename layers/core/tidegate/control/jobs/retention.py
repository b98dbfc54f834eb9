"""Removing history that is past the stack's retention. Pending work is never removed."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain, islice

from tidegate import limits
from tidegate.control.consumers.arrivals import names_of
from tidegate.control.evaluation import evaluate
from tidegate.control.evaluation.dag_pass import DagPass, in_pass
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.conditions import leaves
from tidegate.model.events import AssetEvent, DedupMark, Delivery, KnownAsset, LatestEvent
from tidegate.model.orders import check_log_folder
from tidegate.model.partitions import Partition
from tidegate.model.questions import Question
from tidegate.model.queues import Queue
from tidegate.model.record import Index, Key, Record, sortable
from tidegate.model.runs import DateClaim, Progress, Run, RunEvents, TaskInstance
from tidegate.model.state import STATE_FOLDER
from tidegate.model.watchers import SeenObject
from tidegate.scheduling.deliveries import consumers_of

_ITEMS_PER_COMMIT = limits.TRANSACTION_ITEMS - 10


def remove_run(services: Services, key: Key[Run], ended_before: datetime) -> None:
    """Its own item goes last, so that a crash leaves it to be found again."""

    def remove_some(tx: Transaction) -> bool:
        run = tx.get(key)
        if run is None or run.end_date is None or run.end_date >= ended_before:
            return False
        if not run.expired:
            # From here on it cannot be cleared, so nothing needs what is about to go.
            tx.put(replace(run, expired=True))
            return True
        parts: Iterator[Record] = chain(
            services.store.query(TaskInstance.of_run(run.dag_id, run.run_id)),
            services.store.query(Question.of_run(run.dag_id, run.run_id)),
        )
        if some := list(islice(parts, _ITEMS_PER_COMMIT)):
            tx.check(run)
            for part in some:
                tx.delete(part)
            return True
        for folder in ("logs", "xcoms", "outcomes", STATE_FOLDER):
            services.blobs.delete_folder(f"{folder}/{run.dag_id}/{run.run_id}/")
        keys: list[Key[Record]] = [key, Progress.at(run.dag_id, run.run_id)]
        keys.append(RunEvents.at(run.dag_id, run.run_id))
        keys += [DateClaim.at(run.dag_id, run.claimed_date)] if run.claimed_date else []
        _delete(tx, keys)
        return False

    while transact(services, remove_some):
        pass


def remove_rollup(services: Services, stale: Queue, arrived_before: datetime) -> None:
    """Once its last run has gone. A correction that comes later waits for the whole window."""

    def remove_some(this: DagPass) -> bool:
        queue = this.queue.record
        if queue.pending or queue.arrived_at >= arrived_before:
            return False
        if queue.run_id and this.tx.get(Run.at(queue.dag_id, queue.run_id)):
            return False
        return this.queue.forget_some()

    while in_pass(services, stale.dag_id, stale.partition_key, remove_some):
        pass


def remove_event(services: Services, event_id: int, kept_before: datetime) -> None:
    # No listing has the finished partitions of the first release, but their events lead to them.
    deliveries = services.store.query(Delivery.of_event(event_id))
    stored = (Partition.at(d.dag_id, d.partition_key) for d in deliveries if d.partition_key)
    for partition in services.store.get_many(stored).values():
        evaluate(services, partition.dag_id, partition.partition_key)
    key = AssetEvent.at(event_id)
    while transact(services, partial(_remove_some_of_event, key=key, kept_before=kept_before)):
        pass


def _remove_some_of_event(tx: Transaction, key: Key[AssetEvent], kept_before: datetime) -> bool:
    event = tx.get(key)
    if event is None or (event.kept_at or event.timestamp) >= kept_before:
        return False
    deliveries = list(tx.services.store.query(Delivery.of_event(event.id), page=1000))
    if _is_needed(tx, event, deliveries) or _may_be_seen(tx, event, kept_before):
        tx.put(replace(event, kept_at=tx.now))
        return False
    for delivery in deliveries[:_ITEMS_PER_COMMIT]:
        tx.delete(delivery)
    if len(deliveries) > _ITEMS_PER_COMMIT:
        return True
    tx.services.blobs.delete_folder(check_log_folder(event.id))
    _forget_object(tx, event)
    _delete(
        tx, [key, *([DedupMark.at(event.asset.id, event.dedup_key)] if event.dedup_key else [])]
    )
    return False


def _forget_object(tx: Transaction, event: AssetEvent) -> None:
    """If the event was an S3 object's. `reconcile` then passes over all that are as old."""
    match event.extra:
        case {"payload": {"bucket": str(bucket), "key": str(key), "etag": str() | None as etag}}:
            seen = tx.get(SeenObject.at(event.asset.id, SeenObject.identity_of(bucket, key, etag)))
        case _:
            return
    if seen is None or seen.event_id != event.id:
        return
    tx.delete(seen)
    _delete(tx, [DedupMark.at(seen.asset_id, seen.notified_as)] if seen.notified_as else [])
    known = tx.require(KnownAsset.at(seen.asset_id))
    tx.put(replace(known, forgotten_until=max(known.forgotten_until or seen.seen_at, seen.seen_at)))


def _is_needed(tx: Transaction, event: AssetEvent, deliveries: list[Delivery]) -> bool:
    """It is still to be decided or delivered, is an asset's latest, or a run or rollup has it."""
    if event.status in ("checking", "quarantined") or any(d.state == "pending" for d in deliveries):
        return True
    latest = [LatestEvent.at(name) for name in names_of(tx, event)]
    runs = [Run.at(each.dag_id, each.run_id) for each in deliveries if each.run_id]
    queues = [Queue.at(each.dag_id, each.partition_key) for each in deliveries if each.run_id]
    tx.fetch([*latest, *runs, *queues])
    if any(queue.rolls_up for key in queues if (queue := tx.get(key))):
        return True
    # Nothing at or after it has been delivered, if the latest is an earlier one or there is none.
    newest = [found.event_id if (found := tx.get(key)) else 0 for key in latest]
    return (event.status == "valid" and min(newest) <= event.id) or any(map(tx.get, runs))


def _may_be_seen(tx: Transaction, event: AssetEvent, kept_before: datetime) -> bool:
    """It was the latest until recently, so a kept run may see it through `.latest()`."""
    names = names_of(tx, event)
    consumers = consumers_of(tx.services.catalog.deployed().manifest, names)
    parts = (leaf for dag in consumers if dag.assets for leaf in leaves(dag.assets.condition))
    if not any(leaf.latest and leaf.asset_id in names for leaf in parts):
        return False
    listing, low = AssetEvent.listing_of(event.asset.id), sortable(event.id + 1)
    later = tx.services.store.listed(AssetEvent, Index.BY_OWNER, listing, low=low, page=10)
    successor = next((each for each in later if each.status == "valid"), None)
    return successor is not None and successor.timestamp >= kept_before


def _delete(tx: Transaction, keys: list[Key[Record]]) -> None:
    tx.fetch(keys)
    for key in keys:
        if record := tx.get(key):
            tx.delete(record)
