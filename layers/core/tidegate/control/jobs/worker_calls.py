"""User code that is no task, such as a callback. An execution of its own takes it to a worker."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TypeVar

from pydantic import ValidationError

from tidegate import limits
from tidegate.control.assets import events, polling
from tidegate.control.execution import outcomes
from tidegate.control.services import Services, log
from tidegate.control.transaction import Transaction, transact
from tidegate.model import codec
from tidegate.model.jobs import Job, WorkerCall
from tidegate.model.orders import (
    CallbackOrder,
    CallOrder,
    CheckOrder,
    CheckReply,
    PollOrder,
    PollReply,
)
from tidegate.model.strands import CallReport, Instruction, aws_name
from tidegate.scheduling.platform_faults import fault_of

T = TypeVar("T")

# If its execution has not finished it by then, the sweep starts another.
_PATIENCE = timedelta(seconds=2 * limits.LAMBDA_SECONDS)


def send(services: Services, job: Job) -> None:
    assert isinstance(job.work, WorkerCall)
    name = aws_name(job.work.order.kind, f"{job.id}#{job.due_at}")
    services.executions.start(name, {"errand": job.id})

    def wait(tx: Transaction) -> None:
        stored = tx.get(job.key)
        if stored and stored.due_at == job.due_at:
            tx.put(replace(stored, due_at=tx.now + _PATIENCE, streamed=False))

    transact(services, wait)


def advance(services: Services, report: CallReport) -> Instruction:
    return transact(services, partial(_advance, report=report))


def _advance(tx: Transaction, report: CallReport) -> Instruction:
    job = tx.get(Job.at(report.errand))
    if job is None or not isinstance(job.work, WorkerCall):
        return Instruction(do="succeed")
    if report.crash and (fault := fault_of(report.crash)) and fault.is_borne(job.failures):
        # This execution is seeing to it, so the sweep need not start another.
        tx.put(replace(job, due_at=tx.now + _PATIENCE, streamed=False, failures=job.failures + 1))
        return replace(outcomes.back_off(tx, fault, job.failures), errand=job.id)
    if not report.result and not report.crash:
        order = job.work.order
        profile = order.profile if isinstance(order, CallbackOrder) else "default"
        worker = tx.services.workers.function(profile)
        return Instruction(do="work", worker=worker, order=order, errand=job.id)
    tx.delete(job)
    _take_reply(tx, job.work.order, report)
    return Instruction(do="succeed")


def _take_reply(tx: Transaction, order: CallOrder, report: CallReport) -> None:
    payload = report.result.payload if report.result else None
    error = outcomes.outcome_of_crash(report.crash).error if report.crash else "It gave no answer."
    if isinstance(order, CheckOrder):
        failure = _parsed(CheckReply, payload, CheckReply(failure=error)).failure
        events.judge(tx, order.event_id, failure)
    elif isinstance(order, PollOrder):
        polling.take_reply(tx, order, _parsed(PollReply, payload, PollReply(error=error)))
    elif report.crash:
        log.warning("A callback crashed its worker", extra={"dag_id": order.dag_id, "error": error})


def _parsed(kind: type[T], payload: object, otherwise: T) -> T:
    try:
        return codec.from_plain(kind, payload)
    except ValidationError:
        return otherwise
