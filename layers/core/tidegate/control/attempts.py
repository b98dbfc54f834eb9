"""Seeing one task instance through: ordering a try, taking its outcome, and waiting in between."""

from dataclasses import replace
from datetime import timedelta

from tidegate.control import boards, events, outcomes, past, topics
from tidegate.control.catalog import Deployed
from tidegate.control.holdings import Holdings
from tidegate.control.transaction import Transaction
from tidegate.control.triggering import trigger_from_task
from tidegate.model.jobs import Errand, InterruptStrands
from tidegate.model.orders import CallbackOrder, Outcome, WorkOrder
from tidegate.model.runs import PastTry, Run, TaskInstance
from tidegate.model.strands import Instance, Instruction, Report, Strand
from tidegate.model.topics import run_topic
from tidegate.scheduling import pools, timers
from tidegate.scheduling.board import Board
from tidegate.scheduling.retries import retry_delay
from tidegate.scheduling.trigger_rules import Mark

_PAST_TRIES_KEPT = 50
# A try that was lost through no fault of its own is made again for free, but not without end.
_FREE_TRIES_IN_A_ROW = 3
# A backfill's tasks wait for a worker behind those of live runs.
_BACKFILL_PRIORITY = -1_000_000


def claim(tx: Transaction, run: Run, board: Board, instance: Instance, strand: int) -> None:
    board[instance] = Mark.ACTIVE
    record = boards.record_of(tx, run, instance)
    if record.strand is not None or record.state != "up_for_retry":
        # It is new, or has been cleared. Its tries go on counting, and it gets its retries anew.
        retries = board.graph.task(instance.task_id).retries
        record = replace(record, max_tries=record.try_number + retries + 1)
    record = _with_try_archived(record)
    tx.put(replace(record, state="scheduled", strand=strand, scheduled_at=tx.now))


def owned_by(tx: Transaction, run: Run, board: Board, strand: Strand) -> Instance | None:
    """The strand's instance, unless that has been cleared or marked since the strand claimed it."""
    instance = strand.instance
    if instance and instance in board and board[instance] in (Mark.ACTIVE, Mark.PARKED):
        return instance if boards.record_of(tx, run, instance).strand == strand.number else None
    return None


class Attempt:
    """Each method returns what the strand does next, or None once it is free of the instance."""

    def __init__(
        self,
        tx: Transaction,
        run: Run,
        board: Board,
        instance: Instance,
        strand: Strand,
        holdings: Holdings,
        deployed: Deployed,
    ) -> None:
        self._tx = tx
        self._run = run
        self._board = board
        self._instance = instance
        self._strand = strand
        self._holdings = holdings
        self._deployed = deployed
        self._task = board.graph.task(instance.task_id)

    @property
    def _record(self) -> TaskInstance:
        return boards.record_of(self._tx, self._run, self._instance)

    def go_on(self, report: Report) -> Instruction | None:
        match self._record.state:
            case "running":
                return self._take_report(report)
            case "up_for_retry":
                return self._wait_for_retry()
            case _:
                return self.begin()

    def begin(self) -> Instruction | None:
        if self._task.depends_on_past and self._blocked_by_past():
            return Instruction(do="await")
        if self._board[self._instance] is Mark.PARKED:
            return self._become_ready()
        if lacking := self._take_slots():
            self._tx.put(replace(self._record, waiting_for=lacking.reason))
            return Instruction(do="await")
        record = self._record
        record = replace(record, try_number=record.try_number + 1, start_date=self._tx.now)
        self._tx.put(replace(record, state="running", waiting_for=None))
        worker = self._tx.services.workers.function("default")
        return Instruction(do="work", worker=worker, order=self._order)

    def _blocked_by_past(self) -> bool:
        previous = past.blocking_run(self._tx, self._run, self._task.task_id)
        if previous:
            topics.observe(self._tx, previous.dag_id, previous.run_id)
            self._holdings.subscribe([run_topic(previous.dag_id, previous.run_id)])
            self._board[self._instance] = Mark.PARKED
            waiting_for = f"its success in the run before, {previous.run_id} (depends_on_past)"
            self._tx.put(replace(self._record, waiting_for=waiting_for))
        return previous is not None

    def _take_slots(self) -> pools.Need | None:
        deployed, run = self._deployed, self._run
        needs = pools.needs(
            run.dag_id, self._task, deployed.manifest.pools, deployed.max_workers, self._strand.name
        )
        return self._holdings.take(
            needs, self._task.priority + _BACKFILL_PRIORITY * bool(run.backfill)
        )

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
            file=self._board.graph.file,
        )

    def _take_report(self, report: Report) -> Instruction | None:
        self._holdings.end_turn()
        if report.result:
            blobs, graph = self._tx.services.blobs, self._board.graph
            return self._conclude(
                outcomes.checked_outcome(blobs, graph, self._order, report.result)
            )
        if report.crash and outcomes.was_throttled(report.crash):
            # Lambda had no room, so the try has not happened.
            record = replace(self._record, state="scheduled", start_date=None)
            self._tx.put(replace(record, try_number=record.try_number - 1))
            return outcomes.back_off(self._tx)
        if report.crash:
            return self._conclude(outcomes.outcome_of_crash(report.crash), by_worker=False)
        lost = Outcome(state="failed", error="Its Step Functions execution ended before it did.")
        if self._strand.deaths > _FREE_TRIES_IN_A_ROW:
            return self._conclude(lost, by_worker=False)
        record = _with_try_archived(replace(self._record, end_date=self._tx.now, error=lost.error))
        self._tx.put(replace(record, state="scheduled", max_tries=record.max_tries + 1))
        return self.begin()

    def _conclude(self, outcome: Outcome, *, by_worker: bool = True) -> Instruction | None:
        tx, order = self._tx, self._order
        if outcome.state == "success" and outcome.trigger:
            outcome = trigger_from_task(tx, self._run, outcome)
        record = replace(self._record, end_date=tx.now, error=outcome.error, xcoms=outcome.xcoms)
        retrying = (
            outcome.state == "failed" and outcome.retry and order.try_number < order.max_tries
        )
        if not by_worker and self._task.has_callbacks:
            tx.later(Errand(order=_callback(order, outcome, retrying)))
        if retrying:
            delay = outcome.retry_delay
            delay = (
                retry_delay(self._task, order.try_number, order.folder) if delay is None else delay
            )
            tx.put(replace(record, state="up_for_retry", retry_at=tx.now + max(delay, timedelta())))
            self._board[self._instance] = Mark.PARKED
            return self._wait_for_retry()
        skipped = outcome.skip if outcome.state == "success" else ()
        tx.put(replace(record, state=outcome.state, strand=None, skipped=skipped))
        self._board[self._instance] = Mark[outcome.state.upper()]
        self._board.skip(self._instance, skipped)
        if outcome.state == "success":
            events.publish(tx, list(outcomes.outlet_events(self._run, self._task, order, outcome)))
        elif outcome.state == "failed" and self._board.graph.fail_fast:
            self._board.stop(Mark.FAILED, Mark.SKIPPED, spare_teardowns=True)
            tx.later(InterruptStrands(dag_id=order.dag_id, run_id=order.run_id))
        return None

    def _wait_for_retry(self) -> Instruction | None:
        retry_at = self._record.retry_at
        if retry_at and retry_at > self._tx.now:
            return Instruction(do="sleep", until=timers.whole_second(retry_at))
        return self._become_ready()

    def _become_ready(self) -> Instruction | None:
        """It needs a place among the run's active tasks again, so any strand may claim it."""
        self._board[self._instance] = Mark.READY
        self._tx.put(replace(self._record, strand=None, waiting_for=None))
        return None


def _callback(order: WorkOrder, outcome: Outcome, retrying: bool) -> CallbackOrder:
    return CallbackOrder(
        dag_id=order.dag_id,
        run_id=order.run_id,
        code=order.code,
        file=order.file,
        state="up_for_retry" if retrying else "failed",
        reason=outcome.error or "",
        attempt=order,
    )


def _with_try_archived(record: TaskInstance) -> TaskInstance:
    if record.start_date:
        finished = record.state if record.state in ("success", "skipped") else None
        past_try = PastTry(
            try_number=record.try_number,
            state=finished or "failed",
            start_date=record.start_date,
            end_date=record.end_date,
            error=record.error if record.end_date else "It was cleared while it ran.",
        )
        record = replace(record, past_tries=(*record.past_tries, past_try)[-_PAST_TRIES_KEPT:])
    record = replace(record, start_date=None, end_date=None, error=None, retry_at=None)
    return replace(record, xcoms={}, skipped=(), waiting_for=None)
