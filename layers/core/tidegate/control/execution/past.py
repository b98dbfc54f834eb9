"""`depends_on_past`."""

from tidegate.control.runs import boards
from tidegate.control.transaction import Transaction
from tidegate.model.runs import DateClaim, Progress, Run
from tidegate.scheduling.trigger_rules import Mark


def blocking_run(tx: Transaction, run: Run, task_id: str) -> Run | None:
    """The run before this one by logical date, unless the task succeeded or was skipped in it."""
    if run.logical_date is None or run.first_of_backfill:
        return None
    own = DateClaim.at(run.dag_id, run.logical_date).sort
    earlier = tx.services.store.query(
        DateClaim.of_dag(run.dag_id), after=own, descending=True, page=1
    )
    if (claim := next(earlier, None)) is None:
        return None
    tx.fetch([Run.at(run.dag_id, claim.run_id), Progress.at(run.dag_id, claim.run_id)])
    if (previous := tx.get(Run.at(run.dag_id, claim.run_id))) is None:
        return None
    board = boards.load(tx, previous)
    marks = board.marks_of(task_id) if task_id in board.graph.positions else ""
    return previous if marks.strip(Mark.SUCCESS + Mark.SKIPPED) else None
