"""An event on its way into one of a consumer's queues, for the first time or again."""

from dataclasses import dataclass, replace

from tidegate import limits
from tidegate.control.consumers.routes import mapper_of, routes_of
from tidegate.control.evaluation.dag_pass import DagPass
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.model.backfills import HeldFor
from tidegate.model.events import AssetEvent, Delivery, KnownAsset, QueuedEvent
from tidegate.model.manifest import DagSpec
from tidegate.model.partitions import Route
from tidegate.scheduling.deliveries import REROUTED


def names_of(tx: Transaction, event: AssetEvent) -> tuple[int, ...]:
    """The ids under which a condition can name the event: its asset's, and its aliases'."""
    known = tx.get(KnownAsset.at(event.asset.id))
    return known.names if known else (event.asset.id,)


@dataclass(frozen=True)
class Arrival:
    event: AssetEvent
    consumer: DagSpec
    # Under which the consumer's condition counts the event.
    names: tuple[int, ...]
    route: Route | None = None
    # The keys of all the partitions that the event leads to.
    among: frozenset[str | None] = frozenset([None])

    @property
    def partition_key(self) -> str | None:
        return self.route.key if self.route else None

    @property
    def delivery(self) -> Delivery:
        return Delivery(
            event_id=self.event.id,
            asset_id=self.names[0],
            dag_id=self.consumer.dag_id,
            partition_key=self.partition_key,
            state="pending",
        )

    def routed(self, services: Services, code: str) -> list["Arrival"]:
        """One for each partition. Raises `Invalid` if the event leads nowhere."""
        routes = routes_of(services, self.consumer, code, self.names[0], self.event.partition_key)
        among = frozenset(route.key if route else None for route in routes)
        return [replace(self, route=route, among=among) for route in routes]

    def is_still_valid(self, tx: Transaction) -> bool:
        event = tx.get(self.event.key)
        if event is None or event.status != "valid":
            return False
        # A retraction in this moment would not find the new delivery.
        tx.check(event)
        return True

    def went_elsewhere(self, tx: Transaction) -> bool:
        """Whether it was delivered while the consumer was partitioned in another way."""
        prefix = Delivery.at(self.event.id, self.consumer.dag_id)
        return any(
            delivery.partition_key not in self.among and delivery.reason != REROUTED
            for delivery in tx.services.store.query(prefix)
        )

    def enqueue(self, this: DagPass, delivery: Delivery) -> None:
        tx = this.tx
        if reason := self._overflow(this):
            tx.put(replace(delivery, state="dropped", reason=reason))
            return
        queued = self._queued(tx, delivery)
        if queued.backfill_id and queued.bundled:
            held = HeldFor(backfill_id=queued.backfill_id, dag_id=delivery.dag_id)
            tx.put(tx.get(held.key) or held)
            reason = f"It waits for the end of backfill {held.backfill_id}."
            delivery = replace(delivery, reason=reason)
        tx.put(delivery)
        this.queue.add(queued, self.route)

    def keep(self, this: DagPass, consumed: Delivery) -> None:
        """A run of this partition has taken the event, so it counts towards the window again."""
        if not (self.route and self.route.window) or self._overflow(this):
            return
        tx = this.tx
        kept = replace(self._queued(tx, consumed), kept=True)
        before = tx.get(kept.key)
        if (before is None or before.event_id < kept.event_id) and self.is_still_valid(tx):
            # Or retention could remove it in this moment.
            tx.write(replace(tx.require(self.event.key), kept_at=tx.now))
            this.queue.add(replace(kept, version=before.version if before else 0), self.route)

    def _queued(self, tx: Transaction, delivery: Delivery) -> QueuedEvent:
        """A replay is a live event, as fresh as the wish to replay it."""
        event, replayed = self.event, bool(delivery.earlier)
        origin = None if replayed else event.backfill
        mapper = mapper_of(self.consumer, delivery.asset_id)
        return QueuedEvent(
            dag_id=delivery.dag_id,
            asset_id=delivery.asset_id,
            also=self.names[1:],
            event_id=event.id,
            timestamp=tx.now if replayed else event.timestamp,
            queued_at=tx.now,
            depth=0 if replayed else event.depth,
            backfill_id=origin.id if origin else None,
            bundled=origin is not None and origin.downstream == "once",
            replays=len(delivery.earlier),
            partition_key=self.partition_key,
            member=(self.route.member or event.partition_key) if self.route else None,
            mapper=mapper.digest if mapper else None,
        )

    def _overflow(self, this: DagPass) -> str | None:
        windows = {name: tally.window for name, tally in this.queue.record.tallies.items()}
        windows[self.names[0]] = len(self.route.window) if self.route else 0
        if (members := sum(windows.values())) <= limits.EVENTS_PER_RUN:
            return None
        return (
            f"The partition's windows would have {members:,} members. "
            f"A run takes {limits.EVENTS_PER_RUN:,} events."
        )
