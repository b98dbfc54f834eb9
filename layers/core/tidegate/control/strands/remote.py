"""Tries that run outside Lambda: on a queue's worker or in a container, reporting by task token."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from tidegate import limits
from tidegate.control.services import Services
from tidegate.control.strands import tokens
from tidegate.control.transaction import Transaction, transact
from tidegate.model import codec
from tidegate.model.jobs import StopContainer
from tidegate.model.manifest import TaskSpec
from tidegate.model.orders import WorkOrder
from tidegate.model.strands import Instruction, Strand
from tidegate.ports import NotStarted
from tidegate.scheduling.placing import removal_of

# SQS keeps a message for 14 days at most, and an execution lasts a year.
_LONGEST = {"queue": timedelta(days=13), "container": timedelta(days=limits.CONTAINER_TRY_DAYS)}
# Fargate has this long to start a container, which then sends a heartbeat every minute.
CONTAINER_SILENCE = timedelta(minutes=10)
PROFILE_REMOVED = "ProfileRemoved"


def instruction_for(task: TaskSpec, order: WorkOrder) -> Instruction:
    placement = task.placement
    timeout = _LONGEST[placement.executor]
    if placement.executor == "container" and task.execution_timeout:
        timeout = min(timeout, task.execution_timeout + 2 * CONTAINER_SILENCE)
    # A message may wait long for a worker. SQS hands it to another if that one falls silent.
    silence = CONTAINER_SILENCE if placement.executor == "container" else timeout
    return Instruction(
        do="dispatch",
        order=order,
        placement=placement,
        timeout=int(timeout.total_seconds()) + 1,
        heartbeat=int(silence.total_seconds()),
    )


def dispatch(services: Services, strand: Strand, token: str) -> None:
    instruction = strand.instruction
    assert instruction and instruction.placement
    name = f"{strand.execution}-{strand.step}"
    order = codec.to_plain(instruction.order)
    try:
        container = services.workers.dispatch(instruction.placement, order, token, name)
    except NotStarted as refusal:
        # Raising would get there too, but count as an error of the runner's, and sound its alarm.
        services.executions.fail(token, refusal.error, str(refusal))
        return

    def remember(tx: Transaction) -> None:
        current = tx.get(strand.key)
        if current and current.token_key == strand.token_key:
            tx.put(replace(current, dispatched=True, container=container))
        elif container:
            tx.later(StopContainer(container=container))

    transact(services, remember)


def give_up_if_lost(tx: Transaction, strand: Strand) -> None:
    """Sooner and surer than waiting for the heartbeat to be missed."""
    error, placement = "WorkerLost", strand.instruction.placement if strand.instruction else None
    why = None if strand.dispatched else "It was never handed to its executor."
    if strand.container:
        why = tx.services.workers.why_stopped(strand.container)
    elif placement and not tx.services.catalog.deployed().manifest.offers(placement):
        # Its message went with the queue.
        error, why = PROFILE_REMOVED, removal_of(placement)
    if why:
        tx.then(partial(tokens.fail, tx.services, strand, error, why))
