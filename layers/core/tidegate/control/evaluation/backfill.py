"""Runs for the next slots of a DAG's backfill."""

from dataclasses import replace

from tidegate.control.dags import Dag
from tidegate.control.evaluation.dag_pass import DagPass
from tidegate.control.runs import backfills, boards, runs
from tidegate.errors import TidegateError
from tidegate.model.backfills import Backfill, BackfillOrigin
from tidegate.model.jobs import Alert
from tidegate.model.links import dag_page
from tidegate.model.runs import Run
from tidegate.model.ticks import Tick
from tidegate.scheduling.backfills import fills
from tidegate.scheduling.ticks import is_periodic

# Where slots are being passed over, this many are looked at in one go.
_LOOK_AHEAD = 100


def count_ended(this: DagPass, backfill_id: int, succeeded: bool) -> None:
    backfill = this.tx.require(Backfill.at(backfill_id))
    counted = replace(
        backfill, succeeded=backfill.succeeded + succeeded, failed=backfill.failed + (not succeeded)
    )
    _store(this, counted)


def start_next(this: DagPass) -> None:
    if not this.state.backfill_id or this.timetable_resting:
        return
    backfill = this.tx.require(Backfill.at(this.state.backfill_id))
    # The first release did not note the manifest, so its backfills keep the one that they had last.
    manifest = backfill.manifest or this.tx.require(this.state.key).manifest
    backfill = replace(backfill, manifest=manifest)
    this.tx.put(backfill)
    if this.state.retired and not backfill.exhausted:
        _give_up(this, backfill, "A deploy retired its DAG.")
        return
    room = min(backfill.request.max_active_runs - backfill.running, this.budget)
    if this.state.paused or backfill.is_paused or backfill.exhausted or room < 1:
        return
    accepted = this.tx.services.catalog.manifest(manifest)
    dag = replace(this.dag, spec=accepted.dags[this.spec.dag_id], manifest=accepted)
    if not is_periodic(dag.spec.time):
        _give_up(this, backfill, "A deploy took its DAG's schedule away.")
        return
    try:
        backfill = _fill(this, dag, backfill, room)
    except TidegateError as error:
        this.timetable_failed(error)
        return
    if backfill.exhausted and (reached := backfill.started + backfill.passed_over) < backfill.slots:
        _give_up(this, backfill, f"Its timetable gave {reached:,} of the {backfill.slots:,} slots.")
    else:
        _store(this, backfill)


def _give_up(this: DagPass, backfill: Backfill, reason: str) -> None:
    _store(this, replace(backfill, exhausted=True, cancelled=True, reason=reason))
    subject = f"Backfill {backfill.id} of {this.spec.dag_id} was cancelled"
    this.tx.later(Alert(subject=subject, message=reason, page=dag_page(this.spec.dag_id)))


def _fill(this: DagPass, accepted: Dag, backfill: Backfill, room: int) -> Backfill:
    """The slots are those of the DAG as it was accepted. Their runs get the current code."""
    request = backfill.request
    # One more than is needed shows whether these are the last.
    limit = 1 + (_LOOK_AHEAD if backfill.passed_over > backfill.started else room)
    slots = backfills.next_slots(
        this.tx.services,
        accepted,
        request,
        backfill.created_at,
        backfill.anchor,
        after=backfill.cursor,
        limit=limit,
    )
    ticks = slots[: limit - 1]
    for tick, run in zip(ticks, backfills.runs_at(this.tx, request.dag_id, ticks), strict=True):
        if not room:
            return backfill
        if fills(request.reprocess_behavior, run.state if run else None) and _start(
            this, backfill, tick, run
        ):
            room -= 1
            backfill = replace(backfill, cursor=tick, started=backfill.started + 1)
        else:
            backfill = replace(backfill, cursor=tick, passed_over=backfill.passed_over + 1)
    return replace(backfill, exhausted=len(slots) < limit)


def _start(this: DagPass, backfill: Backfill, tick: Tick, existing: Run | None) -> bool:
    tx, request = this.tx, backfill.request
    if existing and existing.expired:
        return False
    if existing:
        tx.put(replace(boards.progress_of(tx, existing), board="", graph=None))
        run = runs.reopened(existing, tx.now)
        if request.run_on_latest_version:
            run = replace(run, graph=this.spec.graph, code=this.dag.manifest.code)
    else:
        run = runs.run_for_tick(this.dag, "backfill", tick, tx.now)
        # Under another timetable, a run for another date may have been due at the same moment.
        if runs.rival_of(tx, run):
            return False
        runs.add_run(tx, run)
    run = replace(
        run,
        run_type="backfill",
        conf=request.dag_run_conf or run.conf,
        triggered_by=request.triggered_by,
        first_of_backfill=backfill.cursor is None,
        backfill=BackfillOrigin(id=backfill.id, downstream=request.downstream),
    )
    this.start(run, backfill.id)
    return True


def _store(this: DagPass, backfill: Backfill) -> None:
    if backfill.exhausted and not backfill.running and not backfill.completed_at:
        backfill = replace(backfill, completed_at=this.tx.now)
        this.state = replace(this.state, backfill_id=None)
    backfills.store(this.tx, backfill)
