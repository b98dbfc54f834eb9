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
from tidegate.model.dags import CurrentRelease
from tidegate.model.events import AliasLink, AssetEvent, DedupMark, KnownAsset, Source
from tidegate.model.jobs import Alert, Deliver, Publish, WorkerCall
from tidegate.model.links import asset_page
from tidegate.model.manifest import AssetRef
from tidegate.model.orders import CheckOrder
from tidegate.model.sizes import newest_within
from tidegate.scheduling.secrets import refuse_secrets

# Each takes up to four items of a transaction, which has other things to hold too.
_EVENTS_PER_TRANSACTION = 8
# An asset's item remembers its newest aliases.
_ALIASES_KEPT = 1_000
_ALIASES_BYTES = 256 * limits.KIB


@dataclass(frozen=True, kw_only=True)
class NewEvent:
    asset: AssetRef
    extra: dict[str, Any] = field(default_factory=dict)
    source: Source | None = None
    depth: int = 0
    backfill: BackfillOrigin | None = None
    partition_key: str | None = None
    object_version: str | None = None
    aliases: tuple[str, ...] = ()
    created_by: str | None = None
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


def check_extra(extra: dict[str, Any]) -> None:
    check_size("extra", extra, limits.EXTRA_BYTES)
    refuse_secrets(extra)


def check_partition_key(key: str | None) -> None:
    if key is not None and not (key.strip() and len(key) <= limits.ID_CHARS):
        raise Invalid(f"A partition key has from 1 to {limits.ID_CHARS} characters.")


def chosen_dedup_key(origin: str, key: str | None, partition_key: str | None) -> str | None:
    """Kept apart from the keys of other origins and partitions, whose events it must not hide."""
    return key and f"{origin}:{key}#{partition_key or ''}"


def from_watcher(asset: AssetRef, watcher: str, payload: object) -> NewEvent:
    extra = {"from_trigger": True, "payload": payload}
    return NewEvent(asset=asset, extra=extra, created_by=f"watcher {watcher}")


def emit(services: Services, new: NewEvent) -> AssetEvent:
    """Record one event. A repeat returns the first."""
    return transact(services, partial(record, new=new))


def publish(tx: Transaction, events: Sequence[NewEvent]) -> None:
    """Commit the events with the rest of the transaction: themselves, or a pointer to them."""
    if len(events) + sum(len(new.aliases) for new in events) <= _EVENTS_PER_TRANSACTION:
        _record_all(tx, events)
    else:
        blob = f"outbox/{tx.unique()}.json"
        tx.services.blobs.put(blob, codec.encode(_NewEvents(tuple(events))))
        later(tx, Publish(blob=blob), events[0].backfill)


def publish_stored(services: Services, blob: str) -> None:
    stored = codec.decode(_NewEvents, services.blobs.get(blob)).events
    # Keyed by their place in the list, so that starting over after a crash doubles none.
    events = [
        replace(new, dedup_key=new.dedup_key or f"{blob}#{position}")
        for position, new in enumerate(stored)
    ]
    size = 1 if any(new.aliases for new in events) else _EVENTS_PER_TRANSACTION
    for start in range(0, len(events), size):
        some = events[start : start + size]
        transact(services, partial(_record_all, events=some))


def _record_all(tx: Transaction, events: Sequence[NewEvent]) -> None:
    tx.fetch(DedupMark.at(new.asset.id, new.dedup_key) for new in events if new.dedup_key)
    for new in events:
        record(tx, new)


def record(tx: Transaction, new: NewEvent) -> AssetEvent:
    marks = [DedupMark.at(new.asset.id, new.dedup_key)] if new.dedup_key else []
    tx.fetch([CurrentRelease.at(), *marks])
    if mark := next(map(tx.get, marks), None):
        return tx.require(AssetEvent.at(mark.event_id))
    manifest = tx.services.catalog.resolve(tx.get(CurrentRelease.at())).manifest
    spec = manifest.assets_by_id.get(new.asset.id)
    event = AssetEvent(
        id=tx.services.ids.draw(tx.now),
        # Through an alias, a task may give a known asset another name.
        asset=spec.ref if spec and new.aliases else new.asset,
        timestamp=tx.now,
        extra=new.extra,
        source=new.source,
        depth=new.depth,
        backfill=new.backfill,
        partition_key=new.partition_key,
        object_version=new.object_version,
        source_aliases=new.aliases,
        created_by=new.created_by,
        dedup_key=new.dedup_key,
    )
    if new.dedup_key:
        tx.put(DedupMark(asset_id=new.asset.id, dedup_key=new.dedup_key, event_id=event.id))
    for alias in new.aliases:
        _link(tx, event.asset, alias)
    if not (spec and spec.checks_file):
        return admit(tx, event)
    event = replace(event, status="checking")
    tx.put(event)
    order = CheckOrder(event_id=event.id, code=manifest.code, file=spec.checks_file)
    later(tx, WorkerCall(order=order), event.backfill)
    return event


def admit(tx: Transaction, event: AssetEvent) -> AssetEvent:
    event = replace(event, status="valid")
    tx.put(event)
    later(tx, Deliver(event_id=event.id, asset_id=event.asset.id), event.backfill)
    return event


def judge(tx: Transaction, event_id: int, failure: str | None) -> None:
    """Take the verdict of the event's checks."""
    event = tx.require(AssetEvent.at(event_id))
    if event.status == "checking" and failure is None:
        admit(tx, event)
    elif event.status == "checking":
        reason = (failure or "A check failed.")[: limits.NOTE_CHARS]
        tx.put(replace(event, status="quarantined", reason=reason))
        message = f"{reason}\nTo deliver it all the same: tidegate events release {event.id}"
        tx.later(
            Alert(
                subject=f"An event on {event.asset.name} is quarantined",
                message=message,
                page=asset_page(event.asset.id, event.id),
            )
        )


def _link(tx: Transaction, asset: AssetRef, alias: str) -> None:
    known = tx.get(KnownAsset.at(asset.id))
    known = known or KnownAsset(ref=asset, created_at=tx.now, updated_at=tx.now)
    if alias not in known.aliases:
        aliases = newest_within((*known.aliases, alias), _ALIASES_KEPT, _ALIASES_BYTES)
        tx.put(replace(known, aliases=aliases, updated_at=tx.now))
        link = AliasLink(alias=alias, asset=known.ref)
        tx.put(tx.get(link.key) or link)


def later(
    tx: Transaction, work: Deliver | Publish | WorkerCall, origin: BackfillOrigin | None
) -> None:
    """A `once` backfill is not released before the work is done."""
    job = tx.later(work)
    if origin and origin.downstream == "once":
        tx.put(HeldJob(backfill_id=origin.id, job_id=job.id))
