"""Reading a run's board, and settling and storing it."""

from dataclasses import replace

from tidegate import limits
from tidegate.control.transaction import Transaction
from tidegate.model.jobs import Notify
from tidegate.model.lengths import OfXCom, sources
from tidegate.model.manifest import Graph, TaskSpec
from tidegate.model.runs import Progress, Run, TaskInstance
from tidegate.model.strands import Instance
from tidegate.model.topics import Topic, date_topic, run_topic
from tidegate.scheduling import lengths
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark


def progress_of(tx: Transaction, run: Run) -> Progress:
    return tx.require(Progress.at(run.dag_id, run.run_id))


def load(tx: Transaction, run: Run) -> Board:
    graph, text = tx.services.catalog.graph(run.graph), progress_of(tx, run).board
    board = Board(graph, text)
    for task in () if text else graph.tasks:
        if _is_dated_outside(run, graph, task):
            board[Instance(task.task_id)] = Mark.LEFT_OUT
    return board


def _is_dated_outside(run: Run, graph: Graph, task: TaskSpec) -> bool:
    if run.logical_date is None or run.run_type == "backfill":
        return False
    # The timetable has already kept a scheduled run within the DAG's own dates.
    bounded: list[Graph | TaskSpec] = [task] if run.run_type == "scheduled" else [task, graph]
    date = run.logical_date
    return any(not (each.start_date or date) <= date <= (each.end_date or date) for each in bounded)


def store(tx: Transaction, run: Run, board: Board) -> None:
    progress = progress_of(tx, run)
    tx.put(replace(progress, board=board.text))
    if progress.observed and board.endings != Board(board.graph, progress.board).endings:
        tx.later(Notify(topics=topics_of(run)))


def topics_of(run: Run) -> tuple[Topic, ...]:
    dated = [date_topic(run.dag_id, run.logical_date)] if run.logical_date else []
    return (run_topic(run.dag_id, run.run_id), *dated)


def record_of(tx: Transaction, run: Run, instance: Instance) -> TaskInstance:
    return tx.get(TaskInstance.at(run.dag_id, run.run_id, *instance)) or TaskInstance(
        dag_id=run.dag_id, run_id=run.run_id, task_id=instance.task_id, map_index=instance.map_index
    )


def settle(tx: Transaction, run: Run, board: Board) -> None:
    while to_expand := board.settle():
        for task in to_expand:
            _expand(tx, run, board, task)


def _expand(tx: Transaction, run: Run, board: Board, task: TaskSpec) -> None:
    assert task.expansion
    known = {source: _length(tx, run, board, source) for source in sources(task.expansion)}
    count, whole = lengths.resolve(task.expansion, known), Instance(task.task_id)
    if count is None:
        board[whole] = Mark.UPSTREAM_FAILED
    elif count > limits.INSTANCES_PER_TASK or len(board.text) + count > limits.INSTANCES_PER_RUN:
        error = (
            f"It would have {count:,} instances. The limits are {limits.INSTANCES_PER_TASK:,} "
            f"for a task and {limits.INSTANCES_PER_RUN:,} for a run. Map over batches."
        )
        tx.put(replace(record_of(tx, run, whole), state="failed", error=error, end_date=tx.now))
        board[whole] = Mark.FAILED
    else:
        board.expand(task.task_id, count)


def _length(tx: Transaction, run: Run, board: Board, source: OfXCom) -> int | None:
    succeeded = [each for each in board.instances_of(source.task_id) if board[each] is Mark.SUCCESS]
    tx.fetch(TaskInstance.at(run.dag_id, run.run_id, *each) for each in succeeded)
    pushed = [xcom for i in succeeded if (xcom := record_of(tx, run, i).xcoms.get(source.name))]
    if board.graph.task(source.task_id).expansion:
        return len(pushed)
    return pushed[0].length if pushed else None
