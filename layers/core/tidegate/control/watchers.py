"""Turning what happens outside into asset events."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from tidegate.control import signals, topics
from tidegate.control.events import NewEvent, emit
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.events import AssetEvent
from tidegate.model.jobs import Notify
from tidegate.model.topics import Signal, bucket_topic, object_topic
from tidegate.scheduling.s3_keys import is_watched


@dataclass(frozen=True, kw_only=True)
class WrittenObject:
    bucket: str
    key: str
    size: int = 0
    etag: str | None = None
    version_id: str | None = None
    # Tells writes to one key apart, where the ETag does not: the same bytes can be written twice.
    sequencer: str
    # What DAGs call the bucket, if the stack created it.
    short_bucket: str | None = None


def object_written(services: Services, written: WrittenObject) -> list[AssetEvent]:
    """One event on each asset that watches the object, however often this is called for it."""
    _wake_sensors(services, written)
    payload = {
        "bucket": written.bucket,
        "key": written.key,
        "size": written.size,
        "etag": written.etag,
        "version_id": written.version_id,
    }
    return [
        emit(
            services,
            NewEvent(
                asset=asset.ref,
                extra={"from_trigger": True, "payload": payload},
                dedup_key=f"s3://{written.bucket}/{written.key}#{written.sequencer}",
            ),
        )
        for asset in services.catalog.deployed().manifest.assets
        if any(
            watcher.bucket in (written.bucket, written.short_bucket)
            and is_watched(watcher.key, written.key)
            for watcher in asset.watchers
        )
    ]


def _wake_sensors(services: Services, written: WrittenObject) -> None:
    about = (object_topic(written.bucket, written.key), bucket_topic(written.bucket))
    if next(topics.subscribers(services.store, about, written.key), None):
        transact(services, partial(Transaction.later, work=Notify(topics=about, key=written.key)))


def event_matched(services: Services, pattern_id: str, event: dict[str, Any]) -> None:
    """An EventBridge event that one of the stack's rules has matched."""
    manifest = services.catalog.deployed().manifest
    if any(pattern.id == pattern_id for pattern in manifest.sensed_events):
        signals.send(services, Signal.of_pattern(pattern_id), event)
