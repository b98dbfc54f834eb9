"""Advance: one step of one strand.

A step records the last outcome, claims the task instances that have become ready, goes on with one
of them and starts a new strand for each of the others. All of that is one commit, which also stores
the decision, so that a repeat of the step replays it.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from tidegate import limits
from tidegate.control.execution import attempts
from tidegate.control.execution.attempts import Attempt
from tidegate.control.execution.leases import Leases
from tidegate.control.runs import boards, runs
from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.control.transaction import Transaction, transact
from tidegate.model.dags import CurrentRelease, DagState
from tidegate.model.pools import Pool
from tidegate.model.record import Key, Record
from tidegate.model.runs import Progress, Run, TaskInstance
from tidegate.model.strands import Cursor, Instance, Instruction, Report, Strand
from tidegate.scheduling.pools import worker_slot
from tidegate.scheduling.timers import whole_second
from tidegate.scheduling.trigger_rules import Mark

# Each takes two items of the transaction. Any more are claimed by one further strand.
_CLAIMS_PER_STEP = 16
# What a step may write after its claims: leases that it takes and gives up, and the run's end.
_ITEMS_AFTER_CLAIMS = 2 * limits.TOPICS_PER_WAIT + 20
# An await is renewed after this long, which keeps it within any limit on time-outs.
_LONGEST_AWAIT = timedelta(days=7)
_BETWEEN_AWAITS = timedelta(seconds=15)


def advance(services: Services, report: Report) -> Instruction:
    return transact(services, partial(_advance, report=report))


def _advance(tx: Transaction, report: Report) -> Instruction:
    cursor = report.cursor
    strand = _read(tx, cursor)
    run = tx.get(Run.at(cursor.dag_id, cursor.run_id))
    if strands.stack_is_closed(tx):
        return Instruction(do="succeed")
    if strand is None:
        return _last_instruction(tx, cursor, run)
    if strand.handover != cursor.handover:
        # If this execution handed over itself and then crashed, its successor is not started yet.
        if strand.handover == cursor.handover + 1 and cursor.step >= limits.STEPS_PER_EXECUTION:
            tx.then(partial(strands.start, tx.services, strand, report))
        return Instruction(do="succeed")
    if strand.instruction and strand.step != cursor.step:
        spawned = [Strand.at(cursor.dag_id, cursor.run_id, number) for number in strand.spawned]
        tx.then(partial(strands.start_stored, tx.services, spawned))
        return strand.instruction
    if cursor.step >= limits.STEPS_PER_EXECUTION:
        tx.then(partial(strands.start, tx.services, strands.hand_over(tx, strand), report))
        return Instruction(do="succeed")
    if run is None or run.state != "running":
        tx.delete(Leases(tx, strand).commit())
        return _last_instruction(tx, cursor, run)
    return _Step(tx, run, strand).take(report)


def _read(tx: Transaction, cursor: Cursor) -> Strand | None:
    dag_id, run_id, catalog = cursor.dag_id, cursor.run_id, tx.services.catalog
    if recent := catalog.recent(tx.now):
        tx.assume(recent)
    keys: list[Key[Record]] = [
        Run.at(dag_id, run_id),
        Progress.at(dag_id, run_id),
        DagState.at(dag_id),
        *(Pool.at(name) for name in cursor.pools),
        *(Pool.at(need.pool) for need in worker_slot(catalog.last.max_workers, cursor.name)),
    ]
    if cursor.instance:
        keys.append(TaskInstance.at(dag_id, run_id, *cursor.instance))
    tx.fetch([strands.key_of(cursor), CurrentRelease.at(), *keys])
    strand = tx.get(strands.key_of(cursor))
    if strand and strand.woken:
        # One request is not one snapshot. What woke the strand must be read after the strand.
        tx.forget(keys)
        tx.fetch(keys)
    if recent and not _is_on_last_release(tx, cursor):
        tx.forget([recent.key])
        recent = None
    if not recent:
        catalog.remember(tx.get(CurrentRelease.at()), tx.now)
    return strand


def _is_on_last_release(tx: Transaction, cursor: Cursor) -> bool:
    """If not, the run may need a pool or a profile that a deploy has only just brought."""
    last = tx.services.catalog.last
    run, dag = tx.get(Run.at(cursor.dag_id, cursor.run_id)), tx.get(DagState.at(cursor.dag_id))
    spec = last.manifest.dags.get(cursor.dag_id)
    return bool(run and dag and spec and dag.release <= last.number and run.graph == spec.graph)


def _last_instruction(tx: Transaction, cursor: Cursor, run: Run | None) -> Instruction:
    """The run's own execution ends as the run did."""
    progress = tx.get(Progress.at(cursor.dag_id, cursor.run_id))
    failed = run and run.state == "failed" and progress and progress.root == cursor.strand
    return Instruction(do="fail" if failed else "succeed")


class _Step:
    def __init__(self, tx: Transaction, run: Run, strand: Strand) -> None:
        self._tx = tx
        self._run = run
        self._strand = strand
        self._board = boards.load(tx, run)
        tx.rivals = self._board.text.count(Mark.ACTIVE) - 1
        self._leases = Leases(tx, strand)
        self._deployed = tx.services.catalog.resolve(tx.get(CurrentRelease.at()))
        self._spawned: list[Strand] = []

    def _attempt(self, instance: Instance) -> Attempt:
        return Attempt(
            self._tx, self._run, self._board, instance, self._strand, self._leases, self._deployed
        )

    def take(self, report: Report) -> Instruction:
        tx, run, board, number = self._tx, self._run, self._board, self._strand.number
        instance = attempts.owned_by(tx, run, board, self._strand)
        instruction = self._attempt(instance).go_on(report) if instance else None
        began = instance and instruction and board[instance] is Mark.ACTIVE
        # Whoever claimed its task for it has seen to the others that are ready.
        just_spawned = began and self._strand.step == self._strand.handover == 0
        boards.settle(tx, run, board)
        if instruction is None and (instance := self._next_instance(instance)):
            attempts.claim(tx, run, board, instance, number)
            self._leases.end_turn()
            instruction = self._attempt(instance).begin()
            if board[instance].final:
                boards.settle(tx, run, board)
        if not just_spawned:
            self._spawn(self._startable())
        boards.store(tx, run, board)
        strand = self._leases.commit()

        if (state := board.run_state) != "running":
            run = runs.end_run(tx, run, state)
        elif instruction is None and number == boards.progress_of(tx, run).root:
            instruction = Instruction(do="await")
        if instruction is None:
            tx.delete(strand)
            return _last_instruction(tx, strand.cursor, run)
        woken = instruction.do == "await" and self._may_have_missed_news
        strand = replace(strand, instance=instance, woken=woken)
        if instruction.do == "await" and self._could_not_await(report):
            instruction = Instruction(do="sleep", until=whole_second(tx.now + _BETWEEN_AWAITS))
        return self._remember(strand, instruction)

    def _could_not_await(self, report: Report) -> bool:
        """Its token could not be stored. Trying again at once would spin through an outage."""
        failed = report.crash is not None and report.crash.Error != "States.Timeout"
        return failed and self._strand.doing == "await"

    def _next_instance(self, own: Instance | None) -> Instance | None:
        startable = self._startable()
        return own if own in startable else next(iter(startable), None)

    def _startable(self) -> list[Instance]:
        startable = self._board.startable(self._deployed.manifest.pools)
        dag = self._tx.get(DagState.at(self._run.dag_id))
        # A pause does not hold up the teardowns of a run that was stopped.
        if startable and dag and dag.paused and not self._run.stopped:
            # An unpause in this moment would look for ready tasks before these are stored.
            self._tx.check(dag)
            return []
        self._tx.fetch(
            TaskInstance.at(self._run.dag_id, self._run.run_id, *instance)
            for instance in startable[: _CLAIMS_PER_STEP + 1]
        )
        return startable

    def _spawn(self, instances: list[Instance]) -> None:
        tx, run = self._tx, self._run
        for instance in instances[:_CLAIMS_PER_STEP]:
            if tx.size + _ITEMS_AFTER_CLAIMS >= limits.TRANSACTION_ITEMS:
                break
            self._spawned.append(strands.add_strand(tx, run.dag_id, run.run_id, instance))
            attempts.claim(tx, run, self._board, instance, self._spawned[-1].number)
        if len(instances) > len(self._spawned):
            self._spawned.append(strands.add_strand(tx, run.dag_id, run.run_id))
        for strand in self._spawned:
            tx.then(partial(strands.start, tx.services, strand))

    @property
    def _may_have_missed_news(self) -> bool:
        """It came before the subscription, or while the worker was looking. So look once more."""
        while_looking = self._strand.woken and self._strand.doing in ("work", "dispatch")
        return while_looking or self._leases.newly_subscribed

    def _remember(self, strand: Strand, instruction: Instruction) -> Instruction:
        now = self._tx.now
        strand = replace(strand, step=strand.step + 1)
        instruction = replace(instruction, cursor=strand.cursor)
        if instruction.do == "await":
            until = min(instruction.until or now + _LONGEST_AWAIT, now + _LONGEST_AWAIT)
            timeout = int((until - now).total_seconds()) + 1
            instruction = replace(instruction, until=until, timeout=max(timeout, 1))
        self._tx.put(
            replace(
                strand,
                instruction=instruction,
                spawned=tuple(spawned.number for spawned in self._spawned),
                token_key=None,
                token=None,
                check_at=_expected_back(instruction, now) + strands.PATIENCE,
            )
        )
        return instruction


def _expected_back(instruction: Instruction, now: datetime) -> datetime:
    if instruction.do == "sleep" and instruction.until:
        return min(instruction.until, now + strands.LONG_PATIENCE)
    return now
