"""Seeing one task instance through: ordering a try, taking its outcome, waiting for a retry."""

from dataclasses import replace
from datetime import timedelta

from tidegate.control import events, outcomes
from tidegate.control.transaction import Transaction
from tidegate.model.manifest import Graph
from tidegate.model.orders import Outcome, WorkOrder
from tidegate.model.runs import PastTry, Run, TaskInstance
from tidegate.model.strands import Instance, Instruction, Report
from tidegate.scheduling import timers
from tidegate.scheduling.board import Board
from tidegate.scheduling.retries import retry_delay
from tidegate.scheduling.trigger_rules import Mark

_ENDED = (None, "success", "failed", "skipped")
_PAST_TRIES_KEPT = 50
# A try whose execution was stopped is made again for free, but not without end.
_FREE_TRIES_IN_A_ROW = 3
_THROTTLE_PAUSE_SECONDS = (1, 8)


class Attempt:
    """Each method returns what the strand does next, or None once it is free of the instance."""

    def __init__(
        self, tx: Transaction, run: Run, graph: Graph, board: Board, instance: Instance
    ) -> None:
        self._tx = tx
        self._run = run
        self._graph = graph
        self._board = board
        self._instance = instance
        self._task = graph.task(instance.task_id)

    @property
    def _record(self) -> TaskInstance:
        dag_id, run_id = self._run.dag_id, self._run.run_id
        return self._tx.get(TaskInstance.at(dag_id, run_id, *self._instance)) or TaskInstance(
            dag_id=dag_id,
            run_id=run_id,
            task_id=self._instance.task_id,
            map_index=self._instance.map_index,
        )

    def claim(self, strand: int) -> None:
        self._board[self._instance] = Mark.ACTIVE
        record = self._record
        if record.state in _ENDED:
            # It has been cleared. Its tries go on counting, and it gets its retries anew.
            record = replace(record, max_tries=record.try_number + self._task.retries + 1)
        self._tx.put(replace(record, state="scheduled", strand=strand, scheduled_at=self._tx.now))

    def belongs_to(self, strand: int) -> bool:
        unfinished = self._board[self._instance] in (Mark.ACTIVE, Mark.PARKED)
        return unfinished and self._record.strand == strand

    def go_on(self, report: Report, deaths: int) -> Instruction | None:
        match self._record.state:
            case "running":
                return self._take_report(report, deaths)
            case "up_for_retry":
                return self._wait_for_retry()
            case _:
                return self.begin()

    def begin(self) -> Instruction:
        record = self._record
        if record.end_date:
            record = _with_try_archived(record)
        record = replace(
            record, state="running", try_number=record.try_number + 1, start_date=self._tx.now
        )
        self._tx.put(record)
        worker = self._tx.services.workers.function("default")
        return Instruction(do="work", worker=worker, order=self._order)

    @property
    def _order(self) -> WorkOrder:
        record = self._record
        return WorkOrder(
            dag_id=record.dag_id,
            run_id=record.run_id,
            task_id=record.task_id,
            map_index=record.map_index,
            try_number=record.try_number,
            max_tries=record.max_tries,
            code=self._run.code,
            file=self._graph.file,
        )

    def _take_report(self, report: Report, deaths: int) -> Instruction | None:
        if report.result:
            blobs = self._tx.services.blobs
            return self._conclude(outcomes.checked_outcome(blobs, self._order, report.result))
        if report.crash and outcomes.was_throttled(report.crash):
            return self._back_off()
        if report.crash:
            return self._conclude(outcomes.outcome_of_crash(report.crash))
        lost = Outcome(state="failed", error="Its Step Functions execution ended before it did.")
        if deaths > _FREE_TRIES_IN_A_ROW:
            return self._conclude(lost)
        record = self._record
        record = replace(record, end_date=self._tx.now, error=lost.error)
        self._tx.put(replace(record, max_tries=record.max_tries + 1))
        return self.begin()

    def _back_off(self) -> Instruction:
        """Lambda had no room, so the try has not happened."""
        record = self._record
        self._tx.put(
            replace(record, state="scheduled", try_number=record.try_number - 1, start_date=None)
        )
        pause = timedelta(seconds=self._tx.services.random.uniform(*_THROTTLE_PAUSE_SECONDS))
        return Instruction(do="sleep", until=timers.whole_second(self._tx.now + pause))

    def _conclude(self, outcome: Outcome) -> Instruction | None:
        tx, order = self._tx, self._order
        record = replace(self._record, end_date=tx.now, error=outcome.error, xcoms=outcome.xcoms)
        if outcome.state == "failed" and outcome.retry and record.try_number < record.max_tries:
            delay = retry_delay(self._task, record.try_number, order.folder)
            tx.put(replace(record, state="up_for_retry", retry_at=tx.now + delay))
            self._board[self._instance] = Mark.PARKED
            return self._wait_for_retry()
        tx.put(replace(record, state=outcome.state, strand=None))
        self._board[self._instance] = Mark[outcome.state.upper()]
        if outcome.state == "success":
            events.publish(tx, list(outcomes.outlet_events(self._run, self._task, order, outcome)))
        return None

    def _wait_for_retry(self) -> Instruction | None:
        retry_at = self._record.retry_at
        if retry_at and retry_at > self._tx.now:
            return Instruction(do="sleep", until=timers.whole_second(retry_at))
        self._board[self._instance] = Mark.READY
        return None


def _with_try_archived(record: TaskInstance) -> TaskInstance:
    past = PastTry(
        try_number=record.try_number,
        state="failed" if record.error else "success",
        start_date=record.start_date,
        end_date=record.end_date,
        error=record.error,
    )
    past_tries = (*record.past_tries, past)[-_PAST_TRIES_KEPT:]
    return replace(
        record, past_tries=past_tries, end_date=None, error=None, retry_at=None, xcoms={}
    )
