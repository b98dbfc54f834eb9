"""Backfills."""

from datetime import datetime
from typing import Annotated, Any, Self

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field

from tidegate import limits
from tidegate.control.runs import backfills
from tidegate.control.transaction import Transaction
from tidegate.control.views.backfills import list_backfills
from tidegate.control.views.dags import Dags
from tidegate.model import backfills as stored
from tidegate.model.backfills import BackfillRequest, Downstream, Reprocess
from tidegate_functions.api.dag_bodies import PlannedRun
from tidegate_functions.api.filters import Moment, in_utc, zone_of
from tidegate_functions.api.lists import Collection, ListQuery, Orders, paging
from tidegate_functions.api.routing import EVERY, Number, Router, unless_every

router = Router()

BACKFILLS = "/backfills"
BACKFILL = f"{BACKFILLS}/<backfill_id>"

_ORDERS: Orders[stored.Backfill] = {"id": None, "created_at": None}


class NewBackfill(BaseModel, extra="forbid"):
    dag_id: str = Field(min_length=1, max_length=limits.ID_CHARS)
    from_date: Moment
    to_date: Moment
    run_backwards: bool = False
    dag_run_conf: dict[str, Any] | None = None
    reprocess_behavior: Reprocess = "none"
    max_active_runs: int = BackfillRequest.max_active_runs
    run_on_latest_version: bool | None = None
    # Beyond Airflow.
    downstream: Downstream = "each"

    def request(self, dags: Dags, caller: str | None) -> BackfillRequest:
        local = zone_of(dags, self.dag_id)
        return BackfillRequest(
            dag_id=self.dag_id,
            from_date=in_utc(self.from_date, local),
            to_date=in_utc(self.to_date, local),
            run_backwards=self.run_backwards,
            dag_run_conf=self.dag_run_conf or {},
            reprocess_behavior=self.reprocess_behavior,
            max_active_runs=self.max_active_runs,
            run_on_latest_version=self.run_on_latest_version is not False,
            downstream=self.downstream,
            triggered_by=caller,
        )


class Backfill(BaseModel):
    id: int
    dag_id: str
    dag_display_name: str
    from_date: datetime
    to_date: datetime
    dag_run_conf: dict[str, Any]
    is_paused: bool
    reprocess_behavior: Reprocess
    max_active_runs: int
    created_at: datetime
    updated_at: datetime
    completed_at: datetime | None
    # Beyond Airflow.
    run_backwards: bool
    downstream: Downstream
    slots: int
    started: int
    passed_over: int
    succeeded: int
    failed: int
    cancelled: bool
    # Why it was cancelled, if no person did that.
    reason: str | None
    created_by: str | None
    # Who last paused, resumed or cancelled it.
    changed_by: str | None
    # While its DAG is paused, it starts no run.
    dag_is_paused: bool
    timezone: str

    @classmethod
    def of(cls, backfill: stored.Backfill, dags: Dags) -> Self:
        request, dag = backfill.request, dags.get(backfill.request.dag_id)
        return cls(
            id=backfill.id,
            dag_id=request.dag_id,
            dag_display_name=dags.display_name(request.dag_id),
            from_date=request.from_date,
            to_date=request.to_date,
            dag_run_conf=request.dag_run_conf,
            is_paused=backfill.is_paused,
            reprocess_behavior=request.reprocess_behavior,
            max_active_runs=request.max_active_runs,
            created_at=backfill.created_at,
            updated_at=backfill.updated_at,
            completed_at=backfill.completed_at,
            run_backwards=request.run_backwards,
            downstream=request.downstream,
            slots=backfill.slots,
            started=backfill.started,
            passed_over=backfill.passed_over,
            succeeded=backfill.succeeded,
            failed=backfill.failed,
            cancelled=backfill.cancelled,
            reason=backfill.reason,
            created_by=request.triggered_by,
            changed_by=backfill.changed_by,
            dag_is_paused=dag.state.paused,
            timezone=dag.spec.timezone,
        )


class BackfillCollection(Collection):
    backfills: list[Backfill]


class DownstreamRuns(BaseModel, from_attributes=True):
    dag_id: str
    runs: int
    note: str | None


class DryRun(BaseModel):
    backfills: list[PlannedRun]
    # All the runs that it would make, also those that are not listed.
    total_entries: int
    # Beyond Airflow.
    slots: int
    truncated: bool
    downstream: list[DownstreamRuns]


class BackfillQuery(ListQuery):
    dag_id: str = Field(default=EVERY, max_length=limits.ID_CHARS)


@router.post(BACKFILLS, summary="Start a backfill")
def create_backfill(body: NewBackfill) -> Backfill:
    dags = Dags(router.services)
    return Backfill.of(backfills.create(router.services, body.request(dags, router.caller)), dags)


@router.post(f"{BACKFILLS}/dry_run", summary="List the runs that a backfill would make")
def preview_backfill(body: NewBackfill) -> DryRun:
    preview = backfills.preview(router.services, body.request(Dags(router.services), router.caller))
    return DryRun(
        backfills=[PlannedRun.of(tick) for tick in preview.ticks],
        total_entries=preview.runs,
        slots=preview.slots,
        truncated=len(preview.ticks) < preview.runs,
        downstream=[DownstreamRuns.model_validate(one) for one in preview.downstream],
    )


@router.get(BACKFILLS, summary="List backfills")
def get_backfills(query: Annotated[BackfillQuery, Query()]) -> BackfillCollection:
    dags, only = Dags(router.services), unless_every(query.dag_id)
    dag_id = dags.spec(only).dag_id if only else None
    page = list_backfills(router.services, dag_id, query.select(bool, _ORDERS))
    found = [Backfill.of(backfill, dags) for backfill in page.entries]
    return BackfillCollection(backfills=found, **paging(page))


@router.get(BACKFILL, summary="Get a backfill and its progress")
def get_backfill(backfill_id: Number) -> Backfill:
    return _shown(backfills.get(Transaction(router.services), backfill_id))


@router.put(f"{BACKFILL}/pause", summary="Pause a backfill")
def pause_backfill(backfill_id: Number) -> Backfill:
    return _shown(backfills.set_paused(router.services, backfill_id, paused=True, by=router.caller))


@router.put(f"{BACKFILL}/unpause", summary="Let a paused backfill go on")
def unpause_backfill(backfill_id: Number) -> Backfill:
    return _shown(
        backfills.set_paused(router.services, backfill_id, paused=False, by=router.caller)
    )


@router.put(f"{BACKFILL}/cancel", summary="Cancel a backfill")
def cancel_backfill(backfill_id: Number) -> Backfill:
    return _shown(backfills.cancel(router.services, backfill_id, router.caller))


def _shown(backfill: stored.Backfill) -> Backfill:
    return Backfill.of(backfill, Dags(router.services))
