"""One look at one DAG, and what each source of runs may do in it."""

from dataclasses import replace
from datetime import datetime, timedelta

from tidegate.control.catalog import Deployed
from tidegate.control.dags import read_dag
from tidegate.control.runs import runs
from tidegate.control.transaction import Transaction
from tidegate.errors import TidegateError
from tidegate.model.jobs import Alert, Evaluate
from tidegate.model.runs import Run

# A run takes up to eight items of a transaction, and the events of a batch take forty.
RUNS_PER_COMMIT = 6
_TIMETABLE_RETRY = timedelta(minutes=1)


class DagPass:
    def __init__(self, tx: Transaction, dag_id: str, deployed: Deployed) -> None:
        self.tx = tx
        self.dag = read_dag(tx, dag_id, deployed)
        self.spec = self.dag.spec
        self.state = self.dag.state
        # How many more runs fit in this commit.
        self.budget = RUNS_PER_COMMIT
        # The table does not show what this pass has taken from the queue, so it is read only once.
        self.queue_seen = False

    @property
    def _free(self) -> int:
        """A backfill has places of its own, so it takes none of these."""
        live = sum(not place.backfill_id for place in self.state.active)
        return max(self.spec.max_active_runs - live, 0)

    @property
    def full(self) -> bool:
        return not self._free

    @property
    def room(self) -> int:
        return min(self._free, self.budget)

    def start(self, run: Run, backfill_id: int | None = None) -> None:
        self.state = runs.start_run(self.tx, self.state, run, backfill_id)
        self.budget -= 1

    def wake_at(self, moment: datetime) -> None:
        if moment > self.tx.now and moment not in self.state.armed:
            self.tx.later(Evaluate(dag_id=self.spec.dag_id), at=moment)
            coming = [armed for armed in self.state.armed if armed > self.tx.now]
            self.state = replace(self.state, armed=(*coming, moment))

    def wake_by(self, moment: datetime) -> None:
        """For what every evaluation asks for anew, so that an earlier wake-up serves as well."""
        if not any(self.tx.now < armed <= moment for armed in self.state.armed):
            self.wake_at(moment)

    @property
    def timetable_resting(self) -> bool:
        return self.tx.now < (self.state.timetable_retry_at or self.tx.now)

    def timetable_failed(self, error: TidegateError) -> None:
        """A user's timetable must not hold up the DAG's other runs. No tick is passed over."""
        again = self.tx.now + _TIMETABLE_RETRY
        if str(error) != self.state.timetable_error:
            subject = f"The timetable of {self.spec.dag_id} failed"
            self.tx.later(Alert(subject=subject, message=str(error)))
        self.state = replace(self.state, timetable_error=str(error), timetable_retry_at=again)
        self.wake_at(again)
