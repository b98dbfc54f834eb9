"""One look at one DAG, and what each source of runs may do in it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TypeVar

from tidegate import limits
from tidegate.control.catalog import Deployed
from tidegate.control.dags import read_dag
from tidegate.control.evaluation import carrying_over
from tidegate.control.evaluation.queues import ITEMS_PER_BATCH, OpenQueue
from tidegate.control.runs import runs
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import TidegateError
from tidegate.model.dags import CurrentRelease, DagState
from tidegate.model.jobs import Alert, Evaluate
from tidegate.model.links import dag_page
from tidegate.model.partitions import Partition
from tidegate.model.queues import Queue
from tidegate.model.record import Key, Record
from tidegate.model.runs import Run, RunEvents

T = TypeVar("T")

_ITEMS_PER_RUN = 8
# One that is forgotten may be arranged twice, which does no harm.
_WAKE_UPS_REMEMBERED = 32
_TIMETABLE_RETRY = timedelta(minutes=1)


def keys_of(dag_id: str) -> list[Key[Record]]:
    """What a pass about no partition reads first, for a caller that can read it ahead."""
    return [DagState.at(dag_id), Queue.at(dag_id)]


def fetch_for_pass(
    tx: Transaction, dag_id: str, partition_key: str | None, *more: Key[Record]
) -> None:
    if not partition_key:
        tx.fetch([*keys_of(dag_id), *more])
        return
    # An emptied partition's queue is deleted, so its versions repeat. Only the DAG's state can
    # show that it has changed, and only if that was read first, which no batch promises.
    tx.fetch([DagState.at(dag_id)])
    tx.fetch([Queue.at(dag_id, partition_key), Partition.at(dag_id, partition_key), *more])


def in_pass(
    services: Services,
    dag_id: str,
    partition_key: str | None,
    act: Callable[["DagPass"], T],
    *,
    deployed: Deployed | None = None,
    known: Transaction | None = None,
) -> T:
    """Commit what `act` does, on condition that nothing else has changed the DAG or its queues."""

    def decide(tx: Transaction) -> list[T]:
        fetch_for_pass(tx, dag_id, partition_key, *([] if deployed else [CurrentRelease.at()]))
        this = DagPass(tx, dag_id, partition_key, deployed)
        done = [] if this.catch_up() else [act(this)]
        this.finish()
        return done

    while not (done := transact(services, decide, known)):
        known = None
    return done[0]


class DagPass:
    def __init__(
        self, tx: Transaction, dag_id: str, partition_key: str | None, deployed: Deployed | None
    ) -> None:
        self.tx = tx
        self.dag = read_dag(tx, dag_id, deployed)
        self.spec = self.dag.spec
        self.state = self.dag.state
        self._queues: dict[str | None, OpenQueue] = {}
        # The one that the pass is about.
        self.queue = self.queue_of(partition_key)

    def queue_of(self, partition_key: str | None) -> OpenQueue:
        if partition_key not in self._queues:
            self._queues[partition_key] = OpenQueue(self.tx, self.dag, partition_key)
        return self._queues[partition_key]

    def catch_up(self) -> bool:
        """Go on with what one commit could not hold. Until that is over, no queue may change."""
        if run_id := self.state.consuming:
            taken = self.tx.require(RunEvents.at(self.spec.dag_id, run_id))
            if not self.queue_of(self.state.consuming_from).consume_more(taken):
                self.state = replace(self.state, consuming=None, consuming_from=None)
            return True
        return carrying_over.move_some(self.tx, self.queue)

    def finish(self) -> None:
        for queue in self._queues.values():
            queue.store()
        if self.tx.size:
            self.tx.write(self.state)
        else:
            self.tx.put(self.state)

    @property
    def _runs_that_fit(self) -> int:
        """In this commit, beside the events of one batch and each queue's record and turn."""
        used = self.tx.size + ITEMS_PER_BATCH + 3 * len(self._queues)
        return max((limits.TRANSACTION_ITEMS - used) // _ITEMS_PER_RUN, 0)

    @property
    def fits_a_batch(self) -> bool:
        return self._runs_that_fit > 0 and not self.state.consuming

    @property
    def budget(self) -> int:
        """How many more runs this pass may start. Each takes a place in the DAG's item."""
        places = limits.ACTIVE_RUNS_WITH_BACKFILLS - len(self.state.active)
        return max(min(self._runs_that_fit, places), 0) if self.fits_a_batch else 0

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
        return 0 if self.state.paused else min(self._free, self.budget)

    def start(self, run: Run, backfill_id: int | None = None) -> None:
        self.state = runs.start_run(self.tx, self.state, run, backfill_id)

    def wake_at(self, moment: datetime) -> None:
        if moment > self.tx.now and moment not in self.state.armed:
            self.tx.later(Evaluate(dag_id=self.spec.dag_id), at=moment)
            coming = [armed for armed in self.state.armed if armed > self.tx.now]
            self.state = replace(self.state, armed=(*coming, moment)[-_WAKE_UPS_REMEMBERED:])

    def wake_by(self, moment: datetime) -> None:
        """For what every evaluation asks for anew, so that an earlier wake-up serves as well."""
        if not any(self.tx.now < armed <= moment for armed in self.state.armed):
            self.wake_at(moment)

    @property
    def timetable_resting(self) -> bool:
        return self.tx.now < (self.state.timetable_retry_at or self.tx.now)

    def timetable_failed(self, error: TidegateError) -> None:
        """A user's timetable must not hold up the DAG's other runs. No tick is passed over."""
        again, message = self.tx.now + _TIMETABLE_RETRY, str(error)[: limits.NOTE_CHARS]
        if message != self.state.timetable_error:
            subject = f"The timetable of {self.spec.dag_id} failed"
            self.tx.later(Alert(subject=subject, message=message, page=dag_page(self.spec.dag_id)))
        self.state = replace(self.state, timetable_error=message, timetable_retry_at=again)
        self.wake_at(again)
