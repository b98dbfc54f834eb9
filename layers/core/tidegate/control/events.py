"""Recording asset events, from tasks, watchers and the API."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tidegate import limits
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import Invalid
from tidegate.model import codec
from tidegate.model.backfills import BackfillOrigin, HeldJob
from tidegate.model.events import AssetEvent, DedupMark, Source
from tidegate.model.jobs import Deliver, Publish
from tidegate.model.manifest import AssetRef

# Each takes up to four items of a transaction, which has other things to hold too.
_EVENTS_PER_TRANSACTION = 8


@dataclass(frozen=True, kw_only=True)
class NewEvent:
    asset: AssetRef
    extra: dict[str, Any] = field(default_factory=dict)
    source: Source | None = None
    depth: int = 0
    backfill: BackfillOrigin | None = None
    # A second event with this key on this asset is a repeat of the first.
    dedup_key: str | None = None


@dataclass(frozen=True)
class _NewEvents:
    events: tuple[NewEvent, ...]


def check_size(name: str, value: dict[str, Any], limit: int) -> None:
    size = len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())
    if size > limit:
        raise Invalid(
            f"{name} is {size:,} bytes, and the limit is {limit // limits.KIB} KiB. "
            "Put the data in S3 and pass its key."
        )


def emit(services: Services, new: NewEvent) -> AssetEvent:
    """Record one event. A repeat returns the first."""
    return transact(services, partial(_record, new=new))


def publish(tx: Transaction, events: Sequence[NewEvent]) -> None:
    """Commit the events with the rest of the transaction: themselves, or a pointer to them."""
    if len(events) <= _EVENTS_PER_TRANSACTION:
        _record_all(tx, events)
    else:
        blob = f"outbox/{tx.unique()}.json"
        tx.services.blobs.put(blob, codec.encode(_NewEvents(tuple(events))))
        _later(tx, Publish(blob=blob), events[0].backfill)


def publish_stored(services: Services, blob: str) -> None:
    stored = codec.decode(_NewEvents, services.blobs.get(blob)).events
    # Keyed by their place in the list, so that starting over after a crash doubles none.
    events = [
        replace(new, dedup_key=new.dedup_key or f"{blob}#{position}")
        for position, new in enumerate(stored)
    ]
    for start in range(0, len(events), _EVENTS_PER_TRANSACTION):
        some = events[start : start + _EVENTS_PER_TRANSACTION]
        transact(services, partial(_record_all, events=some))


def _record_all(tx: Transaction, events: Sequence[NewEvent]) -> None:
    tx.fetch(DedupMark.at(new.asset.id, new.dedup_key) for new in events if new.dedup_key)
    for new in events:
        _record(tx, new)


def _record(tx: Transaction, new: NewEvent) -> AssetEvent:
    if new.dedup_key and (mark := tx.get(DedupMark.at(new.asset.id, new.dedup_key))):
        return tx.require(AssetEvent.at(mark.event_id))
    event = AssetEvent(
        id=tx.services.ids.draw(tx.now),
        asset=new.asset,
        timestamp=tx.now,
        extra=new.extra,
        source=new.source,
        depth=new.depth,
        backfill=new.backfill,
    )
    tx.put(event)
    _later(tx, Deliver(event_id=event.id, asset_id=event.asset.id), new.backfill)
    if new.dedup_key:
        tx.put(DedupMark(asset_id=new.asset.id, dedup_key=new.dedup_key, event_id=event.id))
    return event


def _later(tx: Transaction, work: Deliver | Publish, backfill: BackfillOrigin | None) -> None:
    job = tx.later(work)
    if backfill and backfill.downstream == "once":
        tx.put(HeldJob(backfill_id=backfill.id, job_id=job.id))
