"""Starting the runs that a DAG should have by now.

Every run starts in a commit that is conditional on the DAG's state, so two evaluations cannot both
take the last place, the same tick or the same event. An evaluation that commits always looks
again, so nothing that arrived while it was deciding is left waiting.
"""

from dataclasses import replace
from functools import partial
from itertools import islice

from tidegate.control import dags
from tidegate.control.catalog import Deployed
from tidegate.control.evaluation import assets, backfill, queues, ticks
from tidegate.control.evaluation.dag_pass import RUNS_PER_COMMIT, DagPass
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.dags import LastRun
from tidegate.model.jobs import Alert, CloseRun
from tidegate.model.runs import Progress, Run, WaitingRun


def evaluate(
    services: Services,
    dag_id: str,
    *,
    deployed: Deployed | None = None,
    ended: CloseRun | None = None,
    for_event: bool = False,
) -> None:
    """`ended` names a run whose place is free again.

    `for_event` spares an event's run the look at queued runs. Each of those has its own job.
    """
    deployed = deployed or services.catalog.deployed()
    one_pass = partial(_one_pass, dag_id=dag_id, deployed=deployed, ended=ended)
    while transact(services, partial(one_pass, queued_runs=not for_event)):
        for_event = False


def _one_pass(
    tx: Transaction, dag_id: str, deployed: Deployed, ended: CloseRun | None, queued_runs: bool
) -> bool:
    """Whether it has anything to commit."""
    this = DagPass(tx, dag_id, deployed)
    if ended:
        _free_place(this, ended)
    if run_id := this.state.consuming:
        this.state = queues.consume_more(tx, this.state, run_id)
    elif not this.state.paused:
        if queued_runs:
            _start_queued_runs(this)
        ticks.start_due(this)
        assets.start_triggered(this)
        backfill.start_next(this)
    elif this.state.retired:
        assets.pending(this)
    if tx.size:
        tx.write(this.state)
    else:
        tx.put(this.state)
    return tx.size > 0


def _free_place(this: DagPass, ended: CloseRun) -> None:
    for place in this.state.active:
        if (place.run_id, place.generation) == (ended.run_id, ended.generation):
            if place.backfill_id:
                backfill.count_ended(this, place.backfill_id, succeeded=ended.state == "success")
            elif this.full:
                this.state = replace(this.state, unblocked_at=this.tx.now)
            active = tuple(other for other in this.state.active if other != place)
            last = LastRun(run_id=ended.run_id, state=ended.state, end_date=this.tx.now)
            this.state = replace(this.state, active=active, last_run=last)
            _count_failure(this, failed=ended.state == "failed")


def _count_failure(this: DagPass, failed: bool) -> None:
    if not (most := this.spec.max_consecutive_failures):
        return
    failures = this.state.failures_in_a_row + 1 if failed else 0
    if failures >= most and not this.state.paused:
        this.state, failures = dags.with_pause(this.state, this.tx.now), 0
        message = f"{most} runs in a row failed, which is its max_consecutive_failed_dag_runs."
        this.tx.later(Alert(subject=f"{this.spec.dag_id} has been paused", message=message))
    this.state = replace(this.state, failures_in_a_row=failures)


def _start_queued_runs(this: DagPass) -> None:
    tx, dag_id = this.tx, this.spec.dag_id
    line = tx.services.store.query(WaitingRun.of_dag(dag_id), page=RUNS_PER_COMMIT)
    for waiting in islice(line, this.room):
        if waiting.run_after > tx.now:
            return
        tx.fetch([Run.at(dag_id, waiting.run_id), Progress.at(dag_id, waiting.run_id)])
        tx.delete(waiting)
        if run := tx.get(Run.at(dag_id, waiting.run_id)):
            this.start(run)
