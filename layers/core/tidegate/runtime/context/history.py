"""What a task may read of its own run, of other runs, and of the runs before its own."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from itertools import islice

from tidegate import limits
from tidegate.model import codec
from tidegate.model.manifest import Graph
from tidegate.model.record import Key
from tidegate.model.release import graph_key
from tidegate.model.runs import DateClaim, Progress, Run, TaskInstance
from tidegate.ports import Blobs, Reader
from tidegate.scheduling.board import Board

# The run that is looked for is nearly always among the last few.
_CLAIMS_PER_PAGE = 20


class History:
    """Serves one attempt. It reads each thing once, and only if it is asked for."""

    def __init__(self, run: Run, store: Reader, blobs: Blobs) -> None:
        self.run = run
        self._store = store
        self._runs: dict[Key[Run], Run | None] = {run.key: run}
        self._progress: dict[Key[Run], Progress] = {}
        self._boards: dict[Key[Run], Board] = {}
        self.graph = cache(lambda digest: codec.decode(Graph, blobs.get(graph_key(digest))))

    def find_run(self, dag_id: str, run_id: str) -> Run | None:
        key = Run.at(dag_id, run_id)
        if key not in self._runs:
            self._runs[key] = self._store.get(key)
        return self._runs[key]

    def progress(self, run: Run) -> Progress:
        if run.key not in self._progress:
            blank = Progress(dag_id=run.dag_id, run_id=run.run_id)
            self._progress[run.key] = self._store.get(blank.key) or blank
        return self._progress[run.key]

    def board(self, run: Run) -> Board:
        if run.key not in self._boards:
            progress = self.progress(run)
            self._boards[run.key] = Board(self.graph(progress.graph or run.graph), progress.board)
        return self._boards[run.key]

    def holds(self, instance: TaskInstance) -> bool:
        """False for what is left of an instance that has been cleared."""
        run = self.find_run(instance.dag_id, instance.run_id)
        return run is not None and (not run.cleared or self.board(run).is_current(instance))

    def run_ids_until(self, dag_id: str, logical_date: datetime) -> Iterator[str]:
        """The runs that are dated then or earlier, the latest first."""
        just_past = f"{DateClaim.at(dag_id, logical_date).sort}~"
        claims = self._store.query(
            DateClaim.of_dag(dag_id), after=just_past, descending=True, page=_CLAIMS_PER_PAGE
        )
        return (claim.run_id for claim in islice(claims, limits.PRIOR_RUNS))

    def previous_success(self) -> Run | None:
        """By logical date, so a run with no date has none."""
        own = self.run
        run_ids = self.run_ids_until(own.dag_id, own.logical_date) if own.logical_date else ()
        runs = (self.find_run(own.dag_id, run_id) for run_id in run_ids if run_id != own.run_id)
        return next((run for run in runs if run and run.state == "success"), None)
