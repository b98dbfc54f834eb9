"""Runs, in the order of `run_after`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from tidegate.control.runs.runs import require_run
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.control.views.paging import Page, Selection
from tidegate.control.views.reading import IndexRange
from tidegate.model.record import Index, shards, sortable
from tidegate.model.runs import Run, RunState


@dataclass(frozen=True, kw_only=True)
class RunScope:
    """The runs that are read at all: one DAG's or everyone's, within a range of `run_after`."""

    dag_id: str | None = None
    earliest: datetime | None = None
    latest: datetime | None = None
    states: Sequence[RunState] = ()


def get_run(services: Services, dag_id: str, run_id: str) -> Run:
    return require_run(Transaction(services), dag_id, run_id)


def list_runs(services: Services, scope: RunScope, selection: Selection[Run]) -> Page[Run]:
    return runs_in(services, scope).page(selection)


def runs_in(services: Services, scope: RunScope) -> IndexRange[Run]:
    """It may hold more than the scope: an index narrows by the DAG or by the state, not by both."""
    # Few runs are unfinished at a time, while one DAG has fewer ended runs than all DAGs have.
    if scope.states and (not scope.dag_id or set(scope.states) <= {"queued", "running"}):
        index = Index.BY_STATE
        partitions = [name for state in set(scope.states) for name in shards(f"runs#{state}")]
    elif scope.dag_id:
        index, partitions = Index.BY_OWNER, [Run.listing_of(scope.dag_id)]
    else:
        index, partitions = Index.BY_KIND, shards("runs")
    return IndexRange(
        services.store,
        Run,
        index,
        partitions,
        low=sortable(scope.earliest) if scope.earliest else None,
        # In a key "#" follows the time, and "$" is the next character.
        high=f"{sortable(scope.latest)}$" if scope.latest else None,
    )
