"""What the stack listens to outside itself."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from tidegate.model import codec
from tidegate.model.record import Key, Record


@dataclass(frozen=True, kw_only=True)
class EventPattern:
    """One EventBridge rule, however many watchers and sensors name it."""

    # JSON with sorted keys.
    pattern: str
    bus: str = "default"

    @property
    def id(self) -> str:
        return codec.digest(f"{self.bus}#{self.pattern}".encode())[:16]


@dataclass(frozen=True, kw_only=True)
class KeptRule(Record):
    """A deploy has dropped the pattern, and the stack still listens for the runs from before it."""

    KIND = "kept_rule"

    pattern: EventPattern
    since: datetime

    @staticmethod
    def at(pattern_id: str) -> Key[KeptRule]:
        return Key(KeptRule, "rules", f"kept#{pattern_id}")

    @property
    def key(self) -> Key[KeptRule]:
        return self.at(self.pattern.id)


@dataclass(frozen=True, kw_only=True)
class EventWatcher:
    name: str
    pattern: EventPattern


@dataclass(frozen=True, kw_only=True)
class QueueWatcher:
    name: str
    # An SQS queue's ARN, or just its name for one in the stack's own account and region.
    queue: str


@dataclass(frozen=True, kw_only=True)
class PolledWatcher:
    """A trigger that nothing announces, so a worker runs it for a moment now and then."""

    name: str
    # A DAG file that declares the asset with this watcher.
    file: str
    interval: timedelta


@dataclass(frozen=True, kw_only=True)
class Poller(Record):
    """Keeps a polled watcher to one chain of jobs, however often one of them is repeated."""

    KIND = "poller"

    asset_id: int
    name: str
    turn: int = 0
    running: bool = False
    # Why its last turn failed.
    error: str | None = None

    @staticmethod
    def at(asset_id: int, name: str) -> Key[Poller]:
        return Key(Poller, f"asset#{asset_id}", f"poller#{codec.digest(name.encode())}")

    @property
    def key(self) -> Key[Poller]:
        return self.at(self.asset_id, self.name)


@dataclass(frozen=True, kw_only=True)
class SeenObject(Record):
    """An S3 object with these bytes has an event. A listing has no sequencer to go by."""

    KIND = "seen_object"

    asset_id: int
    identity: str
    event_id: int
    seen_at: datetime
    # `reconcile` made the event, and its notification may still come.
    awaits_notification: bool = False
    # The dedup key of that notification, once it has come.
    notified_as: str | None = None

    @staticmethod
    def identity_of(bucket: str, key: str, etag: str | None) -> str:
        bare = (etag or "").strip('"')
        return f"s3://{bucket}/{key}#{bare}"

    @staticmethod
    def at(asset_id: int, identity: str) -> Key[SeenObject]:
        return Key(SeenObject, f"object#{asset_id}#{codec.digest(identity.encode())}", "object")

    @property
    def key(self) -> Key[SeenObject]:
        return self.at(self.asset_id, self.identity)
