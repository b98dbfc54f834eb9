"""Changing a run from outside it: clearing its tasks, marking them, and ending it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from tidegate.control.dags import read_dag
from tidegate.control.runs import boards, runs
from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import NotFound
from tidegate.model.jobs import InterruptStrands, TimeOutRun
from tidegate.model.manifest import Graph
from tidegate.model.runs import Run, TaskInstance
from tidegate.model.strands import Instance
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark

_BAD = (Mark.FAILED, Mark.UPSTREAM_FAILED)


@dataclass(frozen=True, kw_only=True)
class Selection:
    # A task id stands for all its instances. None selects the whole run.
    tasks: tuple[str | Instance, ...] | None = None
    downstream: bool = False
    upstream: bool = False
    # As in Airflow, a task that is cleared brings its setups along, and their teardowns.
    with_setups: bool = True
    only_failed: bool = False
    only_running: bool = False

    @property
    def everything(self) -> bool:
        return self.tasks is None and not self.only_failed and not self.only_running


def select(run: Run, board: Board, selection: Selection) -> list[Instance]:
    graph = board.graph
    # A cancel or a time-out skips what had not run. Left so, the run would succeed without it.
    failed = (*_BAD, Mark.SKIPPED) if run.error else _BAD
    named = graph.positions if selection.tasks is None else selection.tasks
    chosen: set[Instance] = set()
    for each in named:
        task_id = each if isinstance(each, str) else each.task_id
        if task_id not in graph.positions or (not isinstance(each, str) and each not in board):
            shown = each if isinstance(each, str) else f"{task_id}[{each.map_index}]"
            raise NotFound(f"This run of {graph.dag_id!r} has no task {shown!r}.")
        chosen.update(board.instances_of(each) if isinstance(each, str) else [each])
    for task_id in _relatives(graph, {each.task_id for each in chosen}, selection):
        chosen.update(board.instances_of(task_id))
    return [
        each
        for each in board.instances()
        if each in chosen
        and (not selection.only_failed or board[each] in failed)
        and (not selection.only_running or board[each] in (Mark.ACTIVE, Mark.WAITING))
    ]


def _relatives(graph: Graph, task_ids: set[str], selection: Selection) -> set[str]:
    found = graph.descendants(task_ids) if selection.downstream else set()
    found |= graph.ancestors(task_ids) if selection.upstream else set()
    if not selection.with_setups:
        return found
    tasks = [graph.task(task_id) for task_id in task_ids | found]
    nearby = {other for task in tasks for other in (*task.upstream, *task.setups)}
    setups = {other for other in nearby | task_ids if graph.task(other).is_setup}
    ends = {
        end for setup in setups for end in graph.downstream[setup] if graph.task(end).is_teardown
    }
    return found | (setups - task_ids) | ends


def clear(
    services: Services, dag_id: str, run_id: str, selection: Selection, *, latest: bool = False
) -> list[Instance]:
    """Have the selected instances run again. With `latest`, on the code that is deployed now."""

    def decide(tx: Transaction) -> list[Instance]:
        return clear_in(tx, runs.require_run(tx, dag_id, run_id), selection, latest=latest)

    return transact(services, decide)


def clear_in(
    tx: Transaction, run: Run, selection: Selection, *, latest: bool = False
) -> list[Instance]:
    board = boards.load(tx, run)
    instances = select(run, board, selection)
    if instances or selection.everything:
        board.clear(instances)
        if latest:
            dag = read_dag(tx, run.dag_id)
            run = replace(run, graph=dag.spec.graph, code=dag.manifest.code)
            board = board.moved_to(tx.services.catalog.graph(run.graph))
        _go_on(tx, run, board, instances)
    return instances


def mark_tasks(
    services: Services,
    dag_id: str,
    run_id: str,
    selection: Selection,
    state: Literal["success", "failed", "skipped"],
) -> list[Instance]:
    """What failed downstream is judged anew. A task that is marked publishes nothing."""

    def decide(tx: Transaction) -> list[Instance]:
        run = runs.require_run(tx, dag_id, run_id)
        board, mark = boards.load(tx, run), Mark[state.upper()]
        instances = [each for each in select(run, board, selection) if board[each] is not mark]
        for instance in instances:
            board[instance] = mark
        after = board.graph.descendants({each.task_id for each in instances})
        marked = set(instances)
        failed = [i for task in after for i in board.instances_of(task) if board[i] in _BAD]
        cleared = [instance for instance in failed if instance not in marked]
        board.clear(cleared)
        if instances:
            _go_on(tx, run, board, cleared)
        return instances

    return transact(services, decide)


def _go_on(tx: Transaction, run: Run, board: Board, cleared: Iterable[Instance]) -> None:
    _skip_again(tx, run, board, {instance.task_id for instance in cleared})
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
        if record.skipped and board.is_current(record):
            board.skip(Instance(record.task_id, record.map_index), cleared & set(record.skipped))


def mark_run(
    services: Services, dag_id: str, run_id: str, state: Literal["success", "failed"]
) -> Run:
    """Marking a run failed cancels it. A worker that is running is not stopped, but is ignored."""

    def decide(tx: Transaction) -> Run:
        run = runs.require_run(tx, dag_id, run_id)
        board = boards.load(tx, run)
        if state == "success":
            for instance in list(board.instances()):
                board[instance] = Mark.SUCCESS
        else:
            board.stop(Mark.FAILED, Mark.SKIPPED)
        boards.store(tx, run, board)
        run = replace(run, error="It was cancelled." if state == "failed" else None)
        if run.ended:
            tx.put(replace(run, state=state, error=None))
            return tx.require(run.key)
        if run.state == "queued":
            tx.delete(tx.get(runs.place_in_line(run).key) or runs.place_in_line(run))
        return runs.end_run(tx, run, state, announce=False)

    return transact(services, decide)


def time_out(services: Services, work: TimeOutRun) -> None:
    def decide(tx: Transaction) -> None:
        run = tx.get(Run.at(work.dag_id, work.run_id))
        if run and run.state == "running" and run.generation == work.generation:
            board = boards.load(tx, run)
            board.stop(Mark.SKIPPED, Mark.SKIPPED)
            boards.store(tx, run, board)
            error = f"It ran past its dagrun_timeout of {board.graph.timeout}."
            runs.end_run(tx, replace(run, error=error), "failed")

    transact(services, decide)


def set_note(services: Services, dag_id: str, run_id: str, note: str | None) -> Run:
    def decide(tx: Transaction) -> Run:
        run = replace(runs.require_run(tx, dag_id, run_id), note=note)
        tx.put(run)
        return run

    return transact(services, decide)
