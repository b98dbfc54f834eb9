"""DAG runs."""

from datetime import datetime, tzinfo
from typing import Annotated, Any, Literal, Self

from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import BaseModel, Field, model_validator

from tidegate import limits
from tidegate.control.runs.runs import RunRequest, trigger
from tidegate.control.views import runs
from tidegate.control.views.dags import Dags
from tidegate.errors import Invalid
from tidegate.model import actions
from tidegate.model.runs import Run, RunState
from tidegate_functions.api.filters import (
    Moment,
    RunDates,
    Span,
    StartAndEnd,
    among,
    fits,
    in_utc,
    seconds_between,
    zone_of,
)
from tidegate_functions.api.lists import Collection, ListQuery, Orders, paging
from tidegate_functions.api.routing import Name, Router, unless_every

router = Router()

RUNS = "/dags/<dag_id>/dagRuns"
RUN = f"{RUNS}/<dag_run_id>"

AirflowRunType = Literal[
    "scheduled",
    "manual",
    "asset_triggered",
    "backfill",
    "operator_triggered",
    "asset_materialization",
]
_TRIGGERED_BY = {
    "scheduled": "timetable",
    "asset_triggered": "asset",
    "backfill": "backfill",
    "operator_triggered": "operator",
}
_CONSOLES = {
    "aws": "console.aws.amazon.com",
    "aws-cn": "console.amazonaws.cn",
    "aws-us-gov": "console.amazonaws-us-gov.com",
}
_ORDERS: Orders[Run] = {
    "run_after": None,
    # Airflow's default. Its ids number the runs, which have no such number here.
    "id": None,
    "state": lambda run: run.state,
    "dag_id": lambda run: run.dag_id,
    "run_id": lambda run: run.run_id,
    "dag_run_id": lambda run: run.run_id,
    "logical_date": lambda run: run.logical_date,
    "start_date": lambda run: run.start_date,
    "end_date": lambda run: run.end_date,
    "duration": lambda run: seconds_between(run.start_date, run.end_date),
}


class Execution(BaseModel):
    """In Step Functions."""

    name: str
    arn: str
    console_url: str | None

    @classmethod
    def named(cls, name: str) -> Self:
        arn = router.services.executions.arn(name)
        _, partition, _, region, *_ = arn.split(":")
        host = _CONSOLES.get(partition)
        url = host and f"https://{host}/states/home?region={region}#/v2/executions/details/{arn}"
        return cls(name=name, arn=arn, console_url=url)


class Action(BaseModel):
    kind: actions.ActionKind
    by: str | None
    at: datetime
    # How many instances it changed, and the tasks of the first. None for the run as a whole.
    instances: int | None
    task_ids: list[str]

    @classmethod
    def of(cls, action: actions.Action) -> Self:
        return cls(
            kind=action.kind,
            by=action.by,
            at=action.at,
            instances=action.instances,
            task_ids=list(dict.fromkeys(task_id for task_id, _ in action.named)),
        )


class DagRun(BaseModel):
    dag_run_id: str
    dag_id: str
    dag_display_name: str
    state: RunState
    run_type: AirflowRunType
    logical_date: datetime | None
    data_interval_start: datetime | None
    data_interval_end: datetime | None
    partition_key: str | None
    partition_date: datetime | None
    run_after: datetime
    queued_at: datetime
    start_date: datetime | None
    end_date: datetime | None
    duration: float | None
    conf: dict[str, Any]
    note: str | None
    triggered_by: str
    triggering_user_name: str | None
    # Beyond Airflow: why it failed, where its tasks do not say, its backfill and its execution.
    error: str | None
    backfill_id: int | None
    execution: Execution | None
    # Beyond Airflow, which calls a cancelled run failed.
    cancelled: bool
    actions: list[Action]
    # Beyond Airflow: a clear with run_on_latest_version would run other code than the run's own.
    code_has_changed: bool
    last_scheduling_decision: None = None
    dag_versions: list[Any] = []
    bundle_version: None = None

    @classmethod
    def of(cls, run: Run, dags: Dags) -> Self:
        return cls(
            dag_run_id=run.run_id,
            dag_id=run.dag_id,
            dag_display_name=dags.display_name(run.dag_id),
            state=run.state,
            run_type=run.run_type,
            logical_date=run.logical_date,
            data_interval_start=run.data_interval_start,
            data_interval_end=run.data_interval_end,
            partition_key=run.partition_key,
            partition_date=run.partition_date,
            run_after=run.run_after,
            queued_at=run.queued_at,
            start_date=run.start_date,
            end_date=run.end_date,
            duration=seconds_between(run.start_date, run.end_date),
            conf=run.conf,
            note=run.note,
            triggered_by=_TRIGGERED_BY.get(run.run_type, "rest_api"),
            triggering_user_name=run.triggered_by,
            error=run.error,
            backfill_id=run.backfill.id if run.backfill else None,
            execution=Execution.named(run.execution) if run.execution else None,
            cancelled=run.cancelled,
            actions=[Action.of(action) for action in run.actions],
            code_has_changed=run.dag_id in dags.manifest.dags and run.code != dags.manifest.code,
        )


class DagRunCollection(Collection):
    dag_runs: list[DagRun]


class NewDagRun(BaseModel, extra="forbid"):
    logical_date: Moment | None
    dag_run_id: str | None = None
    data_interval_start: Moment | None = None
    data_interval_end: Moment | None = None
    run_after: Moment | None = None
    conf: dict[str, Any] | None = None
    note: str | None = Field(default=None, max_length=limits.NOTE_CHARS)
    partition_key: str | None = None
    # Beyond Airflow. With no logical_date, a timed DAG's run gets its last complete interval.
    last_interval: bool = False

    @model_validator(mode="after")
    def _whole_interval(self) -> Self:
        if (self.data_interval_start is None) != (self.data_interval_end is None):
            raise ValueError("give both data_interval_start and data_interval_end, or neither")
        if self.last_interval and self.data_interval_start:
            raise ValueError("give last_interval or a data interval, not both")
        return self

    def request(self, local: tzinfo, caller: str | None) -> RunRequest:
        start, end = in_utc(self.data_interval_start, local), in_utc(self.data_interval_end, local)
        if start and end and end < start:
            raise Invalid("data_interval_end is before data_interval_start.")
        return RunRequest(
            run_id=self.dag_run_id or None,
            logical_date=in_utc(self.logical_date, local),
            data_interval=(start, end) if start and end else None,
            run_after=in_utc(self.run_after, local),
            conf=self.conf or {},
            note=self.note,
            partition_key=self.partition_key,
            triggered_by=caller,
            last_interval=self.last_interval,
        )


class RunQuery(ListQuery, RunDates, StartAndEnd):
    state: list[RunState] = Field(default=[])
    run_type: list[AirflowRunType] = Field(default=[])
    run_id_pattern: str | None = None
    run_id_prefix_pattern: str | None = None
    dag_id_pattern: str | None = None
    dag_id_prefix_pattern: str | None = None
    triggering_user_name_pattern: str | None = None
    triggering_user_name_prefix_pattern: str | None = None


@router.post(RUNS, summary="Trigger a run")
def trigger_run(dag_id: Name, body: NewDagRun) -> DagRun:
    dags = Dags(router.services)
    request = body.request(zone_of(dags, dag_id), router.caller)
    return DagRun.of(trigger(router.services, dag_id, request), dags)


@router.get(RUNS, summary="List runs")
def list_runs(dag_id: Name, query: Annotated[RunQuery, Query()]) -> DagRunCollection:
    dags, only = Dags(router.services), unless_every(dag_id)
    local = zone_of(dags, only)
    due, dated, started, ended = (
        Span.of(query, name, local)
        for name in ("run_after", "logical_date", "start_date", "end_date")
    )

    def keep(run: Run) -> bool:
        return (
            only in (None, run.dag_id)
            and run.run_after in due
            and run.logical_date in dated
            and run.start_date in started
            and run.end_date in ended
            and among(run.state, query.state)
            and among(run.run_type, query.run_type)
            and fits(run.run_id, query.run_id_pattern, query.run_id_prefix_pattern)
            and fits(run.dag_id, query.dag_id_pattern, query.dag_id_prefix_pattern)
            and fits(
                run.triggered_by,
                query.triggering_user_name_pattern,
                query.triggering_user_name_prefix_pattern,
            )
        )

    scope = runs.RunScope(dag_id=only, earliest=due.earliest, latest=due.latest, states=query.state)
    page = runs.list_runs(router.services, scope, query.select(keep, _ORDERS))
    return DagRunCollection(dag_runs=[DagRun.of(run, dags) for run in page.entries], **paging(page))


@router.get(RUN, summary="Get a run")
def get_run(dag_id: Name, dag_run_id: Name) -> DagRun:
    return DagRun.of(runs.get_run(router.services, dag_id, dag_run_id), Dags(router.services))
