"""Asset events, in the order of their time, and what became of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from tidegate.control.services import Ids, Services
from tidegate.control.views.paging import Page, Selection, page_of
from tidegate.control.views.reading import IndexRange, read_each
from tidegate.errors import NotFound
from tidegate.model.events import AssetEvent, Delivery, EventStatus
from tidegate.model.manifest import AssetSpec
from tidegate.model.record import Index, Key, shards, sortable
from tidegate.model.runs import Run, RunEvents

# Ids that are drawn at one moment count upwards, so an id can run a little ahead of its time.
_ID_LEAD = timedelta(seconds=1) // timedelta(microseconds=1)
_LAST_ID = 2**53
HELD: tuple[EventStatus, ...] = ("checking", "quarantined")


@dataclass(frozen=True, kw_only=True)
class EventScope:
    """The events that are read at all: one asset's or everyone's, within a range of time."""

    asset_id: int | None = None
    earliest: datetime | None = None
    latest: datetime | None = None
    statuses: Sequence[EventStatus] = ()


@dataclass(frozen=True)
class EventView:
    event: AssetEvent
    # Those that consumed it.
    runs: list[Run]
    # Its deliveries that are pending or dropped.
    unconsumed: Sequence[Delivery] = ()


def get_event(services: Services, event_id: int) -> AssetEvent:
    if event := services.store.get(AssetEvent.at(event_id)):
        return event
    raise NotFound(f"There is no asset event with the id {event_id}.")


def list_events(
    services: Services, scope: EventScope, selection: Selection[AssetEvent]
) -> Page[EventView]:
    page = events_in(services, scope).page(selection)
    return page.showing(with_runs(services, page.entries))


def events_in(services: Services, scope: EventScope) -> IndexRange[AssetEvent]:
    if scope.statuses and set(scope.statuses).issubset(HELD):
        assets = services.catalog.deployed().manifest.assets
        checked = [asset.ref.id for asset in assets if asset.checks_file]
        ids = checked if scope.asset_id is None else [scope.asset_id]
        index, partitions = Index.BY_STATE, [AssetEvent.quarantine_of(id) for id in ids]
    elif scope.asset_id is None:
        index, partitions = Index.BY_KIND, shards("events")
    else:
        index, partitions = Index.BY_OWNER, [AssetEvent.listing_of(scope.asset_id)]
    low, high = _position(scope.earliest), _position(scope.latest, _ID_LEAD)
    return IndexRange(services.store, AssetEvent, index, partitions, low, high)


def _position(moment: datetime | None, lead: int = 0) -> str | None:
    return sortable(min(max(Ids.first_at(moment) + lead, 0), _LAST_ID)) if moment else None


def seen_by(services: Services, run: Run, selection: Selection[int]) -> Page[EventView]:
    """`selection` chooses among the ids, so that only one page of events is read."""
    consumed = services.store.get(RunEvents.at(run.dag_id, run.run_id))
    page = page_of(consumed.all_ids if consumed else (), selection)
    keys = [AssetEvent.at(event_id) for event_id in page.entries]
    found = services.store.get_many(keys)
    return page.showing(with_runs(services, [found[key] for key in keys if key in found]))


def guarded_assets_of(services: Services, run: Run) -> list[AssetSpec]:
    """The assets with `publishers` of which the run consumed an event."""
    assets = services.catalog.deployed().manifest.assets
    guarded = [asset for asset in assets if asset.publishers is not None]
    consumed = services.store.get(RunEvents.at(run.dag_id, run.run_id))
    if not (guarded and consumed):
        return []
    events = services.store.get_many(map(AssetEvent.at, consumed.event_ids))
    ids = {event.asset.id for event in events.values()}
    return [asset for asset in guarded if asset.ref.id in ids]


def with_runs(services: Services, events: Sequence[AssetEvent]) -> list[EventView]:
    def deliveries_of(event: AssetEvent) -> list[Delivery]:
        return list(services.store.query(Delivery.of_event(event.id)))

    deliveries = read_each(deliveries_of, events)
    runs = services.store.get_many({key for some in deliveries for key in _runs_of(some)})
    return [
        EventView(
            event,
            [runs[key] for key in _runs_of(some) if key in runs],
            [delivery for delivery in some if delivery.state != "consumed"],
        )
        for event, some in zip(events, deliveries, strict=True)
    ]


def _runs_of(deliveries: Sequence[Delivery]) -> list[Key[Run]]:
    return [
        Run.at(delivery.dag_id, run_id)
        for delivery in deliveries
        for run_id in (*(past.run_id for past in delivery.earlier), delivery.run_id)
        if run_id
    ]
