"""Asset events, in the order of their time, and what became of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from tidegate.control.services import Ids, Services
from tidegate.control.views.paging import Page, Selection, page_of, page_through
from tidegate.control.views.reading import IndexRange, read_each
from tidegate.errors import NotFound
from tidegate.model.events import AssetEvent, Delivery
from tidegate.model.record import Index, shards, sortable
from tidegate.model.runs import Run, RunEvents

# Ids that are drawn at one moment count upwards, so an id can run a little ahead of its time.
_ID_LEAD = timedelta(seconds=1) // timedelta(microseconds=1)
_LAST_ID = 2**53


@dataclass(frozen=True, kw_only=True)
class EventScope:
    """The events that are read at all: one asset's or everyone's, within a range of time."""

    asset_id: int | None = None
    earliest: datetime | None = None
    latest: datetime | None = None


@dataclass(frozen=True)
class EventView:
    event: AssetEvent
    # Those that consumed it.
    runs: list[Run]


def get_event(services: Services, event_id: int) -> AssetEvent:
    if event := services.store.get(AssetEvent.at(event_id)):
        return event
    raise NotFound(f"There is no asset event with the id {event_id}.")


def list_events(
    services: Services, scope: EventScope, selection: Selection[AssetEvent]
) -> Page[EventView]:
    events = IndexRange(
        services.store,
        AssetEvent,
        Index.BY_KIND if scope.asset_id is None else Index.BY_OWNER,
        shards("events") if scope.asset_id is None else [AssetEvent.listing_of(scope.asset_id)],
        low=_position(scope.earliest),
        high=_position(scope.latest, _ID_LEAD),
    )
    page = page_through(events.rows, selection)
    return page.showing(with_runs(services, page.entries))


def _position(moment: datetime | None, lead: int = 0) -> str | None:
    return sortable(min(max(Ids.first_at(moment) + lead, 0), _LAST_ID)) if moment else None


def consumed_by(services: Services, run: Run, selection: Selection[int]) -> Page[EventView]:
    """`selection` chooses among the ids, so that only one page of events is read."""
    consumed = services.store.get(RunEvents.at(run.dag_id, run.run_id))
    page = page_of(consumed.event_ids if consumed else (), selection)
    keys = [AssetEvent.at(event_id) for event_id in page.entries]
    found = services.store.get_many(keys)
    return page.showing(with_runs(services, [found[key] for key in keys if key in found]))


def deliveries(services: Services, event: AssetEvent) -> list[Delivery]:
    return list(services.store.query(Delivery.of_event(event.id)))


def with_runs(services: Services, events: Sequence[AssetEvent]) -> list[EventView]:
    keys = [
        [Run.at(delivery.dag_id, delivery.run_id) for delivery in found if delivery.run_id]
        for found in read_each(lambda event: deliveries(services, event), events)
    ]
    runs = services.store.get_many({key for of_event in keys for key in of_event})
    return [
        EventView(event, [runs[key] for key in of_event if key in runs])
        for event, of_event in zip(events, keys, strict=True)
    ]
