"""What each kind of job does. All of it is safe to repeat."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from tidegate import limits
from tidegate.control.assets import announcements, events, freshness, polling
from tidegate.control.consumers import corrections, partitions
from tidegate.control.consumers.deliveries import deliver
from tidegate.control.evaluation import evaluate
from tidegate.control.execution import attempts
from tidegate.control.isolation import each
from tidegate.control.jobs.registration import apply_release
from tidegate.control.runs import boards, clearing, failures, runs
from tidegate.control.services import Services
from tidegate.control.strands import pools, strands, topics
from tidegate.control.transaction import Transaction, transact
from tidegate.model import jobs
from tidegate.model.backfills import Backfill, HeldJob
from tidegate.model.dags import DagState
from tidegate.model.jobs import Job
from tidegate.model.record import Key
from tidegate.model.runs import Run
from tidegate.model.strands import Strand


def perform(services: Services, work: jobs.Work) -> None:
    _DOERS[type(work)](services, work)


def _start_strand(services: Services, work: jobs.StartStrand) -> None:
    strands.start_stored(services, [Strand.at(work.dag_id, work.run_id, work.strand)])


def _close_run(services: Services, work: jobs.CloseRun) -> None:
    evaluate(services, work.dag_id, ended=work)
    _interrupt_strands(services, work)
    reads = Transaction(services)
    reads.fetch([DagState.at(work.dag_id), Run.at(work.dag_id, work.run_id)])
    run = reads.get(Run.at(work.dag_id, work.run_id))
    if run is None:
        return
    if run.partition_key is not None:
        transact(services, partial(partitions.run_ended, run=run))
    state = reads.get(DagState.at(work.dag_id))
    if state and state.observed:
        topics.notify(services, boards.topics_of(run))
    announcements.announce_run(services, replace(run, state=work.state))


def _interrupt_strands(services: Services, work: jobs.CloseRun | jobs.InterruptStrands) -> None:
    def interrupt(tx: Transaction, key: Key[Strand]) -> None:
        # The strand is read first, so that what is read after it is no older.
        if strand := tx.get(key):
            run = tx.get(Run.at(work.dag_id, work.run_id))
            if not run or run.ended or not attempts.owned_by(tx, run, boards.load(tx, run), strand):
                strands.interrupt(tx, strand)

    for strand in services.store.query(Strand.of_run(work.dag_id, work.run_id)):
        transact(services, partial(interrupt, key=strand.key))


def _release_backfill(services: Services, work: jobs.ReleaseBackfill) -> None:
    def finish_held_jobs(tx: Transaction) -> bool:
        listed = services.store.query(HeldJob.at(work.backfill_id))
        held = list(islice(listed, limits.TRANSACTION_ITEMS))
        for job in services.store.get_many(Job.at(marker.job_id) for marker in held).values():
            if isinstance(job.work, jobs.WorkerCall):
                raise TimeoutError("An event of the backfill is still being checked")
            perform(services, job.work)
        for done in held:
            tx.delete(done)
        return bool(held)

    def release(tx: Transaction) -> Backfill:
        backfill = replace(tx.require(Backfill.at(work.backfill_id)), released=True)
        tx.put(backfill)
        return backfill

    while transact(services, finish_held_jobs):
        pass
    each(transact(services, release).consumers, partial(evaluate, services))


_DOERS: dict[type, Callable[[Services, Any], object]] = {
    jobs.Deliver: deliver,
    jobs.Withdraw: corrections.withdraw,
    jobs.MarkConsumed: partitions.mark_consumed,
    jobs.CheckFreshness: lambda services, work: freshness.check(services, work.asset_id),
    jobs.Poll: polling.poll,
    jobs.Announce: lambda services, work: services.bus.announce(work.detail_type, work.detail),
    jobs.Publish: lambda services, work: events.publish_stored(services, work.blob),
    jobs.Evaluate: lambda services, work: evaluate(services, work.dag_id),
    jobs.Resume: lambda services, work: runs.resume_runs(services, work.dag_id),
    jobs.StartStrand: _start_strand,
    jobs.CloseRun: _close_run,
    jobs.TimeOutRun: clearing.time_out,
    jobs.ReportFailure: failures.report,
    jobs.InterruptStrands: _interrupt_strands,
    jobs.OfferSlots: lambda services, work: pools.offer_slots(services, work.pool),
    jobs.Notify: lambda services, work: topics.notify(services, work.topics, work.key),
    jobs.StopContainer: lambda services, work: services.workers.stop(work.container),
    jobs.ReleaseBackfill: _release_backfill,
    jobs.ApplyRelease: apply_release,
    jobs.Alert: lambda services, work: services.alerts.send(work.subject, work.message),
}
