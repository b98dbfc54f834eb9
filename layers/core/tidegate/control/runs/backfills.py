"""Asking for a backfill, previewing, pausing and cancelling it. `evaluation` makes its runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from tidegate import limits
from tidegate.control import timetables
from tidegate.control.dags import Dag, read_dag
from tidegate.control.runs import runs
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import AlreadyExists, Invalid, NotFound
from tidegate.model.backfills import Backfill, BackfillRequest
from tidegate.model.dags import DagState
from tidegate.model.jobs import Evaluate, ReleaseBackfill
from tidegate.model.runs import DateClaim, Run
from tidegate.model.ticks import Between, CountBetween, Tick
from tidegate.scheduling.backfills import UNKNOWN_KEY, Consequence, consequences, fills
from tidegate.scheduling.ticks import is_periodic


@dataclass(frozen=True, kw_only=True)
class Preview:
    # Among the first `limits.PREVIEW_SLOTS` slots, those that would get a run.
    ticks: list[Tick]
    slots: int
    # Slots past the previewed ones are all counted as runs.
    runs: int
    downstream: list[Consequence]


def create(services: Services, request: BackfillRequest) -> Backfill:
    """Returns at once, before any run exists."""
    reads = Transaction(services)
    dag = read_dag(reads, request.dag_id)
    slots = _count_slots(reads, dag, request)
    if not slots:
        raise Invalid(
            f"DAG {request.dag_id!r} has no tick to backfill between "
            f"{request.from_date.isoformat()} and {request.to_date.isoformat()}."
        )

    def decide(tx: Transaction) -> Backfill:
        state = read_dag(tx, request.dag_id).state
        if state.backfill_id:
            raise AlreadyExists(
                f"DAG {request.dag_id!r} already has an unfinished backfill, {state.backfill_id}. "
                "Wait for it, or cancel it."
            )
        backfill = Backfill(
            id=services.ids.draw(tx.now),
            request=request,
            created_at=reads.now,
            updated_at=tx.now,
            slots=slots,
            manifest=dag.state.manifest,
            anchor=timetables.anchor(dag),
        )
        tx.put(backfill)
        tx.put(replace(state, backfill_id=backfill.id))
        tx.later(Evaluate(dag_id=request.dag_id))
        return backfill

    return transact(services, decide)


def preview(services: Services, request: BackfillRequest) -> Preview:
    reads = Transaction(services)
    dag = read_dag(reads, request.dag_id)
    slots = _count_slots(reads, dag, request)
    anchor = timetables.anchor(dag)
    first = next_slots(
        services, dag, request, reads.now, anchor, after=None, limit=limits.PREVIEW_SLOTS
    )
    ticks = [
        tick
        for tick, run in zip(first, runs_at(reads, request.dag_id, first), strict=True)
        if fills(request.reprocess_behavior, run.state if run else None)
    ]
    count = len(ticks) + slots - len(first)
    keys = Counter(tick.partition_key for tick in ticks)
    if unseen := count - len(ticks):
        keys[None if first[0].partition_key is None else UNKNOWN_KEY] += unseen
    downstream = consequences(dag.manifest, request.dag_id, keys, request.downstream)
    return Preview(ticks=ticks, slots=slots, runs=count, downstream=downstream)


def _count_slots(tx: Transaction, dag: Dag, request: BackfillRequest) -> int:
    """Raises `Invalid` for a request that cannot be carried out."""
    if not is_periodic(dag.spec.time):
        why = "is retired" if dag.state.retired else "has no repeating time schedule"
        raise Invalid(f"DAG {request.dag_id!r} {why}, so there is nothing to backfill.")
    if not 1 <= request.max_active_runs <= limits.ACTIVE_RUNS_PER_DAG:
        raise Invalid(f"max_active_runs must be from 1 to {limits.ACTIVE_RUNS_PER_DAG:,}.")
    runs.check_dates(request.from_date)
    runs.check_run_conf(tx, dag, "dag_run_conf", request.dag_run_conf)
    in_order = not request.run_backwards and request.reprocess_behavior != "none"
    tasks = tx.services.catalog.graph(dag.spec.graph).tasks
    if not in_order and any(task.depends_on_past for task in tasks):
        raise Invalid(
            f"DAG {request.dag_id!r} has a task with depends_on_past, so its backfill must run "
            "forwards, with reprocess_behavior 'failed' or 'completed'."
        )
    question = CountBetween(
        start=request.from_date,
        end=request.to_date,
        now=tx.now,
        anchor=timetables.anchor(dag),
        cap=limits.RUNS_PER_BACKFILL,
    )
    slots = timetables.ask(tx.services, dag, question).count
    if slots > limits.RUNS_PER_BACKFILL:
        raise Invalid(
            f"That range has more than {limits.RUNS_PER_BACKFILL:,} ticks, the limit for one "
            "backfill. Split it."
        )
    return slots


def next_slots(
    services: Services,
    dag: Dag,
    request: BackfillRequest,
    asked_at: datetime,
    anchor: datetime | None,
    *,
    after: Tick | None,
    limit: int,
) -> tuple[Tick, ...]:
    question = Between(
        start=request.from_date,
        end=request.to_date,
        now=asked_at,
        anchor=anchor,
        backwards=request.run_backwards,
        after=after,
        limit=limit,
    )
    return timetables.ask(services, dag, question).ticks


def runs_at(tx: Transaction, dag_id: str, ticks: Sequence[Tick]) -> list[Run | None]:
    """The run that each tick's date already has."""
    dates = [DateClaim.at(dag_id, tick.logical_date) for tick in ticks]
    tx.fetch(dates)
    keys = [Run.at(dag_id, claim.run_id) if (claim := tx.get(date)) else None for date in dates]
    tx.fetch(key for key in keys if key)
    return [tx.get(key) if key else None for key in keys]


def get(tx: Transaction, backfill_id: int) -> Backfill:
    if backfill := tx.get(Backfill.at(backfill_id)):
        return backfill
    raise NotFound(f"There is no backfill {backfill_id}.")


def set_paused(
    services: Services, backfill_id: int, paused: bool, by: str | None = None
) -> Backfill:
    """A paused backfill starts no run. Those that are running finish."""

    def decide(tx: Transaction) -> Backfill:
        backfill = replace(_unfinished(tx, backfill_id), is_paused=paused, updated_at=tx.now)
        backfill = replace(backfill, changed_by=by)
        tx.put(backfill)
        if not paused:
            tx.later(Evaluate(dag_id=backfill.request.dag_id))
        return backfill

    return transact(services, decide)


def cancel(services: Services, backfill_id: int, by: str | None = None) -> Backfill:
    """No further run starts. Those that are running finish, and their events count."""

    def decide(tx: Transaction) -> Backfill:
        backfill = replace(_unfinished(tx, backfill_id), is_paused=True, cancelled=True)
        state = tx.require(DagState.at(backfill.request.dag_id))
        tx.put(replace(state, backfill_id=None))
        return store(tx, replace(backfill, completed_at=tx.now, changed_by=by))

    return transact(services, decide)


def store(tx: Transaction, backfill: Backfill) -> Backfill:
    """Write a changed backfill, and release its events if it can publish no more."""
    backfill = replace(backfill, updated_at=tx.now)
    tx.put(backfill)
    if backfill.completed_at and not backfill.running and backfill.request.downstream == "once":
        tx.later(ReleaseBackfill(backfill_id=backfill.id))
    return backfill


def _unfinished(tx: Transaction, backfill_id: int) -> Backfill:
    backfill = get(tx, backfill_id)
    if backfill.completed_at:
        how = "was cancelled" if backfill.cancelled else "is complete"
        raise AlreadyExists(f"Backfill {backfill_id} {how}.")
    return backfill
