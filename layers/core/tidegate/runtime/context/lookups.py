"""Answers what user code asks about runs and task instances. Each answer is read anew."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import islice
from types import SimpleNamespace
from typing import Self

from tidegate import limits
from tidegate.errors import Invalid, NotFound
from tidegate.model import codec
from tidegate.model.dags import DagState
from tidegate.model.manifest import Graph, Manifest
from tidegate.model.record import Index
from tidegate.model.release import graph_key, manifest_key
from tidegate.model.runs import DateClaim, Progress, Run, TaskInstance
from tidegate.model.strands import Instance
from tidegate.ports import Blobs, Reader
from tidegate.runtime.context.event_reader import AssetEventView, EventReader
from tidegate.runtime.context.history import History
from tidegate.runtime.context.stored_instance import StoredInstanceView
from tidegate.runtime.context.views import DagRunView, optional_utc
from tidegate.runtime.context.xcoms import XComs
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark
from tidegate.triggers.runs import tasks_in_group


class Lookups:
    """Serves one attempt, one callback or one check."""

    def __init__(self, store: Reader, blobs: Blobs) -> None:
        self.store, self.blobs = store, blobs
        self.graph = cache(lambda digest: codec.decode(Graph, blobs.get(graph_key(digest))))
        # The context's own, which know more than the table does.
        self.own_run: DagRunView | None = None
        self.own_instance: StoredInstanceView | None = None

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def run(self, dag_id: str, run_id: str) -> Run | None:
        return self.store.get(Run.at(dag_id, run_id))

    def require_run(self, dag_id: str, run_id: str) -> Run:
        if run := self.run(dag_id, run_id):
            return run
        raise NotFound(f"DAG {dag_id} has no run {run_id}.")

    def view(self, run: Run) -> DagRunView:
        made = DagRunView(run, self)
        return self.own_run if self.own_run and self.own_run == made else made

    def runs(
        self, dag_id: str, run_ids: Collection[str] | None, dates: Collection[datetime] | None
    ) -> Iterator[Run]:
        """With neither filter they come from an index, which may lack the very newest."""
        if not run_ids and not dates:
            return self.store.listed(Run, Index.BY_OWNER, Run.listing_of(dag_id))
        if dates:
            claims = self.store.get_many({DateClaim.at(dag_id, date) for date in dates}).values()
            run_ids = [claim.run_id for claim in claims if not run_ids or claim.run_id in run_ids]
        keys = {Run.at(dag_id, run_id) for run_id in run_ids or ()}
        return iter(sorted(self.store.get_many(keys).values(), key=lambda run: run.run_after))

    def runs_before(self, own: Run, date: datetime | None) -> Iterator[Run]:
        """Of the same DAG, the latest first."""
        run_ids = self._history(own).run_ids_until(own.dag_id, date) if date else ()
        runs = (self.run(own.dag_id, run_id) for run_id in run_ids)
        return (run for run in runs if run and run.logical_date and run.logical_date != date)

    def instances_of(
        self, run: Run, task_ids: Collection[str] | None = None, map_index: int | None = None
    ) -> list[StoredInstanceView]:
        blank = Progress(dag_id=run.dag_id, run_id=run.run_id)
        progress = self.store.get(blank.key) or blank
        board = Board(self.graph(progress.graph or run.graph), progress.board)
        blanks = [
            TaskInstance(
                dag_id=run.dag_id,
                run_id=run.run_id,
                task_id=task_id,
                map_index=index,
                max_tries=board.graph.task(task_id).retries + 1,
            )
            for task_id, index in board.instances()
            if (task_ids is None or task_id in task_ids) and map_index in (None, index)
        ]
        stored, own = self.store.get_many(blank.key for blank in blanks), self.own_instance
        return [
            own
            if own and own._record.key == blank.key
            else StoredInstanceView(_shown(stored.get(blank.key, blank), blank, board), run, self)
            for blank in blanks
        ]

    def instances(
        self,
        dag_id: str,
        map_index: int | None,
        task_ids: Sequence[str] | None,
        group_id: str | None,
        dates: Sequence[datetime] | None,
        run_ids: Sequence[str] | None,
    ) -> Iterator[StoredInstanceView]:
        runs = list(islice(self.runs(dag_id, run_ids, dates), limits.PRIOR_RUNS + 1))
        if len(runs) > limits.PRIOR_RUNS:
            raise Invalid(
                f"DAG {dag_id} has over {limits.PRIOR_RUNS:,} runs. Give run_ids or logical_dates."
            )
        for run in runs:
            grouped = tasks_in_group(self.graph(run.graph), group_id) if group_id else []
            wanted = {*(task_ids or ()), *grouped} if task_ids or group_id else None
            yield from self.instances_of(run, wanted, map_index)

    def xcoms_of(self, record: TaskInstance, run: Run) -> XComs:
        xcoms = XComs(record.order(run.code, file=""), self.store, self.blobs, self._history(run))
        xcoms.pushed.update(record.xcoms)
        return xcoms

    def events_of(self, run: Run) -> list[AssetEventView]:
        reader = EventReader(self, run)
        return [AssetEventView(event, reader) for event in reader.of_run]

    def dag(self, dag_id: str) -> SimpleNamespace:
        state = self.store.get(DagState.at(dag_id))
        if state is None:
            raise NotFound(f"There is no DAG {dag_id}.")
        spec = codec.decode(Manifest, self.blobs.get(manifest_key(state.manifest))).dags[dag_id]
        return SimpleNamespace(
            dag_id=dag_id,
            is_paused=state.paused,
            bundle_name=None,
            bundle_version=None,
            relative_fileloc=spec.file,
            owners=", ".join(spec.owners),
            tags=list(spec.tags),
            next_dagrun=optional_utc(state.next_tick),
        )

    def _history(self, run: Run) -> History:
        return History(run, self.store, self.blobs)


def _shown(record: TaskInstance, blank: TaskInstance, board: Board) -> TaskInstance:
    """The item has the last word only while a strand is seeing the instance through."""
    if not board.is_current(record):
        record = replace(blank, try_number=record.try_number)
    mark = board[Instance(record.task_id, record.map_index)]
    state = mark.name.lower() if mark.final else "scheduled" if mark is Mark.READY else record.state
    return replace(record, state=state)  # type: ignore[arg-type]
