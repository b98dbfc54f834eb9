"""Task instances: the run's board says which there are, and an item adds the details."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TypeVar

from tidegate.control.runs import require_run
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.control.views.paging import Page, Row, Selection, page_of, page_through
from tidegate.control.views.runs import RunScope, runs_in
from tidegate.errors import NotFound
from tidegate.model.manifest import TaskSpec
from tidegate.model.orders import UNMAPPED
from tidegate.model.runs import Progress, Run, TaskInstance, TaskState
from tidegate.model.strands import Instance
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


@dataclass(frozen=True, kw_only=True)
class InstanceScope:
    runs: RunScope
    run_id: str | None = None
    task_id: str | None = None


@dataclass(frozen=True)
class _Place:
    run: Run
    task: TaskSpec
    instance: Instance
    mark: Mark


def get_instance(services: Services, dag_id: str, run_id: str, instance: Instance) -> InstanceView:
    places = _places_in_run(services, dag_id, run_id, instance.task_id)
    if found := [place for place in places if place.instance == instance]:
        return _views(services, found)[0]
    if instance.map_index == UNMAPPED:
        raise NotFound(f"Task {instance.task_id!r} is mapped. Give a map_index.")
    raise NotFound(f"Task {instance.task_id!r} has no map index {instance.map_index} in this run.")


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
        )
        for made in record.past_tries
    ]
    if record.state in (None, "scheduled", "up_for_retry") and record.end_date:
        # The instance is between two tries, and the last is archived only when the next begins.
        record = replace(record, state="failed" if record.error else "success")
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
        boards = services.store.get_many(Progress.at(run.dag_id, run.run_id) for run in wanted)
        batch: list[Run] = []
        places: list[_Place] = []
        for run in some:
            batch.append(run)
            if progress := boards.get(Progress.at(run.dag_id, run.run_id)):
                places += _places(services, run, progress, scope.task_id)
            if len(places) >= _INSTANCES_AT_ONCE or run is some[-1]:
                views = _views(services, places)
                yield from ((one, [view for view in views if view.run is one]) for one in batch)
                batch, places = [], []


def _places_in_run(
    services: Services, dag_id: str, run_id: str, task_id: str | None
) -> list[_Place]:
    reads = Transaction(services)
    reads.fetch([Run.at(dag_id, run_id), Progress.at(dag_id, run_id)])
    run = require_run(reads, dag_id, run_id)
    if task_id and task_id not in services.catalog.graph(run.graph).positions:
        raise NotFound(f"Run {run_id!r} of DAG {dag_id!r} has no task {task_id!r}.")
    return _places(services, run, reads.require(Progress.at(dag_id, run_id)), task_id)


def _places(services: Services, run: Run, progress: Progress, task_id: str | None) -> list[_Place]:
    graph = services.catalog.graph(run.graph)
    board = Board(graph, progress.board)
    return [
        _Place(run, graph.task(instance.task_id), instance, board[instance])
        for instance in board.instances()
        if task_id in (None, instance.task_id)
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
        record = stored.get(blank.key, blank)
        shown = replace(record, state=_STATE_OF.get(place.mark, record.state))
        views.append(InstanceView(place.run, place.task, shown))
    return views
