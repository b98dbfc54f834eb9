"""A DAG's latest runs with the state of every task, mostly from two items a run."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice

from tidegate.control.runs import boards
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.control.views.instances import views_of
from tidegate.control.views.paging import Bookmark
from tidegate.control.views.reading import read_each
from tidegate.control.views.runs import RunScope, runs_in
from tidegate.model.runs import Progress, Run
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark

_STATES = {
    Mark.FAILED: "failed",
    Mark.UPSTREAM_FAILED: "upstream_failed",
    Mark.ACTIVE: "running",
    Mark.WAITING: "waiting",
    Mark.RESUMING: "scheduled",
    Mark.READY: "scheduled",
    Mark.PENDING: "none",
    Mark.SUCCESS: "success",
    Mark.SKIPPED: "skipped",
}
# A mapped task shows the first of these that one of its instances has.
_PRECEDENCE = ("failed", "cancelled", *_STATES.values())


@dataclass(frozen=True)
class Column:
    run: Run
    board: Board
    # By task, how many of the instances that the board calls failed were cancelled.
    cancelled: Counter[str]

    def state_of(self, task_id: str) -> str | None:
        """None if the run has no such task."""
        counts = self._counts(task_id) if task_id in self.board.graph.positions else Counter()
        return next((state for state in _PRECEDENCE if state in counts), None)

    def mapped(self) -> dict[str, Counter[str]]:
        """How many instances of each expanded task are in each state."""
        return {
            task.task_id: self._counts(task.task_id)
            for task in self.board.graph.tasks
            if 0 in self.board.indexes(task.task_id)
        }

    def _counts(self, task_id: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for mark, many in Counter(self.board.marks_of(task_id)).items():
            counts[_STATES[Mark(mark)]] += many
        if cancelled := self.cancelled[task_id]:
            counts += Counter(failed=-cancelled, cancelled=cancelled)
        return counts


def columns(
    services: Services, dag_id: str, start: Bookmark, most: int
) -> tuple[list[Column], Bookmark | None]:
    """The newest first, and where the older ones begin."""
    listing = runs_in(services, RunScope(dag_id=dag_id))
    found = listing.records(start.after, descending=True, page=most + 2)
    listed = list(islice((run for run in found if listing.position(run) != start.after), most + 1))
    # Read again, since a board is understood only with the graph that its run has now.
    reads, shown = Transaction(services), listed[:most]
    reads.fetch(key for run in shown for key in (run.key, Progress.at(dag_id, run.run_id)))
    runs = [run for old in shown if (run := reads.get(old.key))]
    read_each(services.catalog.graph, list({run.graph for run in runs}))
    following = Bookmark(after=listing.position(shown[-1])) if len(listed) > most else None
    kept = [run for run in runs if reads.get(Progress.at(dag_id, run.run_id))]
    return [_column(services, run, boards.view(reads, run)) for run in kept], following


def _column(services: Services, run: Run, board: Board) -> Column:
    """Only an instance's own item says whether it failed before the cancel, or through it."""
    was_cancelled = any(action.kind == "cancelled" for action in run.actions)
    failed = list(board.instances(Mark.FAILED)) if was_cancelled else []
    views = views_of(services, run.dag_id, run.run_id, failed) if failed else []
    return Column(run, board, Counter(view.task.task_id for view in views if view.cancelled))
