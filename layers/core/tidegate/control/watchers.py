"""Turning what happens outside into asset events."""

from dataclasses import dataclass

from tidegate.control.events import NewEvent, emit
from tidegate.control.services import Services
from tidegate.model.events import AssetEvent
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
