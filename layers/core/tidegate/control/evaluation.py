"""Starting the runs that a DAG should have by now: queued ones, due ticks, then asset events.

Every run starts in a commit that is conditional on the DAG's state, so two evaluations cannot both
take the last place, the same tick or the same event. An evaluation that commits always looks
again, so nothing that arrived while it was deciding is left waiting.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

from tidegate import limits
from tidegate.control import queues, runs, timetables
from tidegate.control.catalog import Deployed
from tidegate.control.dags import read_dag
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import TidegateError
from tidegate.model.conditions import leaves
from tidegate.model.dags import ActiveRun
from tidegate.model.events import QueuedEvent
from tidegate.model.jobs import Alert, Evaluate
from tidegate.model.runs import Progress, Run, RunEvents, WaitingRun
from tidegate.model.ticks import Due, Watermark
from tidegate.scheduling import conditions, deliveries, timers
from tidegate.scheduling.run_ids import asset_run_id

# A run takes up to seven items of a transaction.
_RUNS_PER_COMMIT = 8
_TIMETABLE_RETRY = timedelta(minutes=5)


def evaluate(
    services: Services,
    dag_id: str,
    *,
    deployed: Deployed | None = None,
    ended: ActiveRun | None = None,
) -> None:
    """`ended` is a run whose place is free again."""
    deployed = deployed or services.catalog.deployed()
    one_pass = partial(_one_pass, dag_id=dag_id, deployed=deployed, ended=ended)
    while transact(services, one_pass):
        pass


def _one_pass(tx: Transaction, dag_id: str, deployed: Deployed, ended: ActiveRun | None) -> bool:
    evaluation = _Evaluation(tx, dag_id, deployed)
    evaluation.run(ended)
    if tx.size:
        tx.write(evaluation.state)
    else:
        tx.put(evaluation.state)
    return tx.size > 0


class _Evaluation:
    def __init__(self, tx: Transaction, dag_id: str, deployed: Deployed) -> None:
        self._tx = tx
        self._store = tx.services.store
        self._dag = read_dag(tx, dag_id, deployed)
        self._spec = self._dag.spec
        self._started = 0
        self.state = self._dag.state

    def run(self, ended: ActiveRun | None) -> None:
        if ended in self.state.active:
            unblocked_at = self.state.unblocked_at if self._room else self._tx.now
            active = tuple(place for place in self.state.active if place != ended)
            self.state = replace(self.state, active=active, unblocked_at=unblocked_at)
        if run_id := self.state.consuming:
            self.state = queues.consume_more(self._tx, self.state, run_id)
        elif not self.state.paused:
            self._start_queued_runs()
            self._start_due_ticks()
            self._start_asset_runs()
        elif self.state.retired:
            self._pending_events()

    @property
    def _room(self) -> int:
        free = self._spec.max_active_runs - len(self.state.active)
        return max(min(free, _RUNS_PER_COMMIT - self._started), 0)

    def _start(self, run: Run) -> None:
        self.state = runs.start_run(self._tx, self.state, run)
        self._started += 1

    def _wake_at(self, moment: datetime) -> None:
        if moment > self._tx.now and moment not in self.state.armed:
            self._tx.later(Evaluate(dag_id=self._spec.dag_id), at=moment)
            coming = [armed for armed in self.state.armed if armed > self._tx.now]
            self.state = replace(self.state, armed=(*coming, moment))

    def _start_queued_runs(self) -> None:
        tx, dag_id = self._tx, self._spec.dag_id
        line = self._store.query(WaitingRun.of_dag(dag_id), page=_RUNS_PER_COMMIT)
        for waiting in islice(line, self._room):
            if waiting.run_after > tx.now:
                return
            tx.fetch([Run.at(dag_id, waiting.run_id), Progress.at(dag_id, waiting.run_id)])
            tx.delete(waiting)
            if run := tx.get(Run.at(dag_id, waiting.run_id)):
                self._start(run)

    def _start_due_ticks(self) -> None:
        tx, watermark = self._tx, self.state.watermark
        if not self._spec.time or not watermark or tx.now < (self.state.next_tick or tx.now):
            return
        question = Due(
            watermark=watermark,
            now=tx.now,
            limit=self._room,
            held=self.state.tick_held,
            busy=bool(self.state.active),
        )
        try:
            answer = timetables.ask(tx.services, self._dag, question)
        except TidegateError as error:
            self._timetable_failed(error)
            return
        for tick in answer.ticks:
            run = runs.run_for_tick(self._dag, "scheduled", tick, tx.now)
            # A date that already has a run, a manual one say, is passed over.
            if not runs.rival_of(tx, run):
                runs.add_run(tx, run)
                self._start(run)
            watermark = replace(watermark, last=tick)
        self._expect(watermark, answer.upcoming)

    def _expect(self, watermark: Watermark, upcoming: Sequence[datetime]) -> None:
        next_tick = upcoming[0] if upcoming else None
        full = len(self.state.active) >= self._spec.max_active_runs
        held = full and next_tick is not None and next_tick <= self._tx.now
        self.state = replace(
            self.state,
            watermark=watermark,
            next_tick=next_tick,
            tick_held=held,
            timetable_error=None,
        )
        for moment in upcoming:
            if moment - upcoming[0] <= timers.LEAD:
                self._wake_at(moment)

    def _timetable_failed(self, error: TidegateError) -> None:
        """A user's timetable must not hold up the DAG's other runs. No tick is passed over."""
        again = self._tx.now + _TIMETABLE_RETRY
        if str(error) != self.state.timetable_error:
            subject = f"The timetable of {self._spec.dag_id} failed"
            self._tx.later(Alert(subject=subject, message=str(error)))
        self.state = replace(self.state, next_tick=again, timetable_error=str(error))
        self._wake_at(again)

    def _start_asset_runs(self) -> None:
        if not self._room and not self.state.retired:
            return
        waiting, schedule = self._pending_events(), self._spec.assets
        if not schedule or self._held_by_breaker() or not waiting:
            return
        if schedule.batch and conditions.judge(schedule.condition, waiting).met:
            waiting = self._all_of(waiting)
        for events in conditions.next_batches(
            schedule, waiting, self._room, self.state.unblocked_at
        ):
            if not self._held_by_breaker():
                self._start_for(events)

    def _pending_events(self) -> list[QueuedEvent]:
        """The head of the queue. It is empty until events that are no longer wanted are dropped."""
        waiting = queues.oldest(self._store, self._spec.dag_id, queues.EVENTS_PER_COMMIT)
        schedule = self._spec.assets
        wanted = {leaf.asset_id for leaf in leaves(schedule.condition)} if schedule else set()
        unwanted = [event for event in waiting if event.asset_id not in wanted]
        if not unwanted:
            return waiting
        why = "was retired" if self.state.retired else "is no longer scheduled on this asset"
        queues.drop(self._tx, unwanted[: queues.EVENTS_PER_COMMIT], f"The DAG {why}.")
        return []

    def _all_of(self, heads: list[QueuedEvent]) -> list[QueuedEvent]:
        if len(heads) < queues.EVENTS_PER_COMMIT:
            return heads
        return queues.oldest(self._store, self._spec.dag_id, limits.EVENTS_PER_RUN)

    def _start_for(self, events: list[QueuedEvent]) -> None:
        tx, newest = self._tx, events[-1].timestamp
        run_id = asset_run_id(newest, events[0].event_id)
        run = replace(
            runs.new_run(self._dag, "asset_triggered", run_id, newest, tx.now),
            depth=min(event.depth for event in events),
        )
        runs.add_run(tx, run)
        event_ids = tuple(event.event_id for event in events)
        tx.put(RunEvents(dag_id=run.dag_id, run_id=run_id, event_ids=event_ids))
        if len(events) <= queues.EVENTS_PER_COMMIT:
            queues.consume(tx, events, run_id)
        else:
            self.state = replace(self.state, consuming=run_id)
        self._start(run)
        self._count_for_breaker(newest)

    def _held_by_breaker(self) -> bool:
        per_hour = self._dag.manifest.max_runs_per_hour
        if until := deliveries.held_until(self.state.rate, per_hour, self._tx.now):
            self._wake_at(until)
        return until is not None

    def _count_for_breaker(self, event_time: datetime) -> None:
        tx, per_hour = self._tx, self._dag.manifest.max_runs_per_hour
        rate = deliveries.count_run(self.state.rate, per_hour, event_time, tx.now)
        self.state = replace(self.state, rate=rate)
        if until := deliveries.held_until(rate, per_hour, tx.now):
            message = (
                f"Asset events started {per_hour:,} runs of {self._spec.dag_id} within an hour, so "
                f"its events are held until {until:%Y-%m-%d %H:%M} UTC. None is lost. If the DAG "
                "writes where it watches, pause it. If this rate is right, raise "
                "max_runs_per_hour in tidegate.toml."
            )
            tx.later(Alert(subject=f"{self._spec.dag_id} may be in a loop", message=message))
