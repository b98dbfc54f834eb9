"""Assets."""

from datetime import datetime
from typing import Annotated, Any, Self

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from tidegate.control.views.assets import Assets, AssetView
from tidegate.control.views.paging import page_of
from tidegate.model.events import AssetEvent
from tidegate.model.manifest import TaskRef, asset_id
from tidegate_functions.api.filters import fits
from tidegate_functions.api.lists import Collection, ListQuery, Orders, paging
from tidegate_functions.api.routing import Number, Router

router = Router()

_ORDERS: Orders[AssetView] = {
    "id": None,
    "name": lambda view: view.spec.ref.name,
    "uri": lambda view: view.spec.ref.uri,
    "created_at": lambda view: view.created_at,
    "updated_at": lambda view: view.updated_at,
}


class DagReference(BaseModel):
    dag_id: str
    created_at: datetime
    updated_at: datetime


class TaskReference(DagReference):
    task_id: str


class Watcher(BaseModel):
    name: str
    trigger_id: int
    created_date: datetime


class LastEvent(BaseModel):
    id: int
    timestamp: datetime


class Asset(BaseModel):
    id: int
    name: str
    uri: str
    group: str
    extra: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    scheduled_dags: list[DagReference]
    producing_tasks: list[TaskReference]
    consuming_tasks: list[TaskReference]
    watchers: list[Watcher]
    last_asset_event: LastEvent | None
    aliases: list[Any] = []

    @classmethod
    def of(cls, view: AssetView, last: AssetEvent | None) -> Self:
        spec, ref = view.spec, view.spec.ref
        # Nothing records when a DAG began to refer to an asset, so the asset's times stand in.
        times = {"created_at": view.created_at, "updated_at": view.updated_at}

        def tasks(refs: tuple[TaskRef, ...]) -> list[TaskReference]:
            return [TaskReference(dag_id=one.dag_id, task_id=one.task_id, **times) for one in refs]

        return cls(
            id=ref.id,
            name=ref.name,
            uri=ref.uri,
            group=ref.group,
            extra=spec.extra,
            created_at=view.created_at,
            updated_at=view.updated_at,
            scheduled_dags=[DagReference(dag_id=dag_id, **times) for dag_id in view.consumers],
            producing_tasks=tasks(spec.producers),
            consuming_tasks=tasks(spec.readers),
            watchers=[
                Watcher(
                    name=watcher.name,
                    trigger_id=asset_id(f"{ref.uri}#{watcher.name}"),
                    created_date=view.created_at,
                )
                for watcher in spec.watchers
            ],
            last_asset_event=LastEvent(id=last.id, timestamp=last.timestamp) if last else None,
        )


class AssetCollection(Collection):
    assets: list[Asset]


class AssetQuery(ListQuery):
    name_pattern: str | None = None
    name_prefix_pattern: str | None = None
    uri_pattern: str | None = None
    uri_prefix_pattern: str | None = None
    dag_ids: list[str] = Field(default=[])
    only_active: bool = True


@router.get("/assets", summary="List assets")
def list_assets(query: Annotated[AssetQuery, Query()]) -> AssetCollection:
    # Airflow takes them separated by commas as well.
    dag_ids = {dag_id for given in query.dag_ids for dag_id in given.split(",")}

    def keep(view: AssetView) -> bool:
        spec = view.spec
        users = {*view.consumers, *(task.dag_id for task in (*spec.producers, *spec.readers))}
        return (
            (view.active or not query.only_active)
            and not (dag_ids and dag_ids.isdisjoint(users))
            and fits(spec.ref.name, query.name_pattern, query.name_prefix_pattern)
            and fits(spec.ref.uri, query.uri_pattern, query.uri_prefix_pattern)
        )

    assets = Assets(router.services)
    page = page_of(assets.all(), query.select(keep, _ORDERS))
    found = list(map(Asset.of, page.entries, assets.last_events(page.entries)))
    return AssetCollection(assets=found, **paging(page))


@router.get("/assets/<asset_id>", summary="Get an asset")
def get_asset(asset_id: Number) -> Asset:
    assets = Assets(router.services)
    view = assets.get(asset_id)
    [last] = assets.last_events([view])
    return Asset.of(view, last)
