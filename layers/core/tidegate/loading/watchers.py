"""From an asset's watchers to what the manifest holds."""

import re
from collections.abc import Iterable
from dataclasses import replace

from tidegate.errors import Invalid
from tidegate.model.manifest import AssetSpec, S3Watcher
from tidegate.model.watchers import EventPattern, EventWatcher, PolledWatcher, QueueWatcher
from tidegate.scheduling.s3_keys import is_watched
from tidegate.sdk.assets.watchers import AssetWatcher
from tidegate.sdk.buckets import short_name
from tidegate.sdk.waits.trigger import BaseEventTrigger
from tidegate.triggers import EventBridgeTrigger, S3ObjectTrigger, SqsSensorTrigger

# A short name may be below the three characters that S3 asks for.
_BUCKET_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?")


class Watchers:
    """Those of one asset. Two that listen to the same thing count as one."""

    def __init__(self) -> None:
        self._objects: dict[tuple[str, str], S3Watcher] = {}
        self._events: dict[EventPattern, EventWatcher] = {}
        self._queues: dict[str, QueueWatcher] = {}
        self._polled: dict[str, tuple[PolledWatcher, object]] = {}

    def __bool__(self) -> bool:
        return bool(self._objects or self._events or self._queues or self._polled)

    @property
    def polled(self) -> bool:
        return bool(self._polled)

    @property
    def give_partition_keys(self) -> bool:
        return any(watcher.partition_pattern for watcher in self._objects.values())

    def see(self, bucket: str, key: str) -> bool:
        return any(
            each.bucket == bucket and is_watched(each.key, key) for each in self._objects.values()
        )

    def add(self, watchers: Iterable[AssetWatcher], file: str) -> None:
        for watcher in watchers:
            name, trigger = watcher.name, watcher.trigger
            if isinstance(trigger, EventBridgeTrigger):
                pattern = trigger.event_pattern
                self._events.setdefault(pattern, EventWatcher(name=name, pattern=pattern))
            elif isinstance(trigger, SqsSensorTrigger):
                self._queues.setdefault(trigger.queue, QueueWatcher(name=name, queue=trigger.queue))
            elif watcher.objects:
                for objects in watcher.objects:
                    self._add_objects(name, objects)
            else:
                self._add_polled(watcher, file)

    def put_on(self, asset: AssetSpec) -> AssetSpec:
        # An object's event comes from the first watcher that matches it.
        objects = sorted(self._objects.values(), key=lambda each: not each.partition_pattern)
        return replace(
            asset,
            watchers=tuple(objects),
            event_watchers=tuple(self._events.values()),
            queue_watchers=tuple(self._queues.values()),
            polled_watchers=tuple(spec for spec, _ in self._polled.values()),
        )

    def _add_objects(self, name: str, trigger: S3ObjectTrigger) -> None:
        bucket, key = short_name(trigger.bucket), trigger.key.rstrip("/")
        if not _BUCKET_NAME.fullmatch(bucket):
            raise Invalid(
                f"{bucket!r} cannot be watched, since it is not a bucket's name: up to 63 "
                "lower-case letters, digits, and inner dots and hyphens."
            )
        pattern = trigger.partition_pattern
        spec = S3Watcher(name=name, bucket=bucket, key=key, partition_pattern=pattern)
        if self._objects.setdefault((bucket, key), spec).partition_pattern != pattern:
            raise Invalid(
                f"Two watchers of this asset watch s3://{bucket}/{key}, and differ in "
                "partition_pattern. Keep one. watch=True is a watcher too."
            )

    def _add_polled(self, watcher: AssetWatcher, file: str) -> None:
        spec = PolledWatcher(name=watcher.name, file=file, interval=watcher.interval)
        assert isinstance(watcher.trigger, BaseEventTrigger)
        identity = (type(watcher.trigger), repr(watcher.trigger.serialize()))
        if self._polled.setdefault(watcher.name, (spec, identity))[1] != identity:
            raise Invalid(f"Two watchers of this asset are named {watcher.name}. Rename one.")
