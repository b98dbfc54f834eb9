"""Doing jobs. The stream brings each, a wake-up brings a timer back, the sweep does the rest."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from tidegate.control.jobs import worker_calls
from tidegate.control.jobs.work import perform
from tidegate.control.services import Services, log
from tidegate.control.transaction import Transaction, transact
from tidegate.model import jobs
from tidegate.model.jobs import Job
from tidegate.model.strands import Instruction, aws_name
from tidegate.ports import Conflict, Delete
from tidegate.scheduling import timers

_FAILURES_BEFORE_ALERT = 4
_FIRST_RETRY = timedelta(seconds=2)
_SLOWEST_RETRY = timedelta(hours=1)


def take(services: Services, batch: Iterable[Job]) -> None:
    """A job that fails is put off, so that it cannot hold up the others."""
    for job in sorted(batch, key=lambda job: job.id):
        try:
            if job.due_at > services.clock.now():
                _arm(services, job)
            elif isinstance(job.work, jobs.WorkerCall):
                worker_calls.send(services, job)
            else:
                perform(services, job.work)
                with suppress(Conflict):
                    services.store.commit([Delete(job)])
        except Exception as error:
            log.exception("A job failed", extra={"job": job.id, "work": job.work.kind})
            transact(services, partial(_put_off, job_id=job.id, error=error))


def take_stored(services: Services, job_id: str) -> None:
    job = services.store.get(Job.at(job_id))
    # One that is not streamed is in other hands until it is due.
    if job and (job.streamed or job.due_at <= services.clock.now()):
        take(services, [job])


def run_timer(services: Services, job_id: str) -> Instruction:
    """One step of the execution that waits out a timer's last minute."""
    job = services.store.get(Job.at(job_id))
    if job and job.due_at > services.clock.now():
        return Instruction(do="sleep", until=timers.whole_second(job.due_at), timer=job_id)
    if job and isinstance(job.work, jobs.Evaluate):
        # Here and now, so that a tick's run starts on its second.
        take(services, [job])
    elif job:
        # The runner has no right to do most other work. The stream takes it to the scheduler.
        transact(services, partial(_stream_again, job_id=job_id))
    return Instruction(do="succeed")


def _stream_again(tx: Transaction, job_id: str) -> None:
    if job := tx.get(Job.at(job_id)):
        tx.write(replace(job, streamed=True))


def _arm(services: Services, job: Job) -> None:
    subject = getattr(job.work, "dag_id", None) or job.work.kind
    name = aws_name(f"{subject[:24]}-{job.due_at:%Y%m%dT%H%M%S}", f"{job.id}#{job.version}")
    if moment := timers.wake_up_time(job.due_at, services.clock.now()):
        services.wake_ups.arrange(name, moment, {"job": job.id})
    else:
        services.executions.start(name, {"timer": job.id})


def _put_off(tx: Transaction, job_id: str, error: Exception) -> None:
    """Turn the job into a timer, further off each time. It is never given up."""
    job = tx.get(Job.at(job_id))
    # A timer that could not be armed stays as it is, for the sweep to find when it is due.
    if job is None or job.due_at > tx.now:
        return
    delay = min(_FIRST_RETRY * 4 ** min(job.failures, 10), _SLOWEST_RETRY)
    tx.put(replace(job, due_at=tx.now + delay, failures=job.failures + 1, streamed=True))
    if job.failures + 1 == _FAILURES_BEFORE_ALERT and not isinstance(job.work, jobs.Alert):
        message = f"{job.work} keeps failing, and is tried again at least hourly: {error!r}"
        tx.later(jobs.Alert(subject="Tidegate cannot finish a job", message=message))
