"""Changing a run from outside it: clearing its tasks, and marking them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from tidegate.control.dags import read_dag
from tidegate.control.runs import boards, runs
from tidegate.control.runs.stopping import time_out as time_out
from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.control.transaction import Transaction, transact
from tidegate.model.jobs import InterruptStrands
from tidegate.model.runs import Run, TaskInstance
from tidegate.model.strands import Instance
from tidegate.scheduling.actions import MARKED, with_action
from tidegate.scheduling.board import Board
from tidegate.scheduling.selection import BAD, Selection, downstream_of, select
from tidegate.scheduling.trigger_rules import Mark


def clear(
    services: Services,
    dag_id: str,
    run_id: str,
    selection: Selection,
    *,
    latest: bool = False,
    by: str | None = None,
) -> list[Instance]:
    """Have the selected instances run again. With `latest`, on the code that is deployed now."""

    def decide(tx: Transaction) -> list[Instance]:
        return clear_in(tx, runs.require_run(tx, dag_id, run_id), selection, latest=latest, by=by)

    return transact(services, decide)


def clear_in(
    tx: Transaction, run: Run, selection: Selection, *, latest: bool = False, by: str | None = None
) -> list[Instance]:
    board = boards.load(tx, run)
    instances = select(run, board, selection)
    if instances or selection.everything:
        board.clear(instances)
        if latest:
            dag = read_dag(tx, run.dag_id)
            run = replace(run, graph=dag.spec.graph, code=dag.manifest.code)
            board = boards.move(tx, run, board)
        if run.stopped and not run.ended:
            run = replace(run, stopped=None, error=None)
        run = with_action(run, "cleared", by, tx.now, None if selection.everything else instances)
        _go_on(tx, run, board, instances)
    return instances


def mark_tasks(
    services: Services,
    dag_id: str,
    run_id: str,
    selection: Selection,
    state: Literal["success", "failed", "skipped"],
    by: str | None = None,
) -> list[Instance]:
    """What failed downstream is judged anew. A task that is marked publishes nothing."""

    def decide(tx: Transaction) -> list[Instance]:
        run = runs.require_run(tx, dag_id, run_id)
        board, mark = boards.load(tx, run), Mark[state.upper()]
        instances = [each for each in select(run, board, selection) if board[each] is not mark]
        for instance in instances:
            board[instance] = mark
        after = downstream_of(board, instances) - set(instances)
        cleared = [each for each in after if each in board and board[each] in BAD]
        board.clear(cleared)
        if instances:
            _go_on(tx, with_action(run, MARKED[state], by, tx.now, instances), board, cleared)
        return instances

    return transact(services, decide)


def _go_on(tx: Transaction, run: Run, board: Board, cleared: Iterable[Instance]) -> None:
    _skip_again(tx, run, board, {each.task_id for each in cleared} & board.graph.positions.keys())
    boards.settle(tx, run, board)
    boards.store(tx, run, board)
    run = replace(run, cleared=True)
    if run.ended:
        run = runs.reopened(run, tx.now)
        runs.queue_run(tx, run)
    elif run.state == "running":
        strands.nudge_run(tx, run.dag_id, run.run_id)
        tx.later(InterruptStrands(dag_id=run.dag_id, run_id=run.run_id))
    tx.put(run)


def _skip_again(tx: Transaction, run: Run, board: Board, cleared: set[str]) -> None:
    """A branch that is not cleared itself has still made its choice."""
    if Mark.SUCCESS not in board.text:
        return
    for record in tx.services.store.query(TaskInstance.of_run(run.dag_id, run.run_id), page=1000):
        board.skip_as_chosen(record, cleared)


def set_note(services: Services, dag_id: str, run_id: str, note: str | None) -> Run:
    def decide(tx: Transaction) -> Run:
        run = replace(runs.require_run(tx, dag_id, run_id), note=note)
        tx.put(run)
        return run

    return transact(services, decide)
