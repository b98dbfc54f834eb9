"""Task instances: the run's board says which there are, and an item adds the details."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TypeVar

from tidegate.control.runs import boards
from tidegate.control.runs.runs import require_run
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.control.views.paging import Page, Row, Selection, page_of, page_through
from tidegate.control.views.runs import RunScope, runs_in
from tidegate.errors import NotFound
from tidegate.model.manifest import TaskSpec
from tidegate.model.orders import UNMAPPED
from tidegate.model.runs import Progress, Run, TaskInstance, TaskState
from tidegate.model.strands import Instance
from tidegate.scheduling import actions
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark

T = TypeVar("T")

_RUNS_AT_ONCE = 50
_INSTANCES_AT_ONCE = 500
# The item has the last word only while a strand is seeing the instance through.
_STATE_OF: dict[Mark, TaskState | None] = {
    Mark.PENDING: None,
    Mark.READY: "scheduled",
    Mark.SUCCESS: "success",
    Mark.FAILED: "failed",
    Mark.SKIPPED: "skipped",
    Mark.UPSTREAM_FAILED: "upstream_failed",
}


@dataclass(frozen=True)
class InstanceView:
    run: Run
    task: TaskSpec
    # With the state that is shown. It is made up for an instance that never ran.
    record: TaskInstance

    @property
    def cancelled(self) -> bool:
        """Airflow calls it failed, though somebody stopped it."""
        action = self.record.action
        return self.record.state == "failed" and bool(action and action.kind != "marked_failed")


@dataclass(frozen=True, kw_only=True)
class InstanceScope:
    runs: RunScope
    run_id: str | None = None
    task_id: str | None = None


@dataclass(frozen=True)
class _Place:
    run: Run
    board: Board
    instance: Instance

    @property
    def task(self) -> TaskSpec:
        return self.board.graph.task(self.instance.task_id)

    @property
    def mark(self) -> Mark:
        if self.instance not in self.board:
            # A mapped task that is cleared has no instances until it is expanded again.
            return Mark.PENDING
        return self.board[self.instance]


def get_instance(services: Services, dag_id: str, run_id: str, instance: Instance) -> InstanceView:
    places = _places_in_run(services, dag_id, run_id, instance.task_id)
    if found := [place for place in places if place.instance == instance]:
        return _views(services, found)[0]
    if not places:
        raise NotFound(f"This run is dated outside the dates of task {instance.task_id!r}.")
    if instance.map_index == UNMAPPED:
        raise NotFound(f"Task {instance.task_id!r} is mapped. Give a map_index.")
    raise NotFound(f"Task {instance.task_id!r} has no map index {instance.map_index} in this run.")


def whole_run(services: Services, dag_id: str, run_id: str) -> tuple[Run, list[InstanceView]]:
    run, board = _run_and_board(services, dag_id, run_id)
    return run, _views(services, _places(run, board, None))


def require_task(services: Services, dag_id: str, run_id: str, task_id: str) -> None:
    _places_in_run(services, dag_id, run_id, task_id)


def get_tried(services: Services, dag_id: str, run_id: str, instance: Instance) -> InstanceView:
    """Also an instance that a clear has taken off the board, whose tries and logs remain."""
    stored = services.store.get(TaskInstance.at(dag_id, run_id, *instance))
    views = views_of(services, dag_id, run_id, [instance]) if stored else []
    return views[0] if views else get_instance(services, dag_id, run_id, instance)


def views_of(
    services: Services, dag_id: str, run_id: str, instances: Sequence[Instance]
) -> list[InstanceView]:
    """Without those whose task the run's version of the DAG no longer has."""
    run, board = _run_and_board(services, dag_id, run_id)
    known = [each for each in instances if each.task_id in board.graph.positions]
    return _views(services, [_Place(run, board, each) for each in known])


def under_way(services: Services, run: Run, most: int) -> list[InstanceView]:
    """Some of the instances that have begun or could, those that wait first."""
    board = boards.view(Transaction(services), run)
    marks = (Mark.WAITING, Mark.ACTIVE, Mark.RESUMING, Mark.READY)
    some = islice((each for mark in marks for each in board.instances(mark)), most)
    return _views(services, [_Place(run, board, each) for each in some])


def tries(view: InstanceView) -> list[InstanceView]:
    """The instance as each of its tries left it, oldest first."""
    record = view.record
    past = [
        replace(
            record,
            try_number=made.try_number,
            state=made.state,
            scheduled_at=None,
            start_date=made.start_date,
            end_date=made.end_date,
            error=made.error,
            deferred_at=made.deferred_at,
            resumed_at=made.resumed_at,
            waiting_for=None,
            action=made.action,
        )
        for made in record.past_tries
    ]
    if record.state in (None, "scheduled", "up_for_retry") and record.end_date:
        # The instance is between two tries, and the last is archived only when the next begins.
        record = replace(record, state="failed" if record.error else "success")
    elif record.retry_at:
        # It was marked while it waited for its retry, which leaves the try as it ended.
        record = replace(record, state="failed", action=None)
    # A try that Lambda had no room for is taken back, which leaves the number of the one before.
    current = [] if past and past[-1].try_number == record.try_number else [record]
    return [replace(view, record=made) for made in (*past, *current)]


def get_try(view: InstanceView, try_number: int) -> InstanceView:
    for made in tries(view):
        if made.record.try_number == try_number:
            return made
    raise NotFound(f"Task {view.task.task_id!r} has no try {try_number} in this run.")


def list_instances(
    services: Services, scope: InstanceScope, selection: Selection[InstanceView]
) -> Page[InstanceView]:
    return list_parts(services, scope, selection, lambda view: [view])


def list_parts(
    services: Services,
    scope: InstanceScope,
    selection: Selection[T],
    parts: Callable[[InstanceView], Sequence[T]],
) -> Page[T]:
    """What `parts` finds in each instance: run by run, and within a run in the graph's order."""
    if scope.runs.dag_id and scope.run_id:
        places = _places_in_run(services, scope.runs.dag_id, scope.run_id, scope.task_id)
        views = _views(services, places)
        return page_of((part for view in views for part in parts(view)), selection)
    return page_through(partial(_rows, services, scope, parts), selection)


def _rows(
    services: Services,
    scope: InstanceScope,
    parts: Callable[[InstanceView], Sequence[T]],
    after: str | None,
    descending: bool,
) -> Iterator[Row[T]]:
    listing = runs_in(services, scope.runs)
    runs = listing.records(after and after.rpartition(" ")[0], descending)
    for run, views in _views_by_run(services, scope, runs):
        # A run with nothing to show still gives a row, so that reading it counts.
        found: list[T | None] = [part for view in views for part in parts(view)]
        prefix = listing.position(run)
        rows = [(f"{prefix} {number:09}", part) for number, part in enumerate(found or [None])]
        for position, part in reversed(rows) if descending else rows:
            if after is None or (position < after if descending else position > after):
                yield position, part


def _views_by_run(
    services: Services, scope: InstanceScope, runs: Iterator[Run]
) -> Iterator[tuple[Run, list[InstanceView]]]:
    """Small runs share their requests, and large ones are not read before they are needed."""
    while some := list(islice(runs, _RUNS_AT_ONCE)):
        wanted = [run for run in some if scope.run_id in (None, run.run_id)]
        stored = services.store.get_many(Progress.at(run.dag_id, run.run_id) for run in wanted)
        batch: list[Run] = []
        places: list[_Place] = []
        for run in some:
            batch.append(run)
            if progress := stored.get(Progress.at(run.dag_id, run.run_id)):
                board = Board(services.catalog.graph(progress.graph or run.graph), progress.board)
                places += _places(run, board, scope.task_id)
            if len(places) >= _INSTANCES_AT_ONCE or run is some[-1]:
                views = _views(services, places)
                yield from ((one, [view for view in views if view.run is one]) for one in batch)
                batch, places = [], []


def _run_and_board(services: Services, dag_id: str, run_id: str) -> tuple[Run, Board]:
    reads = Transaction(services)
    reads.fetch([Run.at(dag_id, run_id), Progress.at(dag_id, run_id)])
    run = require_run(reads, dag_id, run_id)
    return run, boards.view(reads, run)


def _places_in_run(
    services: Services, dag_id: str, run_id: str, task_id: str | None
) -> list[_Place]:
    run, board = _run_and_board(services, dag_id, run_id)
    if task_id and task_id not in board.graph.positions:
        raise NotFound(f"Run {run_id!r} of DAG {dag_id!r} has no task {task_id!r}.")
    return _places(run, board, task_id)


def _places(run: Run, board: Board, task_id: str | None) -> list[_Place]:
    return [
        _Place(run, board, each) for each in board.instances() if task_id in (None, each.task_id)
    ]


def _views(services: Services, places: Sequence[_Place]) -> list[InstanceView]:
    blanks = [
        TaskInstance(
            dag_id=place.run.dag_id,
            run_id=place.run.run_id,
            task_id=place.instance.task_id,
            map_index=place.instance.map_index,
            max_tries=place.task.retries + 1,
        )
        for place in places
    ]
    stored = services.store.get_many(blank.key for blank in blanks)
    views = []
    for place, blank in zip(places, blanks, strict=True):
        item = record = stored.get(blank.key, blank)
        if not place.board.is_current(record):
            record = _only_history(place.run, record, blank)
        shown = replace(record, state=_STATE_OF.get(place.mark, record.state))
        if not record.start_date:
            action = actions.marking(place.run, place.instance, shown.state)
            if not action and item.start_date and shown.state == "failed":
                # The run has just been stopped, and the item has yet to be told.
                action = actions.interruption(place.run, item)
            shown = replace(shown, action=action)
        if error := place.board.expansion_error(place.instance):
            shown = replace(shown, error=error)
        views.append(InstanceView(place.run, place.task, shown))
    return views


def _only_history(run: Run, record: TaskInstance, blank: TaskInstance) -> TaskInstance:
    """The item of a cleared or marked instance is not rewritten until the instance runs again."""
    tried = record.past_tries + ((actions.last_try(run, record),) if record.start_date else ())
    max_tries = max(record.max_tries, blank.max_tries)
    return replace(blank, try_number=record.try_number, max_tries=max_tries, past_tries=tried)
