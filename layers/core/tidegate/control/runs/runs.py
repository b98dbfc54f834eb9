"""The life of a run: asked for, started, ended."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any, Literal

from tidegate import limits
from tidegate.control import timetables
from tidegate.control.assets.events import check_partition_key, check_size
from tidegate.control.dags import Dag, read_dag
from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import AlreadyExists, Invalid, NotFound, Refused
from tidegate.model.dags import ActiveRun, DagState
from tidegate.model.jobs import (
    CheckDeadlines,
    CloseRun,
    Evaluate,
    ReportFailure,
    TimeOutRun,
    WorkerCall,
)
from tidegate.model.orders import CallbackOrder
from tidegate.model.runs import DateClaim, Progress, Run, RunType, WaitingRun
from tidegate.model.strands import Instance
from tidegate.model.ticks import LastComplete, Manual, Tick
from tidegate.scheduling.params import check_conf
from tidegate.scheduling.run_ids import check_custom_run_id, dated_run_id, partition_run_id


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    run_id: str | None = None
    logical_date: datetime | None = None
    data_interval: tuple[datetime, datetime] | None = None
    run_after: datetime | None = None
    conf: dict[str, Any] = field(default_factory=dict)
    note: str | None = None
    partition_key: str | None = None
    triggered_by: str | None = None
    # With no `logical_date`: give the run the last complete interval of a timed DAG.
    last_interval: bool = False


def trigger(services: Services, dag_id: str, request: RunRequest) -> Run:
    """Queue a manual run. It starts when its time has come and its DAG has room."""
    return transact(
        services, lambda tx: add_queued(tx, requested_run(tx, dag_id, request, "manual"))
    )


def materialize(services: Services, asset_id: int, request: RunRequest) -> Run:
    """Queue a run of the one DAG that produces the asset."""
    spec = services.catalog.deployed().manifest.assets_by_id.get(asset_id)
    producers = sorted({task.dag_id for task in spec.producers}) if spec else []
    if not producers:
        raise NotFound(f"No DAG produces the asset {spec.ref.name if spec else asset_id}.")
    if len(producers) > 1:
        raise AlreadyExists(
            f"Several DAGs produce that asset. Trigger one: {', '.join(producers)}."
        )

    def decide(tx: Transaction) -> Run:
        return add_queued(tx, requested_run(tx, producers[0], request, "asset_materialization"))

    return transact(services, decide)


def requested_run(tx: Transaction, dag_id: str, request: RunRequest, run_type: RunType) -> Run:
    if request.run_id is not None:
        check_custom_run_id(request.run_id, run_type)
    dag = read_dag(tx, dag_id)
    if dag.state.retired:
        raise Refused(f"DAG {dag_id!r} is retired: no deployed file defines it.")
    check_partition_key(request.partition_key)
    check_dates(request.logical_date, request.run_after, *(request.data_interval or ()))
    check_run_conf(tx, dag, "conf", request.conf)
    run_after = request.run_after or tx.now
    run = replace(
        new_run(
            dag, run_type, request.run_id or dated_run_id(run_type, run_after), run_after, tx.now
        ),
        conf=request.conf,
        note=request.note,
        partition_key=request.partition_key,
        triggered_by=request.triggered_by,
    )
    if request.logical_date:
        return _dated_as_requested(tx.services, dag, run, request.logical_date, request)
    return _dated_last(tx, dag, run) if request.last_interval and dag.spec.time else run


def check_dates(*dates: datetime | None) -> None:
    for date in dates:
        if date and not limits.FIRST_YEAR <= date.year <= limits.LAST_YEAR:
            raise Invalid(
                f"{date.date()} cannot be the date of a run: "
                f"its year must be from {limits.FIRST_YEAR} to {limits.LAST_YEAR}."
            )


def check_run_conf(tx: Transaction, dag: Dag, name: str, conf: dict[str, Any]) -> None:
    check_size(name, conf, limits.CONF_BYTES)
    if params := tx.services.catalog.graph(dag.spec.graph).params:
        check_conf(params, conf)


def add_queued(tx: Transaction, run: Run) -> Run:
    if rival := rival_of(tx, run):
        same = "id" if rival == run.run_id else "logical date"
        raise AlreadyExists(f"DAG {run.dag_id!r} already has a run with this {same}: {rival}.")
    add_run(tx, run)
    queue_run(tx, run)
    return run


def _dated_as_requested(
    services: Services, dag: Dag, run: Run, logical_date: datetime, request: RunRequest
) -> Run:
    start, end = request.data_interval or (logical_date, logical_date)
    if dag.spec.time and not request.data_interval:
        [tick] = timetables.ask(services, dag, Manual(logical_date=logical_date)).ticks
        start, end = tick.interval_start, tick.interval_end
    return replace(run, logical_date=logical_date, data_interval_start=start, data_interval_end=end)


def _dated_last(tx: Transaction, dag: Dag, run: Run) -> Run:
    """If the interval's own date has a run already, this one is dated when it was asked for."""
    for tick in timetables.ask(tx.services, dag, LastComplete(now=run.run_after)).ticks:
        if tick.partition_key is not None:
            return replace(run, partition_key=run.partition_key or tick.partition_key)
        taken = tx.get(DateClaim.at(run.dag_id, tick.logical_date))
        run = replace(
            run,
            logical_date=run.run_after if taken else tick.logical_date,
            data_interval_start=tick.interval_start,
            data_interval_end=tick.interval_end,
        )
    return run


def require_run(tx: Transaction, dag_id: str, run_id: str) -> Run:
    if (run := tx.get(Run.at(dag_id, run_id))) and not run.expired:
        return run
    raise NotFound(f"DAG {dag_id!r} has no run {run_id!r}.")


def new_run(dag: Dag, run_type: RunType, run_id: str, run_after: datetime, now: datetime) -> Run:
    return Run(
        dag_id=dag.spec.dag_id,
        run_id=run_id,
        run_type=run_type,
        run_after=run_after,
        queued_at=now,
        graph=dag.spec.graph,
        code=dag.spec.code or dag.manifest.code,
    )


def run_for_tick(dag: Dag, run_type: RunType, tick: Tick, now: datetime) -> Run:
    if tick.partition_key is not None:
        run_id = partition_run_id(run_type, tick.run_after, tick.partition_key)
        run = new_run(dag, run_type, run_id, tick.run_after, now)
        return replace(run, partition_key=tick.partition_key, partition_date=tick.logical_date)
    return replace(
        new_run(dag, run_type, dated_run_id(run_type, tick.run_after), tick.run_after, now),
        logical_date=tick.logical_date,
        data_interval_start=tick.interval_start,
        data_interval_end=tick.interval_end,
    )


def rival_of(tx: Transaction, run: Run) -> str | None:
    """The id of the run that already has this one's id or logical date."""
    dates = [DateClaim.at(run.dag_id, run.claimed_date)] if run.claimed_date else []
    tx.fetch([run.key, *dates])
    if tx.get(run.key):
        return run.run_id
    return next((claim.run_id for key in dates if (claim := tx.get(key))), None)


def add_run(tx: Transaction, run: Run) -> None:
    tx.put(run)
    tx.put(Progress(dag_id=run.dag_id, run_id=run.run_id))
    if run.claimed_date:
        tx.put(DateClaim(dag_id=run.dag_id, logical_date=run.claimed_date, run_id=run.run_id))
    if tx.services.catalog.graph(run.graph).deadlines:
        tx.later(CheckDeadlines(dag_id=run.dag_id, run_id=run.run_id))


def place_in_line(run: Run) -> WaitingRun:
    # As in Airflow, a logical date in the future holds the run back too.
    not_before = max(run.run_after, run.logical_date or run.run_after)
    return WaitingRun(dag_id=run.dag_id, run_id=run.run_id, run_after=not_before)


def queue_run(tx: Transaction, run: Run) -> None:
    waiting = place_in_line(run)
    tx.put(waiting)
    tx.later(Evaluate(dag_id=run.dag_id), at=max(waiting.run_after, tx.now))


def reopened(run: Run, now: datetime) -> Run:
    """An ended run, queued to go on. A backfill that it was part of no longer counts it."""
    run = replace(run, state="queued", generation=run.generation + 1, queued_at=now, cleared=True)
    return replace(run, start_date=None, end_date=None, error=None, backfill=None, stopped=None)


def start_run(tx: Transaction, state: DagState, run: Run, backfill_id: int | None) -> DagState:
    """Give the run one of its DAG's places. The caller writes the state that this returns."""
    root = strands.add_strand(tx, run.dag_id, run.run_id)
    tx.put(replace(run, state="running", start_date=tx.now, execution=root.execution))
    progress = tx.require(Progress.at(run.dag_id, run.run_id))
    tx.put(replace(progress, root=root.number, observed=state.observed))
    graph = tx.services.catalog.graph(run.graph)
    if timeout := graph.timeout:
        work = TimeOutRun(dag_id=run.dag_id, run_id=run.run_id, generation=run.generation)
        tx.later(work, at=tx.now + timeout)
    first = Instance(graph.tasks[0].task_id) if graph.tasks else None
    tx.then(partial(strands.start, tx.services, replace(root, instance=first)))
    place = ActiveRun(run_id=run.run_id, generation=run.generation, backfill_id=backfill_id)
    return replace(state, active=(*state.active, place))


def end_run(tx: Transaction, run: Run, state: Literal["success", "failed"]) -> Run:
    """`state` is what its tasks say, which does not count for a run that was stopped."""
    if run.stopped:
        state = "success" if run.stopped == "marked_success" else "failed"
    ended = replace(run, state=state, end_date=tx.now)
    tx.put(ended)
    tx.check(tx.require(Progress.at(run.dag_id, run.run_id)))
    graph = tx.services.catalog.graph(run.graph)
    # Whoever cancelled it needs no alert.
    if state == "failed" and run.stopped != "cancelled":
        tx.later(ReportFailure(dag_id=run.dag_id, run_id=run.run_id))
    if state in graph.callbacks and run.stopped != "marked_success":
        # Airflow's words, which callbacks compare.
        plain = "success" if state == "success" else "task_failure"
        reason = "timed_out" if run.stopped == "timed_out" else run.error or plain
        order = CallbackOrder(
            dag_id=run.dag_id,
            run_id=run.run_id,
            code=run.code,
            file=graph.file,
            state=state,
            reason=reason,
        )
        tx.later(WorkerCall(order=order))
    tx.later(CloseRun(dag_id=run.dag_id, run_id=run.run_id, generation=run.generation, state=state))
    return ended


def resume_runs(services: Services, dag_id: str) -> None:
    """After a pause, during which the DAG's runs started no task."""

    def resume(tx: Transaction, run_id: str) -> None:
        run = tx.get(Run.at(dag_id, run_id))
        if run and run.state == "running":
            strands.nudge_run(tx, dag_id, run_id)

    state = services.store.get(DagState.at(dag_id))
    for place in state.active if state else ():
        transact(services, partial(resume, run_id=place.run_id))
