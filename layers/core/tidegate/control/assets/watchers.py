"""Turning what happens outside into asset events, and waking the sensors that wait for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from tidegate import limits
from tidegate.control.assets import events, signals
from tidegate.control.services import Services
from tidegate.control.strands import topics
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import NotFound, Refused
from tidegate.model.dags import NEVER, CurrentRelease
from tidegate.model.events import AssetEvent, DedupMark, KnownAsset
from tidegate.model.jobs import Notify
from tidegate.model.manifest import AssetSpec, S3Watcher
from tidegate.model.topics import Signal, bucket_topic, object_topic
from tidegate.model.watchers import KeptRule, SeenObject
from tidegate.scheduling.s3_keys import is_watched


@dataclass(frozen=True, kw_only=True)
class WrittenObject:
    bucket: str
    key: str
    size: int = 0
    etag: str | None = None
    version_id: str | None = None
    # Tells writes to one key apart, where the ETag does not: the same bytes can be written twice.
    # An object from a listing has none.
    sequencer: str | None = None
    modified_at: datetime | None = None
    # What DAGs call the bucket, if the stack created it.
    short_bucket: str | None = None

    @property
    def identity(self) -> str:
        return SeenObject.identity_of(self.bucket, self.key, self.etag)


def object_written(services: Services, written: WrittenObject) -> list[AssetEvent]:
    """One event on each asset that watches the object, however often this is called for it."""
    recorded = [
        transact(services, partial(_record_notified, written=written, new=new))
        for asset in services.catalog.deployed().manifest.assets
        if (new := _event_for(asset, written))
    ]
    about = (object_topic(written.bucket, written.key), bucket_topic(written.bucket))
    if next(topics.subscribers(services.store, about, written.key), None):
        transact(services, partial(Transaction.later, work=Notify(topics=about, key=written.key)))
    return recorded


def _event_for(asset: AssetSpec, written: WrittenObject) -> events.NewEvent | None:
    for watcher in asset.watchers:
        ours = watcher.bucket in (written.bucket, written.short_bucket)
        if ours and is_watched(watcher.key, written.key):
            fields = ("bucket", "key", "size", "etag", "version_id")
            payload = {name: getattr(written, name) for name in fields}
            return replace(
                events.from_watcher(asset.ref, watcher.name, payload),
                object_version=written.version_id or written.etag,
                partition_key=_partition_key(watcher, written.key),
            )
    return None


def _partition_key(watcher: S3Watcher, key: str) -> str | None:
    found = re.search(watcher.partition_pattern, key) if watcher.partition_pattern else None
    return found[1] if found and 0 < len(found[1] or "") <= limits.ID_CHARS else None


def _record_notified(tx: Transaction, written: WrittenObject, new: events.NewEvent) -> AssetEvent:
    asset_id, write = new.asset.id, f"s3://{written.bucket}/{written.key}#{written.sequencer}"
    seen_at = SeenObject.at(asset_id, written.identity)
    tx.fetch([DedupMark.at(asset_id, write), seen_at, CurrentRelease.at()])
    if mark := tx.get(DedupMark.at(asset_id, write)):
        return tx.require(AssetEvent.at(mark.event_id))
    seen = tx.get(seen_at)
    if seen and seen.awaits_notification and seen.seen_at > (written.modified_at or NEVER):
        # It is late: `reconcile` has made the event for this write.
        tx.put(DedupMark(asset_id=asset_id, dedup_key=write, event_id=seen.event_id))
        tx.put(replace(seen, awaits_notification=False, notified_as=write))
        return tx.require(AssetEvent.at(seen.event_id))
    return _record_seen(tx, written, replace(new, dedup_key=write))


def _record_seen(tx: Transaction, written: WrittenObject, new: events.NewEvent) -> AssetEvent:
    event = events.record(tx, new)
    before = tx.get(SeenObject.at(event.asset.id, written.identity))
    tx.put(
        SeenObject(
            version=before.version if before else 0,
            asset_id=event.asset.id,
            identity=written.identity,
            event_id=event.id,
            seen_at=tx.now,
            awaits_notification=written.sequencer is None,
        )
    )
    return event


def reconcile(
    services: Services,
    asset_id: int,
    listed: Sequence[WrittenObject],
    *,
    emit: bool,
    by: str | None,
) -> list[tuple[WrittenObject, AssetEvent | None]]:
    """The watched objects among `listed` that have no event, each with its new one if `emit`."""
    asset = services.catalog.deployed().manifest.assets_by_id.get(asset_id)
    if asset is None:
        raise NotFound(f"No deployed DAG names the asset {asset_id}.")
    if not asset.watchers:
        raise Refused(f"The asset {asset.ref.name} watches nothing in S3.")

    def is_missing(tx: Transaction, written: WrittenObject) -> bool:
        if seen := tx.get(SeenObject.at(asset_id, written.identity)):
            return seen.seen_at < (written.modified_at or NEVER)
        # It may have had an event that retention has removed.
        known = tx.get(KnownAsset.at(asset_id))
        forgotten = known.forgotten_until if known else None
        return forgotten is None or forgotten < (written.modified_at or tx.now)

    def make(tx: Transaction, written: WrittenObject, new: events.NewEvent) -> AssetEvent | None:
        return _record_seen(tx, written, new) if is_missing(tx, written) else None

    reads = Transaction(services)
    reads.fetch(SeenObject.at(asset_id, written.identity) for written in listed)
    found = []
    for written in listed:
        if (new := _event_for(asset, written)) and is_missing(reads, written):
            new = replace(new, created_by=f"reconcile by {by or 'a caller'}")
            making = partial(make, written=written, new=new)
            found.append((written, transact(services, making) if emit else None))
    return found


def event_matched(services: Services, pattern_id: str, event: dict[str, Any]) -> list[AssetEvent]:
    """An EventBridge event that one of the stack's rules has matched."""
    if services.bus.is_own(event):
        return []
    manifest = services.catalog.deployed().manifest
    sensed = any(pattern.id == pattern_id for pattern in manifest.sensed_events)
    if sensed or services.store.get(KeptRule.at(pattern_id)):
        signals.send(services, Signal.of_pattern(pattern_id), event)
    return [
        _emit_once(services, asset, watcher.name, event, f"eventbridge:{event['id']}")
        for asset in manifest.assets
        for watcher in asset.event_watchers
        if watcher.pattern.id == pattern_id
    ]


def message_received(
    services: Services, queue_arn: str, message: dict[str, Any]
) -> list[AssetEvent]:
    """An SQS message, in the shape that boto3 gives it. It may be deleted once this returns."""
    payload = {"status": "success", "message_batch": [message]}
    recorded = [
        _emit_once(services, asset, watcher.name, payload, f"sqs:{message['MessageId']}")
        for asset in services.catalog.deployed().manifest.assets
        for watcher in asset.queue_watchers
        if watcher.queue in (queue_arn, queue_arn.rpartition(":")[2])
    ]
    if not recorded:
        # A deploy connects the queue before it registers the release. The message must wait.
        raise NotFound(f"No deployed asset watches {queue_arn}.")
    return recorded


def _emit_once(
    services: Services, asset: AssetSpec, watcher: str, payload: dict[str, Any], dedup_key: str
) -> AssetEvent:
    events.check_size("The message", payload, limits.EVENT_BYTES)
    new = replace(events.from_watcher(asset.ref, watcher, payload), dedup_key=dedup_key)
    return events.emit(services, new)
