"""Seeing one task instance through: ordering a try, taking its outcome, and waiting in between."""

from dataclasses import replace
from datetime import timedelta

from tidegate import limits
from tidegate.control.assets import events
from tidegate.control.catalog import Deployed
from tidegate.control.execution import outcomes, past
from tidegate.control.execution.leases import Leases
from tidegate.control.execution.triggering import trigger_from_task
from tidegate.control.runs import boards, questions
from tidegate.control.runs.stopping import kill_wait
from tidegate.control.strands import remote, topics
from tidegate.control.transaction import Transaction
from tidegate.model.jobs import InterruptStrands, WorkerCall
from tidegate.model.manifest import TaskSpec
from tidegate.model.orders import AwaitedRun, CallbackOrder, Outcome, WaitRequest, WorkOrder
from tidegate.model.runs import Run, TaskInstance, TaskState
from tidegate.model.sizes import newest_within
from tidegate.model.strands import Instance, Instruction, Report, Strand
from tidegate.scheduling import pools, timers
from tidegate.scheduling.actions import last_try
from tidegate.scheduling.board import Board, brief
from tidegate.scheduling.placing import placed_now, removal_of
from tidegate.scheduling.platform_faults import Fault, fault_of
from tidegate.scheduling.retries import retry_delay
from tidegate.scheduling.trigger_rules import Mark

_PAST_TRIES_KEPT = 50
# A step may write 17 instances, which with their XComs and waits must fit in one transaction.
_PAST_TRIES_BYTES = 48 * limits.KIB
_UNHEARD = (
    "The stack has no rule for the EventBridge pattern that the task waits for. If a deploy "
    "changed the pattern, clear the task on the latest code."
)
# A try that was lost through no fault of its own is made again for free, but not without end.
_FREE_TRIES_IN_A_ROW = 3
# A backfill's tasks wait for a worker behind those of live runs.
_BACKFILL_PRIORITY = -1_000_000


def claim(tx: Transaction, run: Run, board: Board, instance: Instance, strand: int) -> None:
    record = boards.record_of(tx, run, instance)
    if board[instance] is not Mark.RESUMING:
        # It is new, or has been cleared. Its tries go on counting, and it gets its retries anew.
        kill_wait(tx, run, board, record)
        retries = board.graph.task(instance.task_id).retries
        record = replace(record, max_tries=record.try_number + retries + 1, deferral=None)
        record = replace(record, moved=False)
    if not record.deferral:
        record = _with_try_archived(run, record)
    board[instance] = Mark.ACTIVE
    tx.put(replace(record, state="scheduled", strand=strand, scheduled_at=tx.now))


def owned_by(tx: Transaction, run: Run, board: Board, strand: Strand) -> Instance | None:
    """The strand's instance, unless that has been cleared or marked since the strand claimed it."""
    instance = strand.instance
    if instance and instance in board and board[instance] in (Mark.ACTIVE, Mark.WAITING):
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
        leases: Leases,
        deployed: Deployed,
    ) -> None:
        self._tx = tx
        self._run = run
        self._board = board
        self._instance = instance
        self._strand = strand
        self._leases = leases
        self._deployed = deployed
        accepted = board.graph.task(instance.task_id)
        self._placed = placed_now(
            accepted, run.dag_id, deployed.manifest, tx.services.catalog.graph
        )
        self._displaced = not all(map(deployed.manifest.offers, accepted.placements))

    @property
    def _task(self) -> TaskSpec:
        return self._placed.placed(moved=self._record.moved)

    @property
    def _record(self) -> TaskInstance:
        return boards.record_of(self._tx, self._run, self._instance)

    def go_on(self, report: Report) -> Instruction | None:
        match self._record.state:
            case "running":
                return self._take_report(report)
            case "up_for_retry":
                return self._wait_for_retry()
            case "deferred" | "up_for_reschedule":
                return self._wait_for_news(woken=self._strand.woken)
            case "awaiting_input":
                return self._wait_for_answer()
            case _:
                return self.begin()

    def begin(self) -> Instruction | None:
        wait = self._record.deferral
        if wait:
            # From before the worker looks, so that nothing can fall between its look and its wait.
            self._leases.subscribe(wait.topics)
        elif self._task.depends_on_past and self._blocked_by_past():
            return Instruction(do="await")
        if self._board[self._instance] is Mark.WAITING:
            return self._resume()
        has_profile = self._deployed.manifest.offers(self._task.placement)
        if has_profile and (lacking := self._take_slots()):
            self._tx.put(replace(self._record, waiting_for=lacking.reason))
            return Instruction(do="await")
        record = self._record
        if wait:
            record = replace(record, resumed_at=self._tx.now)
        else:
            record = replace(record, try_number=record.try_number + 1, start_date=self._tx.now)
        self._tx.put(replace(record, state="running", waiting_for=None))
        if not has_profile:
            error = f"{removal_of(self._task.placement)} No deployed DAG has the task any more."
            return self._end_try(Outcome(state="failed", error=error, retry=False), False)
        if self._task.placement.executor != "lambda":
            return remote.instruction_for(self._task, self._order)
        worker = self._tx.services.workers.function(self._task.placement.profile)
        return Instruction(do="work", worker=worker, order=self._order)

    def _blocked_by_past(self) -> bool:
        if holdup := past.holdup(self._tx, self._run, self._task, self._deployed.manifest):
            awaited = AwaitedRun(dag_id=self._run.dag_id, run_id=holdup.run_id)
            self._leases.subscribe([topics.observe(self._tx, awaited)])
            self._board[self._instance] = Mark.WAITING
            self._tx.put(replace(self._record, waiting_for=holdup.waiting_for))
        return holdup is not None

    def _take_slots(self) -> pools.Need | None:
        deployed, run = self._deployed, self._run
        needs = pools.needs(
            run.dag_id, self._task, deployed.manifest.pools, deployed.max_workers, self._strand.name
        )
        return self._leases.take(
            needs, self._task.priority + _BACKFILL_PRIORITY * bool(run.backfill)
        )

    @property
    def _order(self) -> WorkOrder:
        record = self._record
        return replace(
            record.order(self._run.code, self._board.graph.file),
            deferrals=record.deferrals,
            memory=record.deferral.memory if record.deferral else None,
            movable=self._task.placement.long_tasks is not None,
        )

    def _take_report(self, report: Report) -> Instruction | None:
        self._leases.end_turn()
        if report.result:
            blobs, graph = self._tx.services.blobs, self._board.graph
            outcome = outcomes.checked_outcome(
                blobs, graph, self._order, report.result, self._record.xcoms
            )
            if outcome is None:
                return self._try_again("The worker answered another order.")
            return self._conclude(outcome, by_worker=not outcome.died)
        if report.crash is None:
            return self._try_again("Its Step Functions execution ended before it did.")
        outcome = outcomes.outcome_of_crash(report.crash)
        fault = fault_of(report.crash)
        if report.crash.Error == remote.PROFILE_REMOVED:
            return self._try_again(report.crash.Cause)
        if fault and fault.kind == "broken" and self._displaced:
            return self._try_again(outcome.error)
        if fault:
            return self._bear(fault, outcome)
        if self._task.placement.executor == "queue":
            return self._try_again(outcome.error)
        return self._conclude(outcome, by_worker=False)

    def _bear(self, fault: Fault, otherwise: Outcome) -> Instruction | None:
        """Wait out a fault of AWS's, at no cost to the task's retries."""
        record = self._record
        times = record.put_off.get(fault.words, 0)
        if not fault.is_borne(times):
            return self._conclude(otherwise, by_worker=False)
        if fault.kind == "lost":
            record = self._with_free_try(record, otherwise.error)
        elif not record.deferral:
            record = replace(record, try_number=record.try_number - 1, start_date=None)
        put_off = record.put_off | {fault.words: times + 1}
        self._tx.put(replace(record, state="scheduled", waiting_for=fault.words, put_off=put_off))
        return outcomes.back_off(self._tx, fault, times)

    def _try_again(self, error: str | None) -> Instruction | None:
        if self._record.lost_tries >= _FREE_TRIES_IN_A_ROW:
            return self._conclude(Outcome(state="failed", error=error), by_worker=False)
        record = self._with_free_try(self._record, error)
        self._tx.put(replace(record, state="scheduled", lost_tries=record.lost_tries + 1))
        return self.begin()

    def _move(self, outcome: Outcome) -> Instruction | None:
        roomier = self._task.placements[-1].profile
        error = f"It ran out of Lambda's {outcome.exhausted}, and moved to the profile {roomier}."
        record = self._with_free_try(self._record, error)
        self._tx.put(replace(record, state="scheduled", moved=True))
        return self.begin()

    def _with_free_try(self, record: TaskInstance, error: str | None) -> TaskInstance:
        if record.deferral:
            return record
        record = _with_try_archived(self._run, replace(record, end_date=self._tx.now, error=error))
        return replace(record, max_tries=record.max_tries + 1)

    def _conclude(self, outcome: Outcome, *, by_worker: bool = True) -> Instruction | None:
        if outcome.moves(self._order):
            return self._move(outcome)
        tx, record = self._tx, self._record
        if outcome.state in ("success", "deferred") and outcome.trigger:
            outcome = trigger_from_task(tx, self._run, outcome)
        tx.put(replace(record, xcoms=record.xcoms | outcome.xcoms, lost_tries=0, put_off={}))
        if outcome.rendered_map_index is not None:
            tx.put(replace(self._record, rendered_map_index=outcome.rendered_map_index))
        if outcome.state == "deferred" and outcome.deferral:
            patterns = filter(None, (topic.pattern_id for topic in outcome.deferral.topics))
            if not all(topics.hears(tx, pattern_id) for pattern_id in patterns):
                return self._end_try(Outcome(state="failed", error=_UNHEARD, retry=False), False)
            return self._defer(outcome.deferral)
        return self._end_try(outcome, by_worker)

    def _defer(self, wait: WaitRequest) -> Instruction | None:
        wait, record = topics.resolved(self._tx, wait), self._record
        state: TaskState = "up_for_reschedule" if wait.rescheduled else "deferred"
        if wait.prompt:
            wait = replace(wait, gives_up_at=questions.ask(self._tx, record, wait.prompt).due_at)
        self._tx.put(
            replace(
                record,
                state="awaiting_input" if wait.prompt else state,
                deferral=replace(wait, prompt=None),
                deferrals=record.deferrals + 1,
                deferred_at=record.deferred_at or self._tx.now,
                resumed_at=None,
                waiting_for=wait.waiting_for,
            )
        )
        self._board[self._instance] = Mark.WAITING
        return self._wait_for_answer() if wait.prompt else self._wait_for_news(woken=False)

    def _wait_for_answer(self) -> Instruction | None:
        if (question := questions.still_open(self._tx, self._record)) is None:
            return self._resume()
        self._leases.subscribe([question.topic])
        return Instruction(do="await", until=question.due_at)

    def _wait_for_news(self, woken: bool) -> Instruction | None:
        wait = self._record.deferral
        if wait is None or wait.until <= self._tx.now or (woken and wait.topics):
            return self._resume()
        if not wait.topics:
            return Instruction(do="sleep", until=timers.whole_second(wait.until))
        self._leases.subscribe(wait.topics)
        return Instruction(do="await", until=wait.until)

    def _end_try(self, outcome: Outcome, by_worker: bool) -> Instruction | None:
        tx, order = self._tx, self._order
        record = replace(self._record, end_date=tx.now, error=outcome.error, deferral=None)
        retrying = (
            outcome.state == "failed" and outcome.retry and order.try_number < order.max_tries
        )
        if not by_worker and self._task.has_callbacks:
            called = CallbackOrder.after(
                order, "up_for_retry" if retrying else "failed", outcome.error or ""
            )
            tx.later(WorkerCall(order=called))
        if retrying:
            delay = outcome.retry_delay
            delay = (
                retry_delay(self._task, order.try_number, order.folder) if delay is None else delay
            )
            tx.put(replace(record, state="up_for_retry", retry_at=tx.now + max(delay, timedelta())))
            self._board[self._instance] = Mark.WAITING
            return self._wait_for_retry()
        skipped = outcome.skip if outcome.state == "success" else ()
        tx.put(
            replace(record, state=outcome.state, strand=None, skipped=tuple(map(brief, skipped)))
        )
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
        return self._resume()

    def _resume(self) -> Instruction | None:
        """It needs a place among the run's active tasks again, so any strand may claim it."""
        self._board[self._instance] = Mark.RESUMING
        self._tx.put(replace(self._record, strand=None, waiting_for=None))
        return None


def _with_try_archived(run: Run, record: TaskInstance) -> TaskInstance:
    if record.start_date:
        tries = (*record.past_tries, last_try(run, record))
        record = replace(
            record, past_tries=newest_within(tries, _PAST_TRIES_KEPT, _PAST_TRIES_BYTES)
        )
    record = replace(record, start_date=None, end_date=None, error=None, retry_at=None)
    record = replace(record, deferrals=0, deferred_at=None, resumed_at=None)
    return replace(record, xcoms={}, skipped=(), waiting_for=None, action=None)
