"""`depends_on_past`, and the arguments that go with it."""

from dataclasses import dataclass
from itertools import islice

from tidegate import limits
from tidegate.control.runs import boards
from tidegate.control.transaction import Transaction
from tidegate.model.manifest import Manifest, TaskSpec
from tidegate.model.runs import DateClaim, Progress, Run
from tidegate.scheduling.board import Board
from tidegate.scheduling.trigger_rules import Mark


@dataclass(frozen=True)
class Holdup:
    run_id: str
    waiting_for: str


def holdup(tx: Transaction, run: Run, task: TaskSpec, manifest: Manifest) -> Holdup | None:
    """What the task still needs of the run before this one."""
    spec = manifest.dags.get(run.dag_id)
    catchup = bool(spec and spec.time and spec.time.catchup)
    if run.first_of_backfill or not (previous := _previous(tx, run, but_manual=catchup)):
        return None
    board, before = boards.load(tx, previous), f"in the run before, {previous.run_id}"
    if task.task_id not in board.graph.positions:
        lacking = f"a mark, since it was not {before} (ignore_first_depends_on_past)"
        return Holdup(previous.run_id, lacking) if task.needs_past_instance else None
    if not _ended_well(board, task.task_id):
        return Holdup(previous.run_id, f"its success {before} (depends_on_past)")
    graph = tx.services.catalog.graph(run.graph)
    for after in graph.downstream[task.task_id] if task.wait_for_downstream else ():
        if after in board.graph.positions and not _ended_well(board, after):
            return Holdup(previous.run_id, f"the success of {after} {before} (wait_for_downstream)")
    return None


def _previous(tx: Transaction, run: Run, *, but_manual: bool) -> Run | None:
    """By logical date. As in Airflow, a DAG with `catchup` passes over the runs made by hand."""
    if run.logical_date is None:
        return None
    own = DateClaim.at(run.dag_id, run.logical_date).sort
    earlier = tx.services.store.query(
        DateClaim.of_dag(run.dag_id), after=own, descending=True, page=1
    )
    for claim in islice(earlier, limits.PRIOR_RUNS):
        tx.fetch([Run.at(run.dag_id, claim.run_id), Progress.at(run.dag_id, claim.run_id)])
        previous = tx.get(Run.at(run.dag_id, claim.run_id))
        if not (previous and but_manual and previous.run_type == "manual"):
            return previous
    return None


def _ended_well(board: Board, task_id: str) -> bool:
    return not board.marks_of(task_id).strip(Mark.SUCCESS + Mark.SKIPPED)
