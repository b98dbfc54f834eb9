"""The events that wait in each DAG's queue. As in Airflow, a DAG has one entry for each asset."""

from datetime import UTC, datetime
from typing import Annotated

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel

from tidegate.control.consumers.corrections import drop_queued
from tidegate.control.views.assets import Assets
from tidegate.control.views.dags import Dags
from tidegate.control.views.queues import oldest_by_asset
from tidegate.control.views.reading import read_each
from tidegate.errors import NotFound
from tidegate_functions.api.assets import ASSET
from tidegate_functions.api.dags import DAG
from tidegate_functions.api.filters import Moment, in_utc, zone_of
from tidegate_functions.api.routing import Name, Number, Router

router = Router()

_OF_ASSET = f"{ASSET}/queuedEvents"
_OF_DAG = f"{DAG}/assets/queuedEvents"
_OF_BOTH = f"{DAG}{ASSET}/queuedEvents"
_NONE_QUEUED = "No such event is queued."


class QueuedEvent(BaseModel):
    dag_id: str
    dag_display_name: str
    asset_id: int
    # The time of the oldest event that waits.
    created_at: datetime


class QueuedEventCollection(BaseModel):
    queued_events: list[QueuedEvent]
    total_entries: int


class Before(BaseModel):
    before: Moment | None = None

    def moment(self, dag_id: str | None) -> datetime | None:
        local = zone_of(Dags(router.services), dag_id) if dag_id else UTC
        return in_utc(self.before, local)


Cutoff = Annotated[Before, Query()]


@router.get(_OF_ASSET, summary="List the DAGs in whose queues an asset has events")
def list_of_asset(asset_id: Number, query: Cutoff) -> QueuedEventCollection:
    return _list(_consumers(asset_id), asset_id, query.moment(None))


@router.get(_OF_DAG, summary="List the assets that have events in a DAG's queue")
def list_of_dag(dag_id: Name, query: Cutoff) -> QueuedEventCollection:
    return _list([dag_id], None, query.moment(dag_id))


@router.get(_OF_BOTH, summary="Get an asset's entry in a DAG's queue")
def get_of_both(dag_id: Name, asset_id: Number, query: Cutoff) -> QueuedEvent:
    if found := _list([dag_id], asset_id, query.moment(dag_id)).queued_events:
        return found[0]
    raise NotFound(_NONE_QUEUED)


@router.delete(_OF_ASSET, summary="Drop an asset's events from every queue")
def drop_of_asset(asset_id: Number, query: Cutoff) -> Response[None]:
    return _drop(_consumers(asset_id), asset_id, query.moment(None))


@router.delete(_OF_DAG, summary="Drop the events in a DAG's queue")
def drop_of_dag(dag_id: Name, query: Cutoff) -> Response[None]:
    return _drop([dag_id], None, query.moment(dag_id))


@router.delete(_OF_BOTH, summary="Drop an asset's events from a DAG's queue")
def drop_of_both(dag_id: Name, asset_id: Number, query: Cutoff) -> Response[None]:
    return _drop([dag_id], asset_id, query.moment(dag_id))


def _consumers(asset_id: int) -> list[str]:
    return Assets(router.services).get(asset_id).consumers


def _list(
    dag_ids: list[str], asset_id: int | None, before: datetime | None
) -> QueuedEventCollection:
    store, dags = router.services.store, Dags(router.services)
    queues = read_each(lambda dag_id: oldest_by_asset(store, dag_id), dag_ids)
    found = [
        QueuedEvent(
            dag_id=dag_id, dag_display_name=dags.display_name(dag_id), asset_id=id, created_at=since
        )
        for dag_id, queue in zip(dag_ids, queues, strict=True)
        for id, since in queue.items()
        if asset_id in (None, id) and (before is None or since < before)
    ]
    return QueuedEventCollection(queued_events=found, total_entries=len(found))


def _drop(dag_ids: list[str], asset_id: int | None, before: datetime | None) -> Response[None]:
    services, caller = router.services, router.caller
    if not sum(drop_queued(services, dag_id, asset_id, before, caller) for dag_id in dag_ids):
        raise NotFound(_NONE_QUEUED)
    return Response(204)
