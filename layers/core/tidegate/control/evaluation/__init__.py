"""Starting the runs that a DAG should have by now.

Every run starts, and every queue changes, in a commit that is conditional on the DAG's state. So
two evaluations cannot both take the last place, the same tick or the same event. An evaluation that
commits always looks again, so nothing that happened while it was deciding is left waiting.
"""

from dataclasses import replace
from functools import partial
from itertools import islice

from tidegate.control import dags
from tidegate.control.catalog import Deployed
from tidegate.control.evaluation import assets, backfill, ticks
from tidegate.control.evaluation.dag_pass import DagPass, in_pass
from tidegate.control.isolation import each
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.dags import DagState, LastRun
from tidegate.model.jobs import Alert, CloseRun, Review
from tidegate.model.links import dag_page
from tidegate.model.queues import Queue
from tidegate.model.runs import Progress, Run, WaitingRun

_QUEUES_PER_REVIEW = 100


def evaluate(
    services: Services,
    dag_id: str,
    partition_key: str | None = None,
    *,
    deployed: Deployed | None = None,
    ended: CloseRun | None = None,
    afresh: bool = False,
    known: Transaction | None = None,
) -> DagState:
    """Returns the DAG's state as it was last seen. `ended` names a run whose place is free again.

    The queue of `partition_key` is looked at too. With `afresh`, whatever its tally says.
    """

    def one_pass(this: DagPass) -> DagPass:
        if ended:
            _free_place(this, ended)
        if afresh:
            this.queue.look_at(this.tx.now)
        _start_queued_runs(this)
        if not this.state.paused:
            ticks.start_due(this)
        assets.serve_the_line(this)
        assets.serve(this, this.queue)
        backfill.start_next(this)
        return this

    look = partial(in_pass, services, dag_id, partition_key, one_pass, deployed=deployed)
    while (last := look(known=known)).tx.size:
        known = ended = None
    return last.state


def review(services: Services, work: Review) -> None:
    """Judge each of a DAG's queues afresh. A job takes a page of them, and leaves a job behind."""
    afresh = partial(evaluate, services, work.dag_id, afresh=True)
    if work.after is None:
        afresh()
    after = Queue.at(work.dag_id, work.after).sort
    listed = services.store.query(Queue.of_dag(work.dag_id), after=after, page=_QUEUES_PER_REVIEW)
    queues = list(islice(listed, _QUEUES_PER_REVIEW))
    each((queue.partition_key for queue in queues if queue.pending), afresh)
    if len(queues) == _QUEUES_PER_REVIEW:
        rest = replace(work, after=queues[-1].partition_key)
        transact(services, partial(Transaction.later, work=rest))


def _free_place(this: DagPass, ended: CloseRun) -> None:
    run = this.tx.get(Run.at(ended.dag_id, ended.run_id))
    for place in this.state.active:
        if (place.run_id, place.generation) == (ended.run_id, ended.generation):
            if place.backfill_id:
                backfill.count_ended(this, place.backfill_id, succeeded=ended.state == "success")
            elif this.full:
                this.state = replace(this.state, unblocked_at=this.tx.now)
            active = tuple(other for other in this.state.active if other != place)
            last = LastRun(run_id=ended.run_id, state=ended.state, end_date=this.tx.now)
            this.state = replace(this.state, active=active, last_run=last)
            if not (run and run.cancelled):
                _count_failure(this, failed=ended.state == "failed")
    # It may have been marked since it ended.
    if run and run.ended and this.state.last_run and this.state.last_run.run_id == run.run_id:
        last = replace(this.state.last_run, state=run.state, cancelled=run.cancelled)
        if last != this.state.last_run:
            this.tx.check(run)
            this.state = replace(this.state, last_run=last)


def _count_failure(this: DagPass, failed: bool) -> None:
    if not (most := this.spec.max_consecutive_failures):
        return
    failures = this.state.failures_in_a_row + 1 if failed else 0
    if failures >= most and not this.state.paused:
        this.state, failures = dags.with_pause(this.state, this.tx.now), 0
        message = f"{most} runs in a row failed, which is its max_consecutive_failed_dag_runs."
        subject = f"{this.spec.dag_id} has been paused"
        this.tx.later(Alert(subject=subject, message=message, page=dag_page(this.spec.dag_id)))
    this.state = replace(this.state, failures_in_a_row=failures)


def _start_queued_runs(this: DagPass) -> None:
    tx, dag_id = this.tx, this.spec.dag_id
    room = this.room
    line = tx.services.store.query(WaitingRun.of_dag(dag_id), page=room) if room else ()
    for waiting in islice(line, room):
        if waiting.run_after > tx.now:
            return
        tx.fetch([Run.at(dag_id, waiting.run_id), Progress.at(dag_id, waiting.run_id)])
        tx.delete(waiting)
        if run := tx.get(Run.at(dag_id, waiting.run_id)):
            this.start(run)
