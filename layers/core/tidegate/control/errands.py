"""User code that is no task, such as a callback. An execution of its own takes it to a worker."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from tidegate import limits
from tidegate.control import outcomes
from tidegate.control.services import Services, log
from tidegate.control.transaction import Transaction, transact
from tidegate.model.jobs import Errand, Job
from tidegate.model.strands import ErrandReport, Instruction, aws_name

# If its execution has not finished it by then, the sweep starts another.
_PATIENCE = timedelta(seconds=2 * limits.LAMBDA_SECONDS)


def send(services: Services, job: Job) -> None:
    assert isinstance(job.work, Errand)
    name = aws_name(f"{job.work.order.dag_id}-{job.work.order.kind}", f"{job.id}#{job.due_at}")
    services.executions.start(name, {"errand": job.id})

    def wait(tx: Transaction) -> None:
        stored = tx.get(job.key)
        if stored and stored.due_at == job.due_at:
            tx.put(replace(stored, due_at=tx.now + _PATIENCE))

    transact(services, wait)


def advance(services: Services, report: ErrandReport) -> Instruction:
    return transact(services, partial(_advance, report=report))


def _advance(tx: Transaction, report: ErrandReport) -> Instruction:
    job = tx.get(Job.at(report.errand))
    if job is None or not isinstance(job.work, Errand):
        return Instruction(do="succeed")
    if report.crash and outcomes.was_throttled(report.crash):
        return replace(outcomes.back_off(tx), errand=job.id)
    if not report.result and not report.crash:
        worker = tx.services.workers.function("default")
        return Instruction(do="work", worker=worker, order=job.work.order, errand=job.id)
    if report.crash:
        log.warning("A callback crashed its worker", extra={"dag_id": job.work.order.dag_id})
    tx.delete(job)
    return Instruction(do="succeed")
