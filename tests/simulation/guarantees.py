"""What must hold after every commit, and once the faults have stopped."""

from collections import Counter
from datetime import timedelta

from tests.simulation.scenario import DAGS, FAULTY_FOR, POOL_SLOTS, RELEASES, TICK, Scenario
from tests.support.world import START
from tidegate.memory.store import MemoryStore
from tidegate.model.backfills import Backfill
from tidegate.model.dags import DagState
from tidegate.model.events import AssetEvent, Delivery, QueuedEvent
from tidegate.model.jobs import Job
from tidegate.model.partitions import Partition
from tidegate.model.pools import Pool, PoolWaiter
from tidegate.model.runs import Run, RunEvents, TaskInstance, WaitingRun
from tidegate.model.strands import Strand
from tidegate.model.topics import Subscription
from tidegate.ports import Put
from tidegate.scheduling.conditions import judge_counts

MANIFEST = RELEASES[0].manifest
OUTLETS = {
    (graph.dag_id, task.task_id) for _, graph in DAGS for task in graph.tasks if task.outlets
}


class WatchedStore(MemoryStore):
    """It notes violations and does not raise them, since the control code would catch that."""

    def __init__(self):
        super().__init__()
        self.violations = []
        self.successes = Counter()
        self._running = {}

    def commit(self, writes):
        written = [write.record for write in writes if isinstance(write, Put)]
        succeeded = [
            (each.dag_id, each.run_id, each.task_id)
            for each in written
            if type(each) is TaskInstance and each.state == "success"
        ]
        super().commit(writes)
        self.successes.update(succeeded)
        sources = [
            e.source for e in written if type(e) is AssetEvent and e.source and not e.version
        ]
        published = [(source.dag_id, source.run_id, source.task_id) for source in sources]
        if published != [each for each in succeeded if (each[0], each[2]) in OUTLETS]:
            self.violations.append(
                f"{succeeded} succeeded in a commit in which {published} published"
            )
        for record in written:
            self._check_limits(record)

    def _check_limits(self, record):
        if type(record) is Pool and record.name == "db" and record.used > POOL_SLOTS:
            self.violations.append(f"The pool is overfull: {record}")
        if type(record) is Run:
            running = self._running.setdefault(record.dag_id, set())
            live = record.state == "running" and not record.backfill
            (running.add if live else running.discard)(record.run_id)
            if len(running) > MANIFEST.dags[record.dag_id].max_active_runs:
                self.violations.append(f"Too many runs of {record.dag_id}: {sorted(running)}")


def simulate(seed, store=None):
    """The violations, and how often each fault struck."""
    scenario = Scenario(seed, store or WatchedStore())
    scenario.run()
    checks = (_every_event_is_accounted_for, _each_cause_has_one_run, _everything_finished)
    violations = [*scenario.store.violations, *(v for check in checks for v in check(scenario))]
    if invented := scenario.store.successes - scenario.worker_successes:
        violations.append(f"Successes were recorded that no worker reported: {invented}")
    return violations, scenario.cloud.faults


def _every_event_is_accounted_for(scenario):
    events = scenario.all(AssetEvent)
    keys = Counter(event.dedup_key for event in events if event.dedup_key)
    if keys != Counter(set(scenario.posted)):
        yield f"{sorted(set(scenario.posted))} were posted, and {keys} are stored"
    deliveries = {(each.event_id, each.dag_id): each for each in scenario.all(Delivery)}
    for event in events:
        for consumer in MANIFEST.consumers.get(event.asset.id, ()):
            delivery = deliveries.get((event.id, consumer.dag_id))
            if event.status == "checking" or (event.status == "valid" and not delivery):
                yield f"{consumer.dag_id} never got {event}"
            if event.status == "retracted" and delivery and delivery.state == "pending":
                yield f"A retracted event is pending: {delivery}"
    told = Counter(
        (each.event_id, each.dag_id, turn.run_id)
        for each in scenario.all(Delivery)
        for turn in (*each.earlier, each)
        if turn.state == "consumed"
    )
    taken = Counter(
        (e, run.dag_id, run.run_id) for run in scenario.all(RunEvents) for e in run.event_ids
    )
    if told != taken:
        yield f"Deliveries and runs disagree about {(told - taken) + (taken - told)}"
    yield from _nothing_is_left_waiting(scenario)


def _nothing_is_left_waiting(scenario):
    for delivery in scenario.all(Delivery):
        if delivery.state == "dropped" and not delivery.reason:
            yield f"Dropped with no reason: {delivery}"
    pending = [each for each in scenario.all(Delivery) if each.state == "pending"]
    held = {(each.event_id, each.dag_id) for each in scenario.all(QueuedEvent)}
    held |= {(event, each.dag_id) for each in scenario.all(Partition) for event in each.pending}
    if held != {(each.event_id, each.dag_id) for each in pending}:
        yield f"{pending} are pending, and {held} are queued"
    for spec in MANIFEST.dags.values():
        counts = Counter(each.asset_id for each in pending if each.dag_id == spec.dag_id)
        if spec.assets and judge_counts(spec.assets.condition, counts).met:
            yield f"The condition of {spec.dag_id} holds, and no run has started"


def _each_cause_has_one_run(scenario):
    dates = Counter(run.logical_date for run in scenario.all(Run) if run.logical_date)
    midnight = START - timedelta(seconds=START.second)
    due = [midnight + TICK * n for n in range(1, FAULTY_FOR // TICK + 1)]
    due += [midnight - TICK, midnight] if scenario.all(Backfill) else []
    if dates != Counter(due):
        yield f"Runs exist for {sorted(map(str, dates.elements()))}, not for each due date once"
    assets = {event.id: event.asset.id for event in scenario.all(AssetEvent)}
    for run in scenario.all(RunEvents):
        counts = Counter(assets[event] for event in run.event_ids)
        if not judge_counts(MANIFEST.dags[run.dag_id].assets.condition, counts).met:
            yield f"The events of a run do not meet its condition: {run}"


def _everything_finished(scenario):
    for kind in (Job, Strand, WaitingRun, PoolWaiter, Subscription):
        yield from (f"Left over: {record}" for record in scenario.all(kind))
    yield from (f"Unfinished: {run}" for run in scenario.all(Run) if not run.ended)
    yield from (f"Unfinished: {each}" for each in scenario.all(Backfill) if not each.completed_at)
    yield from (f"Still active: {each}" for each in scenario.all(DagState) if each.active)
    yield from (
        f"Still held: {pool}" for pool in scenario.all(Pool) if pool.holders or pool.waiting
    )
