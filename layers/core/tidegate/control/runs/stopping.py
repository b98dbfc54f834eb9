"""Ending a run from outside it. Its teardowns still run, and it ends when they have."""

from dataclasses import replace
from functools import partial
from typing import Literal

from tidegate.control.runs import boards, runs
from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import AlreadyExists
from tidegate.model.jobs import CloseRun, InterruptStrands, TimeOutRun, WorkerCall
from tidegate.model.orders import CallbackOrder
from tidegate.model.runs import Run, TaskInstance, TaskState
from tidegate.model.strands import Instance
from tidegate.scheduling import actions
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark

_CANCELLED = "It was cancelled."
_UNDER_WAY = (Mark.ACTIVE, Mark.WAITING, Mark.RESUMING)
_ENDINGS: dict[Mark, TaskState] = {
    Mark.SUCCESS: "success",
    Mark.FAILED: "failed",
    Mark.SKIPPED: "skipped",
}


def cancel_run(services: Services, dag_id: str, run_id: str, by: str | None = None) -> Run:
    """Unlike marking it failed, this leaves a run alone that has ended in the meantime."""

    def decide(tx: Transaction) -> Run:
        run = runs.require_run(tx, dag_id, run_id)
        if run.ended:
            ending = "cancelled" if run.cancelled else run.state
            raise AlreadyExists(f"This run has already ended ({ending}), and was left as it is.")
        return _mark(tx, run, "failed", by)

    return transact(services, decide)


def mark_run(
    services: Services,
    dag_id: str,
    run_id: str,
    state: Literal["success", "failed"],
    by: str | None = None,
) -> Run:
    """Marking a run failed cancels it. What a worker that is running reports is ignored."""
    return transact(services, lambda tx: _mark(tx, runs.require_run(tx, dag_id, run_id), state, by))


def _mark(tx: Transaction, run: Run, state: Literal["success", "failed"], by: str | None) -> Run:
    board = boards.load(tx, run)
    board.stop(Mark[state.upper()], Mark.SKIPPED, spare_teardowns=run.state == "running")
    boards.settle(tx, run, board)
    # Only now, since a teardown must not take a setup that never ran for one that did.
    for instance in list(board.instances()) if state == "success" else ():
        if not board.graph.task(instance.task_id).is_teardown:
            board[instance] = Mark.SUCCESS
    boards.store(tx, run, board)
    cancels = state == "failed" and not run.ended
    run = actions.with_action(run, "cancelled" if cancels else actions.MARKED[state], by, tx.now)
    if run.ended:
        tx.put(replace(run, state=state, error=None, stopped=None))
        if state != run.state:
            dag_id, run_id, generation = run.dag_id, run.run_id, run.generation
            tx.later(CloseRun(dag_id=dag_id, run_id=run_id, generation=generation, state=state))
        return tx.require(run.key)
    if run.state == "queued":
        tx.delete(tx.get(runs.place_in_line(run).key) or runs.place_in_line(run))
    if cancels:
        return _stop(tx, replace(run, stopped="cancelled", error=_CANCELLED), board)
    return _stop(tx, replace(run, stopped="marked_success", error=None), board)


def time_out(services: Services, work: TimeOutRun) -> None:
    def decide(tx: Transaction) -> None:
        run = tx.get(Run.at(work.dag_id, work.run_id))
        if not run or run.state != "running" or run.stopped or run.generation != work.generation:
            return
        board = boards.load(tx, run)
        board.stop(Mark.SKIPPED, Mark.SKIPPED, spare_teardowns=True)
        boards.settle(tx, run, board)
        boards.store(tx, run, board)
        error = f"It ran past its dagrun_timeout of {board.graph.timeout}."
        _stop(tx, replace(run, stopped="timed_out", error=error), board)

    transact(services, decide)


def _stop(tx: Transaction, run: Run, board: Board) -> Run:
    if run.state == "running":
        tx.later(InterruptStrands(dag_id=run.dag_id, run_id=run.run_id))
    if (state := board.run_state) != "running":
        return runs.end_run(tx, run, state)
    strands.nudge_run(tx, run.dag_id, run.run_id)
    tx.put(run)
    return run


def end_marked_tries(services: Services, dag_id: str, run_id: str) -> None:
    """End the tries that a mark or a clear has cut short, with callbacks for the failed."""
    reads = Transaction(services)
    if (run := reads.get(Run.at(dag_id, run_id))) is None:
        return
    board = boards.view(reads, run)
    for record in services.store.query(TaskInstance.of_run(dag_id, run_id), page=1000):
        if _marked_as(board, record):
            transact(services, partial(_end_marked_try, seen=record))
        elif _is_cleared_in_wait(board, record):
            transact(services, partial(_end_cleared_wait, seen=record))


def kill_wait(tx: Transaction, run: Run, board: Board, record: TaskInstance) -> None:
    """Call this in the commit that takes the wait from the record, so that it happens once."""
    if not (record.deferral and record.deferral.killable):
        return
    attempt = record.order(run.code, board.graph.file)
    attempt = replace(attempt, deferrals=record.deferrals, memory=record.deferral.memory)
    order = CallbackOrder.after(attempt, "killed", "Its wait was cut short.")
    # Only its own profile may have the rights to stop the job.
    placement = board.graph.task(record.task_id).placed(moved=record.moved).placement
    if placement.executor == "lambda":
        order = replace(order, profile=placement.profile)
    tx.later(WorkerCall(order=order))


def _is_cleared_in_wait(board: Board, record: TaskInstance) -> bool:
    if not record.deferral or record.task_id not in board.graph.positions:
        return False
    instance = Instance(record.task_id, record.map_index)
    return instance not in board or board[instance] not in _UNDER_WAY


def _end_cleared_wait(tx: Transaction, seen: TaskInstance) -> None:
    run, record = tx.require(Run.at(seen.dag_id, seen.run_id)), tx.require(seen.key)
    if _is_cleared_in_wait(board := boards.load(tx, run), record):
        kill_wait(tx, run, board, record)
        tx.put(replace(record, deferral=None, waiting_for=None))
        tx.check(boards.progress_of(tx, run))


def _end_marked_try(tx: Transaction, seen: TaskInstance) -> None:
    run, record = tx.require(Run.at(seen.dag_id, seen.run_id)), tx.require(seen.key)
    board = boards.load(tx, run)
    if (state := _marked_as(board, record)) is None:
        return
    reason = run.error or "It was marked, or stopped by fail_fast."
    record = replace(record, action=actions.interruption(run, record))
    kill_wait(tx, run, board, record)
    if not record.end_date:
        record = replace(record, end_date=tx.now, error=reason if state == "failed" else None)
    tx.put(replace(record, state=state, strand=None, deferral=None, waiting_for=None))
    tx.check(boards.progress_of(tx, run))
    if state == "failed" and board.graph.task(record.task_id).has_callbacks:
        attempt = record.order(run.code, board.graph.file)
        tx.later(WorkerCall(order=CallbackOrder.after(attempt, "failed", reason)))


def _marked_as(board: Board, record: TaskInstance) -> TaskState | None:
    """The state that it was given from outside, if it still has a try under way."""
    instance = Instance(record.task_id, record.map_index)
    if record.start_date and record.state not in _ENDINGS.values() and instance in board:
        return _ENDINGS.get(board[instance])
    return None
