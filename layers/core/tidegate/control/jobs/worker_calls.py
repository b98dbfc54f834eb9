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
from tidegate.model.dags import CurrentRelease
from tidegate.model.jobs import Job, OfferSlots, WorkerCall
from tidegate.model.manifest import Placement
from tidegate.model.orders import (
    CallbackOrder,
    CallOrder,
    CheckOrder,
    CheckReply,
    PollOrder,
    PollReply,
)
from tidegate.model.pools import Pool, PoolWaiter
from tidegate.model.strands import CallReport, Instruction, aws_name
from tidegate.scheduling.platform_faults import fault_of
from tidegate.scheduling.pools import fits, worker_slot

T = TypeVar("T")

# If its execution has not finished it by then, the sweep starts another.
_PATIENCE = timedelta(seconds=2 * limits.LAMBDA_SECONDS)
# These calls are short, and an alert or an event waits for each, so they go before tasks.
_PRIORITY = 1_000_000_000


def send(services: Services, job: Job) -> None:
    """Once it has a worker's slot. Whoever gives it one from the line has it sent again."""
    assert isinstance(job.work, WorkerCall)

    def wait(tx: Transaction) -> None:
        if stored := _unsent(tx, job):
            tx.put(replace(stored, due_at=tx.now + _PATIENCE, streamed=False))

    if transact(services, partial(_take_slot, sent=job)):
        name = aws_name(job.work.order.kind, f"{job.id}#{job.due_at}")
        services.executions.start(name, {"errand": job.id})
        transact(services, wait)


def _unsent(tx: Transaction, job: Job) -> Job | None:
    stored = tx.get(job.key)
    return stored if stored and stored.due_at == job.due_at else None


def _take_slot(tx: Transaction, sent: Job) -> bool:
    """Or else a place in line. Each job does either once."""
    tx.fetch([sent.key, CurrentRelease.at()])
    if (job := _unsent(tx, sent)) is None:
        return False
    if job.pool and job.id in tx.require(Pool.at(job.pool)).holders:
        return True
    in_line = replace(job, due_at=tx.now + _PATIENCE, streamed=False)
    if job.pool:
        tx.put(in_line)
        return False
    most = tx.services.catalog.resolve(tx.get(CurrentRelease.at())).max_workers
    for need in worker_slot(most, job.id):
        pool = tx.get(Pool.at(need.pool)) or Pool(name=need.pool)
        if pool.waiting or not fits(pool.used, need.slots, need.size):
            tx.put(replace(in_line, pool=pool.name))
            tx.put(replace(pool, waiting=pool.waiting + 1))
            tx.put(
                PoolWaiter(
                    pool=pool.name,
                    slots=need.slots,
                    size=need.size,
                    priority=_PRIORITY,
                    since=tx.now,
                    holder=job.id,
                )
            )
            return False
        tx.put(replace(job, pool=pool.name, streamed=False))
        tx.put(replace(pool, holders={**pool.holders, job.id: need.slots}))
    return True


def _give_slot_back(tx: Transaction, job: Job) -> None:
    if job.pool:
        pool = tx.require(Pool.at(job.pool))
        tx.put(replace(pool, holders={who: n for who, n in pool.holders.items() if who != job.id}))
        if pool.waiting:
            tx.later(OfferSlots(pool=pool.name))


def advance(services: Services, report: CallReport) -> Instruction:
    return transact(services, partial(_advance, report=report))


def _advance(tx: Transaction, report: CallReport) -> Instruction:
    job = tx.get(Job.at(report.errand))
    if job is None or not isinstance(job.work, WorkerCall):
        return Instruction(do="succeed")
    if job.pool and job.id not in tx.require(Pool.at(job.pool)).holders:
        # An execution from before an upgrade, whose job has since got in line.
        return Instruction(do="succeed")
    if report.crash and (fault := fault_of(report.crash)) and fault.is_borne(job.failures):
        # This execution is seeing to it, so the sweep need not start another.
        tx.put(replace(job, due_at=tx.now + _PATIENCE, streamed=False, failures=job.failures + 1))
        return replace(outcomes.back_off(tx, fault, job.failures), errand=job.id)
    if not report.result and not report.crash:
        order = job.work.order
        profile = order.profile if isinstance(order, CallbackOrder) else "default"
        if not tx.services.catalog.deployed().manifest.offers(Placement(profile=profile)):
            profile = "default"
        worker = tx.services.workers.function(profile)
        return Instruction(do="work", worker=worker, order=order, errand=job.id)
    tx.delete(job)
    _give_slot_back(tx, job)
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
