"""A task that starts a run of another DAG. The run is created with the task's outcome."""

from dataclasses import replace
from datetime import timedelta

from tidegate.control.dags import read_dag
from tidegate.control.runs import clearing, runs
from tidegate.control.transaction import Transaction
from tidegate.errors import Refused, TidegateError
from tidegate.model.orders import Outcome, RunToTrigger
from tidegate.model.runs import DateClaim, Run
from tidegate.scheduling.selection import Selection


def trigger_from_task(tx: Transaction, source: Run, outcome: Outcome) -> Outcome:
    """The task's outcome, given what came of its wish."""
    assert outcome.trigger
    try:
        created = _trigger(tx, source, outcome.trigger)
    except TidegateError as error:
        return replace(outcome, state="failed", error=str(error))
    return outcome if created else replace(outcome, state="skipped")


def _trigger(tx: Transaction, source: Run, wish: RunToTrigger) -> bool:
    if wish.fail_if_paused and read_dag(tx, wish.dag_id).state.paused:
        raise Refused(f"DAG {wish.dag_id!r} is paused.")
    request = runs.RunRequest(
        run_id=wish.run_id,
        logical_date=wish.logical_date,
        run_after=wish.run_after,
        conf=wish.conf,
        note=wish.note,
        triggered_by=f"{source.dag_id} {source.run_id}",
    )
    run = runs.requested_run(tx, wish.dag_id, request, "operator_triggered")
    while wish.any_date and run.logical_date and tx.get(DateClaim.at(run.dag_id, run.logical_date)):
        earlier = replace(request, logical_date=run.logical_date - timedelta.resolution)
        run = runs.requested_run(tx, wish.dag_id, earlier, "operator_triggered")
    run = replace(run, depth=source.depth)
    rival = runs.rival_of(tx, run)
    if rival is None or wish.if_exists == "fail":
        runs.add_queued(tx, run)
    elif wish.if_exists == "reset":
        if (wish.dag_id, rival) == (source.dag_id, source.run_id):
            raise Refused("A task cannot reset the run that it is part of.")
        clearing.clear_in(tx, runs.require_run(tx, wish.dag_id, rival), Selection())
    return rival is None or wish.if_exists == "reset"
