"""The life of a strand's execution: starting it, waking it, and replacing it when it dies."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from tidegate.control.services import Services, log
from tidegate.control.strands import remote, tokens
from tidegate.control.transaction import Transaction, transact
from tidegate.model import codec
from tidegate.model.dags import CurrentRelease
from tidegate.model.jobs import StartStrand
from tidegate.model.record import Key
from tidegate.model.runs import Progress
from tidegate.model.strands import Cursor, Instance, Report, Strand, aws_name

# A strand that should be moving and is not gets a look from the sweep after this long.
PATIENCE = timedelta(minutes=1)
# One that is rightly waiting gets a look this often, in case its execution was stopped unnoticed.
LONG_PATIENCE = timedelta(hours=1)


def add_strand(
    tx: Transaction, dag_id: str, run_id: str, instance: Instance | None = None
) -> Strand:
    """The caller starts it. If that is lost, the sweep finds a strand with no execution."""
    progress = tx.require(Progress.at(dag_id, run_id))
    strand = Strand(
        dag_id=dag_id,
        run_id=run_id,
        number=progress.strands,
        name=aws_name(f"{dag_id}-{instance.task_id if instance else run_id}", tx.unique()),
        instance=instance,
        check_at=tx.now + PATIENCE,
    )
    tx.put(replace(progress, strands=progress.strands + 1))
    tx.put(strand)
    return strand


def nudge_run(tx: Transaction, dag_id: str, run_id: str) -> None:
    """Have a running run look for tasks that can start, after a change from outside it."""
    strand = add_strand(tx, dag_id, run_id)
    tx.later(StartStrand(dag_id=dag_id, run_id=run_id, strand=strand.number))


def start(services: Services, strand: Strand, report: Report | None = None) -> None:
    report = replace(report, cursor=strand.cursor) if report else Report(cursor=strand.cursor)
    services.executions.start(strand.execution, codec.to_plain(report))


def start_stored(services: Services, keys: list[Key[Strand]]) -> None:
    for strand in services.store.get_many(keys).values():
        if strand.step == strand.handover == 0:
            start(services, strand)


def key_of(cursor: Cursor) -> Key[Strand]:
    return Strand.at(cursor.dag_id, cursor.run_id, cursor.strand)


def wake(tx: Transaction, strand: Strand) -> None:
    """Call this after committing what the strand may be waiting for, or in the same commit."""
    # Always a write: a step that is deciding to wait at this moment must fail and look again.
    tx.write(replace(strand, woken=True, check_at=min(strand.check_at, tx.now + PATIENCE)))
    if strand.doing == "await":
        tx.then(partial(tokens.resume, tx.services, strand))


def wake_stored(tx: Transaction, key: Key[Strand]) -> None:
    if strand := tx.get(key):
        wake(tx, strand)


def interrupt(tx: Transaction, strand: Strand) -> None:
    """Have the strand take a step now. Any wait but an await ends with its execution."""
    if strand.doing in ("sleep", "dispatch"):
        tx.then(partial(start, tx.services, hand_over(tx, strand)))
        tx.then(partial(tx.services.executions.stop, strand.execution))
        # A worker gives up when its token is refused, which a stop is not promised to cause.
        tx.then(partial(tokens.resume, tx.services, strand))
    else:
        wake(tx, strand)


def keep_token(services: Services, cursor: Cursor, token: str) -> None:
    """Keep the token of an execution that now waits. What it waits for may have come already."""
    key = tokens.put_away(services, token)

    def decide(tx: Transaction) -> None:
        strand = tx.get(key_of(cursor))
        if strand is None or strand.cursor != cursor or (strand.woken and strand.doing == "await"):
            tx.then(partial(services.executions.resume, token))
            return
        strand = replace(strand, token_key=key, check_at=_next_look(strand, tx.now))
        tx.put(strand)
        if strand.doing == "dispatch":
            tx.then(partial(remote.dispatch, services, strand, token))

    transact(services, decide)


def _next_look(strand: Strand, now: datetime) -> datetime:
    """For a strand whose execution is alive."""
    until = strand.instruction.until if strand.instruction else None
    if until is None or until <= now or strand.woken:
        return now + PATIENCE
    return min(until, now + LONG_PATIENCE)


def replace_dead(services: Services, key: Key[Strand], execution: str) -> None:
    """On word that an execution has ended. The word may be late, and about an earlier one."""

    def decide(tx: Transaction) -> None:
        if (strand := tx.get(key)) and strand.execution == execution:
            _replace_execution(tx, strand)

    transact(services, decide)


def stack_is_closed(tx: Transaction) -> bool:
    release = tx.get(CurrentRelease.at())
    return release is not None and release.closed


def _replace_execution(tx: Transaction, strand: Strand) -> None:
    if stack_is_closed(tx):
        return
    log.warning("Replacing an execution", extra={"execution": strand.execution})
    tx.then(partial(start, tx.services, hand_over(tx, strand)))


def look_after(services: Services, key: Key[Strand]) -> None:
    """Put right a strand that has not moved: repeat a lost callback, or replace its execution."""

    def decide(tx: Transaction) -> None:
        strand = tx.get(key)
        # Step Functions may not know yet of an execution that has only just been started.
        if strand is None or strand.check_at > tx.now:
            return
        token_missing = strand.doing in ("await", "dispatch") and not strand.has_token
        if token_missing or not services.executions.is_running(strand.execution):
            _replace_execution(tx, strand)
            return
        until = strand.instruction.until if strand.instruction else None
        if strand.doing == "dispatch":
            remote.give_up_if_lost(tx, strand)
        elif strand.doing == "await" and (strand.woken or (until and until <= tx.now)):
            tx.then(partial(tokens.resume, services, strand))
        tx.put(replace(strand, check_at=_next_look(strand, tx.now)))

    transact(services, decide)


def hand_over(tx: Transaction, strand: Strand) -> Strand:
    """Give the strand to a new execution. The old one can no longer change anything."""
    successor = replace(
        strand,
        handover=strand.handover + 1,
        step=0,
        instruction=None,
        spawned=(),
        token_key=None,
        token=None,
        check_at=tx.now + PATIENCE,
    )
    tx.put(successor)
    return successor
