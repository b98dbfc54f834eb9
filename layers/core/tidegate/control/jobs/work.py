"""What each kind of job does. All of it is safe to repeat."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from tidegate import limits
from tidegate.control.assets import announcements, events, freshness, polling
from tidegate.control.consumers import corrections
from tidegate.control.consumers.deliveries import deliver
from tidegate.control.evaluation import carrying_over, evaluate, review
from tidegate.control.evaluation.dag_pass import keys_of
from tidegate.control.execution import attempts
from tidegate.control.isolation import each
from tidegate.control.jobs import kept_rules
from tidegate.control.jobs.registration import apply_release
from tidegate.control.runs import boards, clearing, deadlines, failures, runs, stopping
from tidegate.control.services import Services
from tidegate.control.strands import pools, strands, topics
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import Refused
from tidegate.model import jobs
from tidegate.model.backfills import Backfill, HeldFor, HeldJob
from tidegate.model.dags import CurrentRelease
from tidegate.model.jobs import Job
from tidegate.model.record import Key
from tidegate.model.runs import Run
from tidegate.model.strands import Strand


def perform(services: Services, work: jobs.Work) -> None:
    _DOERS[type(work)](services, work)


def _start_strand(services: Services, work: jobs.StartStrand) -> None:
    strands.start_stored(services, [Strand.at(work.dag_id, work.run_id, work.strand)])


def _close_run(services: Services, work: jobs.CloseRun) -> None:
    reads, key = Transaction(services), Run.at(work.dag_id, work.run_id)
    reads.fetch([key, CurrentRelease.at(), *keys_of(work.dag_id)])
    run, deployed = reads.get(key), services.catalog.resolve(reads.get(CurrentRelease.at()))
    # Corrections that came while a rollup ran give one more run.
    partition = run.partition_key if run and run.run_type == "asset_triggered" else None
    state = evaluate(services, work.dag_id, partition, deployed=deployed, ended=work, known=reads)
    _interrupt_strands(services, work)
    if run is None:
        return
    if state.observed:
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


def _cut_short(services: Services, work: jobs.InterruptStrands) -> None:
    stopping.end_marked_tries(services, work.dag_id, work.run_id)
    _interrupt_strands(services, work)


def _release_backfill(services: Services, work: jobs.ReleaseBackfill) -> None:
    def finish_held_jobs(tx: Transaction) -> bool:
        listed = services.store.query(HeldJob.at(work.backfill_id))
        held = list(islice(listed, limits.TRANSACTION_ITEMS))
        for job in services.store.get_many(Job.at(marker.job_id) for marker in held).values():
            if isinstance(job.work, jobs.WorkerCall):
                raise TimeoutError("An event of the backfill is still being checked")
            # A mapper that crashes must not hold up the other consumers. Its job goes on trying.
            with suppress(Refused):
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
    consumers = set(transact(services, release).consumers)
    consumers.update(held.dag_id for held in services.store.query(HeldFor.at(work.backfill_id)))
    each((jobs.Review(dag_id=dag_id) for dag_id in sorted(consumers)), partial(review, services))


_DOERS: dict[type, Callable[[Services, Any], object]] = {
    jobs.Deliver: deliver,
    jobs.Reroute: corrections.reroute,
    jobs.Withdraw: corrections.withdraw,
    jobs.MarkConsumed: carrying_over.mark_consumed,
    jobs.CheckFreshness: lambda services, work: freshness.check(services, work.asset_id),
    jobs.Poll: polling.poll,
    jobs.Announce: lambda services, work: services.bus.announce(work.detail_type, work.detail),
    jobs.Publish: lambda services, work: events.publish_stored(services, work.blob),
    jobs.Evaluate: lambda services, work: evaluate(services, work.dag_id, work.partition_key),
    jobs.Review: review,
    jobs.Resume: lambda services, work: runs.resume_runs(services, work.dag_id),
    jobs.StartStrand: _start_strand,
    jobs.CloseRun: _close_run,
    jobs.TimeOutRun: clearing.time_out,
    jobs.CheckDeadlines: deadlines.check,
    jobs.ReportFailure: failures.report,
    jobs.InterruptStrands: _cut_short,
    jobs.OfferSlots: lambda services, work: pools.offer_slots(services, work.pool),
    jobs.Notify: lambda services, work: topics.notify(services, work.topics, work.key),
    jobs.StopContainer: lambda services, work: services.workers.stop(work.container),
    jobs.ReleaseBackfill: _release_backfill,
    jobs.ApplyRelease: apply_release,
    jobs.RouseWaits: kept_rules.rouse_waits,
    jobs.DropRule: kept_rules.drop_rule,
    jobs.Alert: lambda services, work: services.alerts.send(work.subject, work.message, work.page),
}
