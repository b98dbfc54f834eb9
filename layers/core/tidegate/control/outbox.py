"""Doing jobs. The stream brings each, a wake-up brings a timer back, the sweep does the rest."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from tidegate.control import errands
from tidegate.control.services import Services, log
from tidegate.control.transaction import Transaction, transact
from tidegate.control.work import perform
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
                _arm_or_leave(services, job)
            elif isinstance(job.work, jobs.Errand):
                errands.send(services, job)
            else:
                perform(services, job.work)
                with suppress(Conflict):
                    services.store.commit([Delete(job)])
        except Exception as error:
            log.exception("A job failed", extra={"job": job.id, "work": job.work.kind})
            transact(services, partial(_put_off, job_id=job.id, error=error))


def take_stored(services: Services, job_id: str) -> None:
    if job := services.store.get(Job.at(job_id)):
        take(services, [job])


def run_timer(services: Services, job_id: str) -> Instruction:
    """One step of the execution that waits out a timer's last minute."""
    job = services.store.get(Job.at(job_id))
    if job and job.due_at > services.clock.now():
        return Instruction(do="sleep", until=timers.whole_second(job.due_at), timer=job_id)
    take(services, [job] if job else [])
    return Instruction(do="succeed")


def _arm(services: Services, job: Job) -> None:
    subject = getattr(job.work, "dag_id", job.work.kind)
    name = aws_name(f"{subject[:24]}-{job.due_at:%Y%m%dT%H%M%S}", job.id)
    if moment := timers.wake_up_time(job.due_at, services.clock.now()):
        services.wake_ups.arrange(name, moment, {"job": job.id})
    else:
        services.executions.start(name, {"timer": job.id})


def _arm_or_leave(services: Services, job: Job) -> None:
    try:
        _arm(services, job)
    except Exception:
        log.exception("A timer was not armed, and is left to the sweep", extra={"job": job.id})


def _put_off(tx: Transaction, job_id: str, error: Exception) -> None:
    """Turn the job into a timer, further off each time. It is never given up."""
    job = tx.get(Job.at(job_id))
    if job is None or job.due_at > tx.now:
        return
    delay = min(_FIRST_RETRY * 4 ** min(job.failures, 10), _SLOWEST_RETRY)
    again = replace(job, due_at=tx.now + delay, failures=job.failures + 1)
    tx.put(again)
    tx.then(partial(_arm_or_leave, tx.services, again))
    if job.failures + 1 == _FAILURES_BEFORE_ALERT and not isinstance(job.work, jobs.Alert):
        message = f"{job.work} keeps failing, and is tried again at least hourly: {error!r}"
        tx.later(jobs.Alert(subject="Tidegate cannot finish a job", message=message))
