"""Removing history that is past the stack's retention. Pending work is never removed."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import islice

from tidegate import limits
from tidegate.control.consumers.deliveries import names_of
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.events import AssetEvent, DedupMark, Delivery, LatestEvent
from tidegate.model.orders import check_log_folder
from tidegate.model.record import Key, Record
from tidegate.model.runs import DateClaim, Progress, Run, RunEvents, TaskInstance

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
        instances = services.store.query(TaskInstance.of_run(run.dag_id, run.run_id))
        if some := list(islice(instances, _ITEMS_PER_COMMIT)):
            tx.check(run)
            for instance in some:
                tx.delete(instance)
            return True
        for folder in ("logs", "xcoms", "outcomes"):
            services.blobs.delete_folder(f"{folder}/{run.dag_id}/{run.run_id}/")
        keys: list[Key[Record]] = [key, Progress.at(run.dag_id, run.run_id)]
        keys.append(RunEvents.at(run.dag_id, run.run_id))
        keys += [DateClaim.at(run.dag_id, run.claimed_date)] if run.claimed_date else []
        _delete(tx, keys)
        return False

    while transact(services, remove_some):
        pass


def remove_event(services: Services, key: Key[AssetEvent], kept_before: datetime) -> None:
    while transact(services, partial(_remove_some_of_event, key=key, kept_before=kept_before)):
        pass


def _remove_some_of_event(tx: Transaction, key: Key[AssetEvent], kept_before: datetime) -> bool:
    event = tx.get(key)
    if event is None or (event.kept_at or event.timestamp) >= kept_before:
        return False
    deliveries = list(tx.services.store.query(Delivery.of_event(event.id), page=1000))
    if _is_needed(tx, event, deliveries):
        tx.put(replace(event, kept_at=tx.now))
        return False
    for delivery in deliveries[:_ITEMS_PER_COMMIT]:
        tx.delete(delivery)
    if len(deliveries) > _ITEMS_PER_COMMIT:
        return True
    tx.services.blobs.delete_folder(check_log_folder(event.id))
    _delete(
        tx, [key, *([DedupMark.at(event.asset.id, event.dedup_key)] if event.dedup_key else [])]
    )
    return False


def _is_needed(tx: Transaction, event: AssetEvent, deliveries: list[Delivery]) -> bool:
    """It is still to be decided or delivered, is an asset's latest, or a kept run has taken it."""
    if event.status in ("checking", "quarantined") or any(d.state == "pending" for d in deliveries):
        return True
    latest = [LatestEvent.at(name) for name in names_of(tx, event)]
    runs = [Run.at(each.dag_id, each.run_id) for each in deliveries if each.run_id]
    tx.fetch([*latest, *runs])
    # Nothing at or after it has been delivered, if the latest is an earlier one or there is none.
    newest = [found.event_id if (found := tx.get(key)) else 0 for key in latest]
    return (event.status == "valid" and min(newest) <= event.id) or any(map(tx.get, runs))


def _delete(tx: Transaction, keys: list[Key[Record]]) -> None:
    tx.fetch(keys)
    for key in keys:
        if record := tx.get(key):
            tx.delete(record)
