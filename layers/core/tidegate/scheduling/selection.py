"""Which of a run's task instances a request to clear or to mark reaches."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tidegate.errors import NotFound
from tidegate.model.runs import Run
from tidegate.model.strands import Instance
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark

BAD = (Mark.FAILED, Mark.UPSTREAM_FAILED)


@dataclass(frozen=True, kw_only=True)
class Selection:
    # A task id stands for all its instances. None selects the whole run.
    tasks: tuple[str | Instance, ...] | None = None
    downstream: bool = False
    upstream: bool = False
    # As in Airflow, a task that is cleared brings its setups along, and their teardowns. One that
    # is marked brings no setup, and passes over the teardowns among its relatives.
    with_setups: bool = True
    only_failed: bool = False
    only_running: bool = False

    @property
    def everything(self) -> bool:
        return self.tasks is None and not self.only_failed and not self.only_running


def select(run: Run, board: Board, selection: Selection) -> list[Instance]:
    named = _named(board, selection)
    relatives = downstream_of(board, named) if selection.downstream else set()
    relatives |= upstream_of(board, named) if selection.upstream else set()
    if not selection.with_setups:
        relatives = {each for each in relatives if not board.graph.task(each.task_id).is_teardown}
    elif selection.tasks is not None:
        relatives |= _setups_and_teardowns(board, named | relatives)
    # Whatever stops a run skips what had not run. Left so, the run would succeed without it.
    failed = (*BAD, Mark.SKIPPED) if run.error or board.failed_fast else BAD
    return [
        each
        for each in board.instances()
        if (each in named or each in relatives)
        and (not selection.only_failed or board[each] in failed)
        and (not selection.only_running or board[each] in (Mark.ACTIVE, Mark.WAITING))
    ]


def downstream_of(board: Board, instances: Iterable[Instance]) -> set[Instance]:
    graph = board.graph
    return _reached(board, instances, graph.positions, graph.downstream.__getitem__)


def upstream_of(board: Board, instances: Iterable[Instance]) -> set[Instance]:
    graph = board.graph
    return _reached(board, instances, reversed(graph.positions), lambda t: graph.task(t).upstream)


def _named(board: Board, selection: Selection) -> set[Instance]:
    graph, named = board.graph, set()
    for each in graph.positions if selection.tasks is None else selection.tasks:
        if each not in graph.positions if isinstance(each, str) else each not in board:
            shown = each if isinstance(each, str) else f"{each.task_id}[{each.map_index}]"
            raise NotFound(f"This run of {graph.dag_id!r} has no task {shown!r}.")
        named.update(board.instances_of(each) if isinstance(each, str) else [each])
    return named


def _setups_and_teardowns(board: Board, chosen: set[Instance]) -> set[Instance]:
    graph = board.graph

    def setups(task_id: str) -> Iterable[str]:
        task = graph.task(task_id)
        return (each for each in (*task.upstream, *task.setups) if graph.task(each).is_setup)

    def teardowns(task_id: str) -> Iterable[str]:
        after = graph.downstream[task_id] if graph.task(task_id).is_setup else ()
        return (each for each in after if graph.task(each).is_teardown)

    found = _one_step(board, chosen, setups)
    return found | _one_step(board, chosen | found, teardowns)


_Neighbours = Callable[[str], Iterable[str]]


def _reached(
    board: Board, start: Iterable[Instance], order: Iterable[str], neighbours: _Neighbours
) -> set[Instance]:
    """`order` has each task before its neighbours, so one pass finds all."""
    own, found = _by_task(start), defaultdict[str, set[int]](set)
    for task_id in order:
        if indexes := own[task_id] | found[task_id]:
            for other in neighbours(task_id):
                found[other] |= _partners(board, task_id, indexes, other)
    return {Instance(task_id, index) for task_id, indexes in found.items() for index in indexes}


def _one_step(board: Board, start: Iterable[Instance], neighbours: _Neighbours) -> set[Instance]:
    return {
        Instance(other, index)
        for task_id, indexes in _by_task(start).items()
        for other in neighbours(task_id)
        for index in _partners(board, task_id, indexes, other)
    }


def _partners(board: Board, task_id: str, indexes: set[int], other_id: str) -> set[int]:
    return set().union(*{board.partners(Instance(task_id, index), other_id) for index in indexes})


def _by_task(instances: Iterable[Instance]) -> dict[str, set[int]]:
    found = defaultdict(set)
    for task_id, index in instances:
        found[task_id].add(index)
    return found
