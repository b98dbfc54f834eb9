"""Assets."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from tidegate.control.views.assets import Assets, AssetView, Recency
from tidegate.control.views.paging import page_of, page_through
from tidegate.errors import NotFound
from tidegate.model.events import AssetEvent
from tidegate.model.manifest import AliasSpec, AssetSpec, TaskRef, alias_id, asset_id
from tidegate_functions.api.filters import fits
from tidegate_functions.api.lists import Collection, ListQuery, Orders, paging
from tidegate_functions.api.routing import Number, Router

router = Router()

ASSET = "/assets/<asset_id>"

_ORDERS: Orders[AssetView] = {
    "id": None,
    "name": lambda view: view.spec.ref.name,
    "uri": lambda view: view.spec.ref.uri,
    "created_at": lambda view: view.created_at,
    "updated_at": lambda view: view.updated_at,
}
_ALIAS_ORDERS: Orders[AliasSpec] = {
    "id": lambda alias: alias_id(alias.name),
    "name": lambda alias: alias.name,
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
    # Beyond Airflow: what it watches. Only the fields of its kind are set.
    kind: Literal["s3", "eventbridge", "sqs", "polled"]
    bucket: str | None = None
    key: str | None = None
    bus: str | None = None
    pattern: str | None = None
    queue: str | None = None
    interval_seconds: float | None = None

    @classmethod
    def all_of(cls, spec: AssetSpec, created: datetime) -> list["Watcher"]:
        def named(name: str, **what: Any) -> "Watcher":
            trigger_id = asset_id(f"{spec.ref.uri}#{name}")
            return cls(name=name, trigger_id=trigger_id, created_date=created, **what)

        return [
            *(named(w.name, kind="s3", bucket=w.bucket, key=w.key) for w in spec.watchers),
            *(
                named(w.name, kind="eventbridge", bus=w.pattern.bus, pattern=w.pattern.pattern)
                for w in spec.event_watchers
            ),
            *(named(w.name, kind="sqs", queue=w.queue) for w in spec.queue_watchers),
            *(
                named(w.name, kind="polled", interval_seconds=w.interval.total_seconds())
                for w in spec.polled_watchers
            ),
        ]


class Alias(BaseModel):
    id: int
    name: str
    group: str

    @classmethod
    def of(cls, alias: AliasSpec) -> Self:
        return cls(id=alias_id(alias.name), name=alias.name, group=alias.group)


class Freshness(BaseModel):
    seconds: float
    due_at: datetime
    late: bool

    @classmethod
    def of(cls, spec: AssetSpec, recency: Recency) -> Self | None:
        if not (spec.freshness and recency.due_at):
            return None
        return cls(seconds=spec.freshness.total_seconds(), due_at=recency.due_at, late=recency.late)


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
    aliases: list[Alias]
    # Beyond Airflow.
    freshness: Freshness | None
    publishers: list[str] | None
    has_checks: bool

    @classmethod
    def of(cls, view: AssetView, last: AssetEvent | None, recency: Recency) -> Self:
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
            watchers=Watcher.all_of(spec, view.created_at),
            aliases=[Alias.of(alias) for alias in view.aliases],
            freshness=Freshness.of(spec, recency),
            publishers=None if spec.publishers is None else list(spec.publishers),
            has_checks=spec.checks_file is not None,
            last_asset_event=LastEvent(id=last.id, timestamp=last.timestamp) if last else None,
        )


class AssetCollection(Collection):
    assets: list[Asset]


class AliasCollection(Collection):
    asset_aliases: list[Alias]


class AliasQuery(ListQuery):
    name_pattern: str | None = None
    name_prefix_pattern: str | None = None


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
    page = page_through(assets.rows, query.select(keep, _ORDERS))
    return AssetCollection(assets=_in_full(assets, page.entries), **paging(page))


@router.get("/assets/aliases", summary="List asset aliases")
def list_aliases(query: Annotated[AliasQuery, Query()]) -> AliasCollection:
    def keep(alias: AliasSpec) -> bool:
        return fits(alias.name, query.name_pattern, query.name_prefix_pattern)

    page = page_of(Assets(router.services).aliases(), query.select(keep, _ALIAS_ORDERS))
    return AliasCollection(asset_aliases=list(map(Alias.of, page.entries)), **paging(page))


@router.get("/assets/aliases/<asset_alias_id>", summary="Get an asset alias")
def get_alias(asset_alias_id: Number) -> Alias:
    for alias in map(Alias.of, Assets(router.services).aliases()):
        if alias.id == asset_alias_id:
            return alias
    raise NotFound(f"There is no asset alias with the id {asset_alias_id}.")


@router.get(ASSET, summary="Get an asset")
def get_asset(asset_id: Number) -> Asset:
    assets = Assets(router.services)
    return _in_full(assets, [assets.get(asset_id)])[0]


def _in_full(assets: Assets, views: list[AssetView]) -> list[Asset]:
    recency = assets.recency([view.spec for view in views])
    return list(map(Asset.of, views, assets.last_events(views), recency))
