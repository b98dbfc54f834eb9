"""Asset events and their deliveries."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field, model_validator

from tidegate import limits
from tidegate.control.assets.events import (
    NewEvent,
    check_extra,
    check_partition_key,
    chosen_dedup_key,
    emit,
)
from tidegate.control.views import events
from tidegate.control.views.assets import Assets, AssetView
from tidegate.control.views.deliveries import account_of
from tidegate.control.views.events import EventScope, EventView
from tidegate.control.views.paging import Page, Selection
from tidegate.control.views.runs import get_run
from tidegate.model import events as stored
from tidegate.model.events import AssetEvent, DeliveryState, EventStatus
from tidegate.model.orders import UNMAPPED
from tidegate.model.runs import Run
from tidegate.sdk.assets.uris import normalize_uri
from tidegate_functions.api.filters import Moment, Span, among, fits
from tidegate_functions.api.lists import Collection, ListQuery, Orders, bookmark, paging
from tidegate_functions.api.publishers import require_publisher
from tidegate_functions.api.routing import Name, Number, Router
from tidegate_functions.api.runs import RUN

router = Router()

EVENTS = "/assets/events"
EVENT = f"{EVENTS}/<event_id>"

_ORDERS: Orders[AssetEvent] = {
    "timestamp": None,
    "id": None,
    "source_dag_id": lambda event: event.source and event.source.dag_id,
    "source_run_id": lambda event: event.source and event.source.run_id,
    "source_task_id": lambda event: event.source and event.source.task_id,
    "source_map_index": lambda event: _map_index(event),
}


class CreatedRun(BaseModel):
    dag_id: str
    run_id: str
    state: str
    logical_date: datetime | None
    data_interval_start: datetime | None
    data_interval_end: datetime | None
    start_date: datetime
    end_date: datetime | None
    partition_key: str | None
    triggering: bool = True

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(
            dag_id=run.dag_id,
            run_id=run.run_id,
            state=run.state,
            logical_date=run.logical_date,
            data_interval_start=run.data_interval_start,
            data_interval_end=run.data_interval_end,
            start_date=run.start_date or run.queued_at,
            end_date=run.end_date,
            partition_key=run.partition_key,
        )


class Unconsumed(BaseModel, from_attributes=True):
    dag_id: str
    state: DeliveryState


class Event(BaseModel):
    id: int
    asset_id: int
    name: str
    uri: str
    group: str
    timestamp: datetime
    extra: dict[str, Any]
    source_dag_id: str | None
    source_run_id: str | None
    source_task_id: str | None
    source_map_index: int
    created_dagruns: list[CreatedRun]
    partition_key: str | None
    # Beyond Airflow.
    object_version: str | None
    source_aliases: list[str]
    created_by: str | None
    status: EventStatus
    # Why it was quarantined or retracted, and who last released or retracted it.
    reason: str | None
    decided_by: str | None
    unconsumed: list[Unconsumed]

    @classmethod
    def of(cls, view: EventView) -> Self:
        event, source = view.event, view.event.source
        return cls(
            id=event.id,
            asset_id=event.asset.id,
            name=event.asset.name,
            uri=event.asset.uri,
            group=event.asset.group,
            timestamp=event.timestamp,
            extra=event.extra,
            source_dag_id=source.dag_id if source else None,
            source_run_id=source.run_id if source else None,
            source_task_id=source.task_id if source else None,
            source_map_index=_map_index(event),
            created_dagruns=[CreatedRun.of(run) for run in view.runs],
            partition_key=event.partition_key,
            object_version=event.object_version,
            source_aliases=list(event.source_aliases),
            created_by=event.created_by,
            status=event.status,
            reason=event.reason,
            decided_by=event.decided_by,
            unconsumed=[Unconsumed.model_validate(one) for one in view.unconsumed],
        )


class EventCollection(Collection):
    asset_events: list[Event]

    @classmethod
    def of(cls, page: Page[EventView]) -> Self:
        return cls(asset_events=[Event.of(view) for view in page.entries], **paging(page))


class EarlierDelivery(BaseModel, from_attributes=True):
    state: DeliveryState
    run_id: str | None
    reason: str | None
    replayed_by: str | None


class Delivery(BaseModel, from_attributes=True):
    event_id: int
    dag_id: str
    partition_key: str | None
    state: DeliveryState
    run_id: str | None
    reason: str | None
    # Those that a replay has replaced, oldest first.
    earlier: list[EarlierDelivery]


class DeliveryCollection(BaseModel):
    deliveries: list[Delivery]

    @classmethod
    def of(cls, deliveries: Iterable[stored.Delivery]) -> Self:
        return cls(deliveries=[Delivery.model_validate(one) for one in deliveries])


class PostedEvent(BaseModel, extra="forbid"):
    asset_id: int | None = Field(default=None, ge=0, le=2**53)
    asset_uri: str | None = Field(default=None, max_length=limits.ASSET_NAME_CHARS)
    asset_name: str | None = Field(default=None, max_length=limits.ASSET_NAME_CHARS)
    extra: dict[str, Any] | None = None
    dedup_key: str | None = Field(default=None, min_length=1)
    partition_key: str | None = None
    access_control: None = None

    @model_validator(mode="after")
    def _one_asset(self) -> Self:
        if [self.asset_id, self.asset_uri, self.asset_name].count(None) != 2:
            raise ValueError("give exactly one of asset_id, asset_uri and asset_name")
        return self

    def asset(self, assets: Assets) -> AssetView:
        if self.asset_id is not None:
            return assets.get(self.asset_id)
        if self.asset_uri is not None:
            return assets.with_uri(normalize_uri(self.asset_uri.strip()))
        return assets.named(self.asset_name or "")


class EventQuery(ListQuery):
    asset_id: int | None = Field(default=None, ge=0, le=2**53)
    name_pattern: str | None = None
    name_prefix_pattern: str | None = None
    source_dag_id: str | None = None
    source_run_id: str | None = None
    source_task_id: str | None = None
    source_map_index: int | None = None
    partition_key: str | None = None
    status: list[EventStatus] = Field(default=[])
    timestamp_gte: Moment | None = None
    timestamp_gt: Moment | None = None
    timestamp_lte: Moment | None = None
    timestamp_lt: Moment | None = None


class UpstreamQuery(BaseModel):
    # Airflow gives them all at once, so a page is as long as it can be.
    limit: int = Field(default=limits.LIST_MATCHES, ge=0)
    offset: int = Field(default=0, ge=0)
    cursor: str | None = None


@router.post(EVENTS, summary="Record an asset event")
def post_event(body: PostedEvent) -> Event:
    asset = body.asset(Assets(router.services)).spec
    require_publisher(asset, router.caller)
    check_extra(body.extra or {})
    check_partition_key(body.partition_key)
    new = NewEvent(
        asset=asset.ref,
        partition_key=body.partition_key,
        created_by=router.caller,
        extra={**(body.extra or {}), "from_rest_api": True},
        dedup_key=chosen_dedup_key("api", body.dedup_key, body.partition_key),
    )
    return with_runs(emit(router.services, new))


@router.get(EVENTS, summary="List asset events")
def list_events(query: Annotated[EventQuery, Query()]) -> EventCollection:
    span = Span.of(query, "timestamp", UTC)

    def keep(event: AssetEvent) -> bool:
        source = event.source
        return (
            event.timestamp in span
            and fits(event.asset.name, query.name_pattern, query.name_prefix_pattern)
            and among(event.status, query.status)
            and query.partition_key in (None, event.partition_key)
            and query.source_dag_id in (None, source and source.dag_id)
            and query.source_run_id in (None, source and source.run_id)
            and query.source_task_id in (None, source and source.task_id)
            and query.source_map_index in (None, _map_index(event))
        )

    scope = EventScope(
        asset_id=query.asset_id, earliest=span.earliest, latest=span.latest, statuses=query.status
    )
    page = events.list_events(router.services, scope, query.select(keep, _ORDERS))
    return EventCollection.of(page)


@router.get(EVENT, summary="Get an asset event")
def get_event(event_id: Number) -> Event:
    return with_runs(events.get_event(router.services, event_id))


@router.get(f"{EVENT}/deliveries", summary="What became of an event, for each consumer")
def list_deliveries(event_id: Number) -> DeliveryCollection:
    event = events.get_event(router.services, event_id)
    return DeliveryCollection.of(account_of(router.services, event))


@router.get(f"{RUN}/upstreamAssetEvents", summary="List the events that a run consumed or saw")
def list_upstream_events(
    dag_id: Name, dag_run_id: Name, query: Annotated[UpstreamQuery, Query()]
) -> EventCollection:
    selection = Selection[int](
        keep=lambda event_id: True,
        start=bookmark(query.cursor, query.offset),
        limit=min(query.limit, limits.LIST_MATCHES),
    )
    run = get_run(router.services, dag_id, dag_run_id)
    return EventCollection.of(events.seen_by(router.services, run, selection))


def with_runs(event: AssetEvent) -> Event:
    [view] = events.with_runs(router.services, [event])
    return Event.of(view)


def _map_index(event: AssetEvent) -> int:
    return event.source.map_index if event.source else UNMAPPED
