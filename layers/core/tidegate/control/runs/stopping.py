"""Ending a run from outside it. Its teardowns still run, and it ends when they have."""

from dataclasses import replace
from functools import partial
from typing import Literal

from tidegate.control.runs import boards, runs
from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.control.transaction import Transaction, transact
from tidegate.model.jobs import InterruptStrands, TimeOutRun, WorkerCall
from tidegate.model.orders import CallbackOrder, WorkOrder
from tidegate.model.runs import Run, TaskInstance
from tidegate.model.strands import Instance
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark

_CANCELLED = "It was cancelled."


def mark_run(
    services: Services, dag_id: str, run_id: str, state: Literal["success", "failed"]
) -> Run:
    """Marking a run failed cancels it. What a worker that is running reports is ignored."""

    def decide(tx: Transaction) -> Run:
        run = runs.require_run(tx, dag_id, run_id)
        board = boards.load(tx, run)
        board.stop(Mark[state.upper()], Mark.SKIPPED, spare_teardowns=run.state == "running")
        boards.settle(tx, run, board)
        # Only now, since a teardown must not take a setup that never ran for one that did.
        for instance in list(board.instances()) if state == "success" else ():
            if not board.graph.task(instance.task_id).is_teardown:
                board[instance] = Mark.SUCCESS
        boards.store(tx, run, board)
        if run.ended:
            tx.put(replace(run, state=state, error=None))
            return tx.require(run.key)
        if run.state == "queued":
            tx.delete(tx.get(runs.place_in_line(run).key) or runs.place_in_line(run))
        if state == "success":
            return _stop(tx, replace(run, stopping="marked_success", error=None), board)
        return _stop(tx, replace(run, stopping="cancelled", error=_CANCELLED), board)

    return transact(services, decide)


def time_out(services: Services, work: TimeOutRun) -> None:
    def decide(tx: Transaction) -> None:
        run = tx.get(Run.at(work.dag_id, work.run_id))
        if not run or run.state != "running" or run.stopping or run.generation != work.generation:
            return
        board = boards.load(tx, run)
        board.stop(Mark.SKIPPED, Mark.SKIPPED, spare_teardowns=True)
        boards.settle(tx, run, board)
        boards.store(tx, run, board)
        error = f"It ran past its dagrun_timeout of {board.graph.timeout}."
        _stop(tx, replace(run, stopping="timed_out", error=error), board)

    transact(services, decide)


def _stop(tx: Transaction, run: Run, board: Board) -> Run:
    if run.state == "running":
        tx.later(InterruptStrands(dag_id=run.dag_id, run_id=run.run_id))
    if (state := board.run_state) != "running":
        return runs.end_run(tx, run, state)
    strands.nudge_run(tx, run.dag_id, run.run_id)
    tx.put(run)
    return run


def end_failed_tries(services: Services, dag_id: str, run_id: str) -> None:
    """End the tries that were under way when they were marked failed, and call their callbacks."""

    def decide(tx: Transaction, instance: Instance) -> None:
        run = tx.require(Run.at(dag_id, run_id))
        board, record = boards.load(tx, run), boards.record_of(tx, run, instance)
        if not _was_cut_short(board, record):
            return
        error = run.error or "It was marked failed, or stopped by fail_fast."
        ended = replace(record, state="failed", strand=None, deferral=None, waiting_for=None)
        tx.put(ended if record.end_date else replace(ended, end_date=tx.now, error=error))
        tx.check(boards.progress_of(tx, run))
        if board.graph.task(record.task_id).has_callbacks:
            attempt = WorkOrder(
                dag_id=dag_id,
                run_id=run_id,
                task_id=record.task_id,
                map_index=record.map_index,
                try_number=record.try_number,
                max_tries=record.max_tries,
                code=run.code,
                file=board.graph.file,
            )
            tx.later(WorkerCall(order=CallbackOrder.after(attempt, "failed", error)))

    reads = Transaction(services)
    if (run := reads.get(Run.at(dag_id, run_id))) is None:
        return
    board = boards.load(reads, run)
    failed = (TaskInstance.at(dag_id, run_id, *each) for each in board.instances(Mark.FAILED))
    for record in services.store.get_many(failed).values():
        if _was_cut_short(board, record):
            transact(services, partial(decide, instance=Instance(record.task_id, record.map_index)))


def _was_cut_short(board: Board, record: TaskInstance) -> bool:
    instance = Instance(record.task_id, record.map_index)
    under_way = bool(record.start_date) and record.state not in ("success", "failed", "skipped")
    return under_way and instance in board and board[instance] is Mark.FAILED
