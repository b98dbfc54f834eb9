"""Putting an asset's events right. Only its publishers may."""

from datetime import UTC, datetime
from typing import Annotated, Self

from aws_lambda_powertools.event_handler.openapi.params import Body
from pydantic import BaseModel, Field, StringConstraints

from tidegate import limits
from tidegate.control.assets import watchers
from tidegate.control.assets.watchers import WrittenObject
from tidegate.control.consumers import corrections
from tidegate.control.runs import runs
from tidegate.control.views import events
from tidegate.control.views.assets import Assets
from tidegate.control.views.dags import Dags
from tidegate.control.views.runs import get_run
from tidegate.model.events import AssetEvent
from tidegate.sdk.buckets import short_name
from tidegate_functions.api.assets import ASSET
from tidegate_functions.api.events import EVENT, DeliveryCollection, Event, with_runs
from tidegate_functions.api.filters import Moment, in_utc, zone_of
from tidegate_functions.api.publishers import require_publisher
from tidegate_functions.api.routing import Name, Number, Router
from tidegate_functions.api.runs import RUN, DagRun, NewDagRun

router = Router()


class Retraction(BaseModel, extra="forbid"):
    reason: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NOTE_CHARS)
    ]


class Replay(BaseModel, extra="forbid"):
    dag_id: str | None = Field(default=None, min_length=1, max_length=limits.ID_CHARS)


class Materialization(NewDagRun):
    logical_date: Moment | None = None


class ListedObject(BaseModel, extra="forbid"):
    # The real name, also for a bucket that the stack created.
    bucket: str = Field(min_length=1, max_length=limits.ID_CHARS)
    key: str = Field(min_length=1, max_length=limits.S3_KEY_BYTES)
    etag: str = Field(min_length=1, max_length=limits.ID_CHARS)
    size: int = Field(default=0, ge=0, le=2**53)
    version_id: str | None = Field(default=None, max_length=limits.S3_KEY_BYTES)
    last_modified: Moment | None = None

    def written(self) -> WrittenObject:
        return WrittenObject(
            bucket=self.bucket,
            short_bucket=short_name(self.bucket),
            key=self.key,
            size=self.size,
            # A listing quotes it, and a notification does not.
            etag=self.etag.strip('"'),
            version_id=self.version_id,
            modified_at=in_utc(self.last_modified, UTC),
        )


class Listing(BaseModel, extra="forbid"):
    objects: list[ListedObject] = Field(max_length=limits.OBJECTS_PER_RECONCILE)
    emit: bool = False


class MissingObject(BaseModel):
    bucket: str
    key: str
    etag: str | None
    last_modified: datetime | None
    # The event that it has now, if one was asked for.
    event_id: int | None

    @classmethod
    def of(cls, written: WrittenObject, event: AssetEvent | None) -> Self:
        return cls(
            bucket=written.bucket,
            key=written.key,
            etag=written.etag,
            last_modified=written.modified_at,
            event_id=event.id if event else None,
        )


class Reconciliation(BaseModel):
    missing: list[MissingObject]


@router.post(f"{EVENT}/release", summary="Deliver a quarantined event after all")
def release_event(event_id: Number) -> Event:
    _require_publisher_of(event_id)
    return with_runs(corrections.release(router.services, event_id, router.caller))


@router.post(f"{EVENT}/retract", summary="Keep any further run from taking an event")
def retract_event(event_id: Number, body: Retraction) -> Event:
    _require_publisher_of(event_id)
    return with_runs(corrections.retract(router.services, event_id, body.reason, router.caller))


@router.post(f"{EVENT}/replay", summary="Deliver an event again where it was dropped or failed")
def replay_event(
    event_id: Number, body: Annotated[Replay | None, Body()] = None
) -> DeliveryCollection:
    _require_publisher_of(event_id)
    dag_id = body.dag_id if body else None
    return DeliveryCollection.of(
        corrections.replay_event(router.services, event_id, dag_id, router.caller)
    )


@router.post(f"{RUN}/replay", summary="Deliver a failed run's events again")
def replay_run(dag_id: Name, dag_run_id: Name) -> DeliveryCollection:
    services = router.services
    run = get_run(services, dag_id, dag_run_id)
    for asset in events.guarded_assets_of(services, run):
        require_publisher(asset, router.caller)
    return DeliveryCollection.of(
        corrections.replay_run(services, dag_id, dag_run_id, router.caller)
    )


@router.post(f"{ASSET}/materialize", summary="Run the DAG that produces an asset")
def materialize(asset_id: Number, body: Annotated[Materialization | None, Body()] = None) -> DagRun:
    asset, dags = Assets(router.services).get(asset_id).spec, Dags(router.services)
    require_publisher(asset, router.caller)
    local = zone_of(dags, next((task.dag_id for task in asset.producers), None))
    request = (body or Materialization()).request(local, router.caller)
    return DagRun.of(runs.materialize(router.services, asset_id, request), dags)


@router.post(f"{ASSET}/reconcile", summary="Find the listed S3 objects that have no event")
def reconcile(asset_id: Number, body: Listing) -> Reconciliation:
    if body.emit:
        require_publisher(Assets(router.services).get(asset_id).spec, router.caller)
    listed = [one.written() for one in body.objects]
    found = watchers.reconcile(router.services, asset_id, listed, emit=body.emit, by=router.caller)
    return Reconciliation(missing=[MissingObject.of(*pair) for pair in found])


def _require_publisher_of(event_id: int) -> None:
    event = events.get_event(router.services, event_id)
    if asset := router.services.catalog.deployed().manifest.assets_by_id.get(event.asset.id):
        require_publisher(asset, router.caller)
