"""Reading a run's board, and settling and storing it."""

from dataclasses import replace

from tidegate.control.transaction import Transaction
from tidegate.model.jobs import Notify
from tidegate.model.lengths import OfXCom, sources
from tidegate.model.manifest import Graph, TaskSpec
from tidegate.model.runs import Progress, Run, TaskInstance
from tidegate.model.strands import Instance
from tidegate.model.topics import Topic, date_topic, run_topic
from tidegate.ports import Conflict
from tidegate.scheduling import lengths
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark


def progress_of(tx: Transaction, run: Run) -> Progress:
    return tx.require(Progress.at(run.dag_id, run.run_id))


def load(tx: Transaction, run: Run) -> Board:
    """The board to decide by, which must be that of the run as it was read."""
    if progress_of(tx, run).graph not in (None, run.graph):
        raise Conflict("The run has just been moved to other code")
    return view(tx, run)


def view(tx: Transaction, run: Run) -> Board:
    progress = progress_of(tx, run)
    graph, text = tx.services.catalog.graph(progress.graph or run.graph), progress.board
    board = Board(graph, text)
    for task in () if text else graph.tasks:
        if _is_dated_outside(run, graph, task):
            board.leave_out(task.task_id)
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
    tx.put(replace(progress, board=board.text, graph=run.graph))
    if progress.observed and board.endings != Board(board.graph, progress.board).endings:
        tx.later(Notify(topics=topics_of(run)))


def move(tx: Transaction, run: Run, board: Board) -> Board:
    """Lays the board out for the graph that `run` has been given."""
    graph, progress = tx.services.catalog.graph(run.graph), progress_of(tx, run)
    stored = Board(board.graph, progress.board).moved_to(graph)
    tx.put(replace(progress, board=stored.text, graph=run.graph))
    return board.moved_to(graph)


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
    if (shape := lengths.shape(task, known)) is None:
        board[Instance(task.task_id)] = Mark.UPSTREAM_FAILED
        return
    board.expand(task.task_id, *shape)
    # Instances of a mapped branch may have chosen before there was anything to skip.
    above = board.graph.ancestors([task.task_id]) if task.mapped_group else ()
    grouped = (each for each in above if board.graph.task(each).mapped_group)
    for branch in filter(board.is_expanded, {*task.upstream, *grouped}):
        for record in _successes(tx, run, board, branch):
            board.skip_as_chosen(record, [task.task_id])


def _length(tx: Transaction, run: Run, board: Board, source: OfXCom) -> int | None:
    records = _successes(tx, run, board, source.task_id)
    givers = [each for each in records if source.name in each.xcoms and board.is_current(each)]
    if not board.is_expanded(source.task_id):
        return givers[0].xcoms[source.name].length if givers else None
    progress, indexes = progress_of(tx, run), (record.map_index for record in givers)
    tx.put(replace(progress, givers=lengths.with_givers(progress, source, indexes)))
    return len(givers)


def _successes(tx: Transaction, run: Run, board: Board, task_id: str) -> list[TaskInstance]:
    succeeded = [each for each in board.instances_of(task_id) if board[each] is Mark.SUCCESS]
    tx.fetch(TaskInstance.at(run.dag_id, run.run_id, *each) for each in succeeded)
    return [record_of(tx, run, each) for each in succeeded]
