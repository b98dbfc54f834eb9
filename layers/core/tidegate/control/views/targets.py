"""Which runs and task instances a request to clear or to mark would change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice, takewhile
from typing import TypeVar

from tidegate import limits
from tidegate.control.runs import boards
from tidegate.control.runs.runs import require_run
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.control.views.runs import RunScope, runs_in
from tidegate.errors import NotFound, Refused
from tidegate.model.record import sortable
from tidegate.model.runs import DateClaim, Progress, Run
from tidegate.model.strands import Instance
from tidegate.scheduling.board import Board
from tidegate.scheduling.selection import Selection, select
from tidegate.scheduling.trigger_rules import Mark

T = TypeVar("T")


@dataclass(frozen=True)
class Target:
    run: Run
    # Without the tasks that this run does not have.
    selection: Selection
    marks: dict[Instance, Mark]


def runs_dated(
    services: Services, dag_id: str, start: datetime | None, end: datetime | None
) -> list[Run]:
    """By logical date, both ends included. With neither, also the runs that have no date."""
    if not (start or end):
        return _bounded(runs_in(services, RunScope(dag_id=dag_id)).records())
    dates = DateClaim.of_dag(dag_id)
    # Without its last digit, a date's key sorts just before the key itself.
    before = f"{dates.sort}{sortable(start)[:-1]}" if start else None
    claims = takewhile(
        lambda claim: end is None or claim.logical_date <= end,
        services.store.query(dates, after=before),
    )
    keys = _bounded(
        Run.at(dag_id, claim.run_id)
        for claim in claims
        if start is None or start <= claim.logical_date
    )
    found = services.store.get_many(keys)
    return [found[key] for key in keys if key in found]


def runs_around(
    services: Services, dag_id: str, run_id: str, *, past: bool = False, future: bool = False
) -> list[Run]:
    run = require_run(Transaction(services), dag_id, run_id)
    if not (past or future):
        return [run]
    if not (date := run.logical_date):
        raise Refused(f"Run {run_id!r} has no logical date, so it has no past and no future.")
    found = runs_dated(services, dag_id, None if past else date, None if future else date)
    return [each for each in found if each.logical_date]


def _bounded(runs: Iterable[T]) -> list[T]:
    found = list(islice(runs, limits.RUNS_PER_CHANGE + 1))
    if len(found) > limits.RUNS_PER_CHANGE:
        raise Refused(
            f"That covers more than {limits.RUNS_PER_CHANGE} runs, the limit for one request. "
            "Narrow the dates, or start a backfill with reprocess_behavior."
        )
    return found


def find_targets(services: Services, runs: Sequence[Run], selection: Selection) -> list[Target]:
    """Runs differ in their tasks, so only a task that none of them has is an error."""
    reads = Transaction(services)
    reads.fetch(Progress.at(run.dag_id, run.run_id) for run in runs)
    targets, unknown = [], list(selection.tasks or ())
    for run in runs:
        board = boards.view(reads, run)
        unknown = [named for named in unknown if not _has(board, named)]
        own = selection.tasks and tuple(named for named in selection.tasks if _has(board, named))
        narrowed = replace(selection, tasks=own)
        marks = {instance: board[instance] for instance in select(run, board, narrowed)}
        targets.append(Target(run, narrowed, marks))
    if runs and unknown:
        named = unknown[0]
        shown = named if isinstance(named, str) else f"{named.task_id}[{named.map_index}]"
        raise NotFound(f"No run that this request covers has a task {shown!r}.")
    return targets


def _has(board: Board, named: str | Instance) -> bool:
    return named in board.graph.positions if isinstance(named, str) else named in board
