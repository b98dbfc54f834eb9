"""Asset events, and what becomes of each one for each consumer."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from tidegate.model import codec
from tidegate.model.backfills import BackfillOrigin
from tidegate.model.manifest import AssetRef, alias_id
from tidegate.model.record import Index, Key, Listing, Record, shard, sortable


@dataclass(frozen=True, kw_only=True)
class KnownAsset(Record):
    """Keeps an asset's history reachable after the last DAG that named it has gone."""

    KIND = "asset"

    ref: AssetRef
    created_at: datetime
    updated_at: datetime
    # Once an event has come through an alias, all of the asset's events count for that alias.
    aliases: tuple[str, ...] = ()
    # When the newest of its S3 objects that retention has forgotten was seen.
    forgotten_until: datetime | None = None

    @property
    def names(self) -> tuple[int, ...]:
        return (self.ref.id, *map(alias_id, self.aliases))

    @staticmethod
    def at(asset_id: int) -> Key[KnownAsset]:
        return Key(KnownAsset, f"asset#{asset_id}", "asset")

    @property
    def key(self) -> Key[KnownAsset]:
        return self.at(self.ref.id)

    @property
    def listings(self) -> dict[Index, Listing]:
        return {Index.BY_KIND: Listing(shard("assets", self.ref.id), sortable(self.ref.id))}


@dataclass(frozen=True, kw_only=True)
class AliasLink(Record):
    KIND = "alias_link"

    alias: str
    asset: AssetRef

    @staticmethod
    def of_alias(alias: str) -> Key[AliasLink]:
        return Key(AliasLink, f"alias#{alias_id(alias)}", "asset#")

    @property
    def key(self) -> Key[AliasLink]:
        return replace(self.of_alias(self.alias), sort=f"asset#{self.asset.id}")


@dataclass(frozen=True, kw_only=True)
class Freshness(Record):
    """The watch on an asset that must have an event every so often."""

    KIND = "freshness"

    asset_id: int
    # When the watch began. An asset that has never had an event is due counting from this.
    since: datetime
    # When a timer looks next.
    armed: datetime | None = None
    # It has been overdue since then, and the alert has been sent.
    late_since: datetime | None = None

    @staticmethod
    def at(asset_id: int) -> Key[Freshness]:
        return Key(Freshness, f"asset#{asset_id}", "freshness")

    @property
    def key(self) -> Key[Freshness]:
        return self.at(self.asset_id)


# Only a valid event is delivered. While it is checked or quarantined, it is pending for everyone.
EventStatus = Literal["valid", "checking", "quarantined", "retracted"]


@dataclass(frozen=True, kw_only=True)
class Source:
    """The task instance that published an event."""

    dag_id: str
    run_id: str
    task_id: str
    map_index: int


@dataclass(frozen=True, kw_only=True)
class AssetEvent(Record):
    KIND = "event"

    # Ids grow with time, so they order events.
    id: int
    asset: AssetRef
    timestamp: datetime
    extra: dict[str, Any] = field(default_factory=dict)
    source: Source | None = None
    # How many runs lie between this event and the nearest one from outside.
    depth: int = 0
    backfill: BackfillOrigin | None = None
    partition_key: str | None = None
    # For an S3 object: its version id, or its ETag in a bucket without versions.
    object_version: str | None = None
    source_aliases: tuple[str, ...] = ()
    # A caller's IAM identity, or the watcher or task that made it.
    created_by: str | None = None
    status: EventStatus = "valid"
    # Why it was quarantined or retracted, and who last released or retracted it.
    reason: str | None = None
    decided_by: str | None = None
    dedup_key: str | None = None
    # Retention counts from this: when it was last needed, released, retracted or rerouted.
    kept_at: datetime | None = None

    @staticmethod
    def quarantine_of(asset_id: int) -> str:
        """In `Index.BY_STATE`: the asset's events that are being checked or are quarantined."""
        return f"events#held#{asset_id}"

    @staticmethod
    def at(event_id: int) -> Key[AssetEvent]:
        return Key(AssetEvent, f"event#{event_id}", "event")

    @staticmethod
    def listing_of(asset_id: int) -> str:
        return f"events#asset#{asset_id}"

    @property
    def key(self) -> Key[AssetEvent]:
        return self.at(self.id)

    @property
    def listings(self) -> dict[Index, Listing]:
        order = sortable(self.id)
        listings = {
            Index.BY_OWNER: Listing(self.listing_of(self.asset.id), order),
            Index.BY_KIND: Listing(shard("events", self.id), order),
            Index.OVERDUE: Listing(
                shard("kept", self.id), sortable(self.kept_at or self.timestamp)
            ),
        }
        if self.status in ("checking", "quarantined"):
            listings[Index.BY_STATE] = Listing(self.quarantine_of(self.asset.id), order)
        return listings


@dataclass(frozen=True, kw_only=True)
class LatestEvent(Record):
    """An asset's newest delivered event. Unlike a listing, it can be read consistently."""

    KIND = "latest_event"

    asset_id: int
    event_id: int
    timestamp: datetime

    @staticmethod
    def at(asset_id: int) -> Key[LatestEvent]:
        return Key(LatestEvent, f"asset#{asset_id}", "latest")

    @property
    def key(self) -> Key[LatestEvent]:
        return self.at(self.asset_id)


@dataclass(frozen=True, kw_only=True)
class DedupMark(Record):
    """Written with an event, so that a repeat of its cause finds it."""

    KIND = "dedup"

    asset_id: int
    dedup_key: str
    event_id: int

    @staticmethod
    def at(asset_id: int, dedup_key: str) -> Key[DedupMark]:
        # Hashed, because an S3 key alone can fill a DynamoDB key.
        return Key(DedupMark, f"dedup#{asset_id}#{codec.digest(dedup_key.encode())}", "dedup")

    @property
    def key(self) -> Key[DedupMark]:
        return self.at(self.asset_id, self.dedup_key)


DeliveryState = Literal["pending", "consumed", "dropped"]


@dataclass(frozen=True, kw_only=True)
class PastDelivery:
    state: DeliveryState
    run_id: str | None
    reason: str | None
    replayed_by: str | None


@dataclass(frozen=True, kw_only=True)
class Delivery(Record):
    """The account of one event for one consumer, or for one of its partitions."""

    KIND = "delivery"

    event_id: int
    # Under which the consumer's condition names it: the asset's id, or an alias's.
    asset_id: int
    dag_id: str
    partition_key: str | None = None
    state: DeliveryState
    run_id: str | None = None
    reason: str | None = None
    # A replay is a new delivery. The last few of those that came before it, oldest first.
    earlier: tuple[PastDelivery, ...] = ()

    @staticmethod
    def at(event_id: int, dag_id: str, partition_key: str | None = None) -> Key[Delivery]:
        partition = codec.digest(partition_key.encode()) if partition_key else ""
        return Key(Delivery, f"event#{event_id}", f"delivery#{dag_id}#{partition}")

    @staticmethod
    def of_event(event_id: int) -> Key[Delivery]:
        return Key(Delivery, f"event#{event_id}", "delivery#")

    @property
    def key(self) -> Key[Delivery]:
        return self.at(self.event_id, self.dag_id, self.partition_key)


@dataclass(frozen=True, kw_only=True)
class QueuedEvent(Record):
    """A pending delivery, as its consumer sees it. The two are written together."""

    KIND = "queued_event"

    dag_id: str
    asset_id: int
    event_id: int
    timestamp: datetime
    depth: int = 0
    backfill_id: int | None = None
    # It waits for the end of its backfill, and then shares a run with that backfill's other events.
    bundled: bool = False
    # Further names under which the condition counts it, where it names an alias of the asset too.
    also: tuple[int, ...] = ()
    replays: int = 0
    # Later than `timestamp` by however long the delivery took.
    queued_at: datetime | None = None
    # In a partition: which of the window's members it is, or else the event's own key, and the
    # digest of the mapper that led it there.
    partition_key: str | None = None
    member: str | None = None
    mapper: str | None = None
    # A rollup's run has consumed it. It stays, so that a correction reruns the whole window.
    kept: bool = False

    @staticmethod
    def of_dag(dag_id: str, partition_key: str | None = None) -> Key[QueuedEvent]:
        partition = f"#{codec.digest(partition_key.encode())}" if partition_key else ""
        return Key(QueuedEvent, f"queue#{dag_id}{partition}", "event#")

    @staticmethod
    def kept_of(dag_id: str, partition_key: str | None) -> Key[QueuedEvent]:
        return replace(QueuedEvent.of_dag(dag_id, partition_key), sort="kept#")

    @property
    def lane(self) -> str:
        """The queue has a lane for each asset, and apart from it one for each backfill of it."""
        return f"event#{self.asset_id}#{self.backfill_id or ''}#"

    @property
    def end_of_lane(self) -> str:
        return f"{self.lane}~"

    @property
    def names(self) -> tuple[int, ...]:
        return (self.asset_id, *self.also)

    @property
    def key(self) -> Key[QueuedEvent]:
        sort = self.lane + sortable(self.event_id)
        if self.kept:
            sort = f"kept#{self.asset_id}#{codec.digest((self.member or '').encode())}"
        return replace(self.of_dag(self.dag_id, self.partition_key), sort=sort)
