"""What became of an event for each consumer, also where no delivery has been written."""

from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.model.dags import CurrentRelease
from tidegate.model.events import AssetEvent, Delivery, DeliveryState, KnownAsset, LatestEvent
from tidegate.scheduling.deliveries import consumed_as, consumers_of


def account_of(services: Services, event: AssetEvent) -> list[Delivery]:
    reads, asset_id = Transaction(services), event.asset.id
    # Before the deliveries: they are all there by the time that the event is the latest.
    reads.fetch([CurrentRelease.at(), KnownAsset.at(asset_id), LatestEvent.at(asset_id)])
    written = list(services.store.query(Delivery.of_event(event.id)))
    has_one = {delivery.dag_id for delivery in written}
    state, reason = _unwritten(event)
    owed = [
        Delivery(event_id=event.id, asset_id=asset_id, dag_id=dag_id, state=state, reason=reason)
        for dag_id in _owed_to(reads, event)
        if dag_id not in has_one
    ]
    return sorted([*written, *owed], key=lambda one: (one.dag_id, one.partition_key or ""))


def _owed_to(reads: Transaction, event: AssetEvent) -> list[str]:
    """A DAG that was scheduled on the asset only after the event was delivered is owed nothing."""
    release, known = reads.get(CurrentRelease.at()), reads.get(KnownAsset.at(event.asset.id))
    latest = reads.get(LatestEvent.at(event.asset.id))
    changes = (release and release.registered_at, known and known.updated_at)
    overtaken = event.status == "valid" and latest is not None and latest.event_id >= event.id
    if overtaken and any(moment and moment > event.timestamp for moment in changes):
        return []
    names = known.names if known else (event.asset.id,)
    consumers = consumers_of(reads.services.catalog.resolve(release).manifest, names)
    return [dag.dag_id for dag in consumers if consumed_as(dag, names)]


def _unwritten(event: AssetEvent) -> tuple[DeliveryState, str]:
    match event.status:
        case "checking":
            return "pending", "The event is being checked."
        case "quarantined":
            return "pending", f"The event is quarantined: {event.reason}"
        case "retracted":
            return "dropped", f"The event was retracted: {event.reason}"
        case "valid":
            return "pending", "The event is on its way."
