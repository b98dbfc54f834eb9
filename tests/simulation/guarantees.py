"""What must hold once the faults have stopped."""

from collections import Counter, defaultdict
from datetime import timedelta
from traceback import format_exc

from tests.simulation.scenario import Scenario
from tests.simulation.stories import FAULTY_FOR, MONTHS, STORIES
from tests.simulation.watched_store import WatchedStore
from tests.support.world import START
from tidegate.model.backfills import Backfill
from tidegate.model.conditions import leaves
from tidegate.model.dags import DagState
from tidegate.model.events import AssetEvent, Delivery, LatestEvent, QueuedEvent
from tidegate.model.manifest import alias_id
from tidegate.model.pools import Pool, PoolWaiter
from tidegate.model.runs import Run, RunEvents, WaitingRun
from tidegate.model.topics import Subscription
from tidegate.scheduling.conditions import judge_counts, lifetimes
from tidegate.scheduling.deliveries import REROUTED, consumed_as

_MIDNIGHT = START.replace(second=0)


def simulate(seed, store=None):
    """The violations, and how often each fault struck."""
    scenario = Scenario(seed, store or WatchedStore())
    try:
        scenario.run()
    except Exception:
        return [f"A use case crashed: {format_exc(limit=-4)}"], scenario.cloud.faults
    store = scenario.store
    manifests = [scenario.cloud.services.catalog.manifest(digest) for digest in store.deployed]
    violations = [
        *store.violations,
        *_each_cause_has_one_event(scenario),
        *_every_event_is_delivered(store, manifests),
        *_each_event_has_one_run(scenario, manifests),
        *_nothing_stays_pending(store, manifests[-1]),
        *_each_tick_has_one_run(store, manifests),
        *_backfills_keep_their_slots(store),
        *_runs_keep_their_limits(store, manifests),
        *_everything_finished(store),
    ]
    if invented := store.successes - scenario.worker_successes:
        violations.append(f"Successes were recorded that no worker reported: {invented}")
    return violations, scenario.cloud.faults


def _names(event):
    return (event.asset.id, *map(alias_id, event.source_aliases))


def _each_cause_has_one_event(scenario):
    events = scenario.store.ever(AssetEvent)
    keys = Counter(event.dedup_key for event in events if event.dedup_key in scenario.posted)
    if keys != Counter(scenario.posted):
        yield f"{sorted(scenario.posted)} were posted, and {keys} are stored"
    objects = Counter(event.extra["payload"]["key"] for event in events if event.object_version)
    if objects != Counter(list(scenario.uploaded)):
        yield f"{list(scenario.uploaded)} were uploaded, and {objects} have events"


def _every_event_is_delivered(store, manifests):
    """To each DAG that has been scheduled on it ever since."""
    reached = {(d.event_id, d.dag_id) for d in store.ever(Delivery) if d.reason != REROUTED}
    for event in store.ever(AssetEvent):
        consumers = [
            {dag_id for dag_id, spec in manifest.dags.items() if consumed_as(spec, _names(event))}
            for manifest in manifests[store.deployed_at[event.id] :]
        ]
        for dag_id in set.intersection(*consumers):
            lost = event.status == "valid" and (event.id, dag_id) not in reached
            if lost or event.status == "checking":
                yield f"{dag_id} never got {event}"
    for delivery in store.all(Delivery):
        if delivery.state == "dropped" and not delivery.reason:
            yield f"Dropped with no reason: {delivery}"


def _each_event_has_one_run(scenario, manifests):
    store = scenario.store
    told = Counter(
        (each.event_id, each.dag_id, turn.run_id)
        for each in store.ever(Delivery)
        for turn in (*each.earlier, each)
        if turn.state == "consumed"
    )
    runs = store.ever(RunEvents)
    taken = Counter((event, run.dag_id, run.run_id) for run in runs for event in run.event_ids)
    if told != taken:
        yield f"Deliveries and runs disagree about {(told - taken) + (taken - told)}"
    for (event_id, dag_id), count in Counter(each[:2] for each in taken).items():
        if count > 1 + scenario.replays[event_id]:
            yield f"{count} runs of {dag_id} consumed event {event_id}"
    events = {event.id: event for event in store.ever(AssetEvent)}
    for run in runs:
        counts = Counter(name for event_id in run.all_ids for name in _names(events[event_id]))
        specs = (each.dags[run.dag_id] for each in manifests if run.dag_id in each.dags)
        if not any(judge_counts(spec.assets.condition, counts).met for spec in specs):
            yield f"The events of a run do not meet its condition: {run}"


def _nothing_stays_pending(store, manifest):
    """Once its condition is met, or can no longer be."""
    pending = {
        (d.event_id, d.dag_id, d.partition_key) for d in store.all(Delivery) if d.state == "pending"
    }
    queued = store.all(QueuedEvent)
    held = {(each.event_id, each.dag_id, each.partition_key) for each in queued if not each.kept}
    if held != pending:
        yield f"{pending} are pending, and {held} are queued"
    queues = defaultdict(list)
    for each in queued:
        queues[each.dag_id, each.partition_key].append(each)
        event = store.get(AssetEvent.at(each.event_id))
        if event is None or event.status != "valid":
            yield f"An event that is retracted or gone is queued: {each}"
    for (dag_id, key), events in queues.items():
        if not all(each.kept for each in events) and (why := _why_not(store, manifest, events)):
            yield f"Events are stranded in partition {key} of {dag_id}: {why}"


def _why_not(store, manifest, events):
    """Why the events of one queue should not be there."""
    spec, waiting = manifest.dags.get(events[0].dag_id), [e for e in events if not e.kept]
    if spec is None or not all(consumed_as(spec, each.names) for each in waiting):
        return "the DAG is not scheduled on them"
    condition, partitioning = spec.assets.condition, spec.assets.partitioning
    if (partitioning is None) != (events[0].partition_key is None):
        return "the DAG is partitioned in another way"
    if any(each.asset_id in lifetimes(condition) for each in waiting):
        return "they have expired"
    members = Counter(name for name, _ in {(each.asset_id, each.member) for each in events})
    needed = len(MONTHS) if events[0].member in MONTHS else 1
    complete = {name: count for name, count in members.items() if count >= needed}
    seen = {leaf for leaf in leaves(condition) if store.get(LatestEvent.at(leaf.asset_id))}
    return "the condition holds" if judge_counts(condition, complete, seen).met else None


def _ticks(schedule, after, until):
    step = timedelta(minutes=int(schedule.summary.split()[0].removeprefix("*/")))
    return {tick for n in range(-10, 10) if after < (tick := _MIDNIGHT + n * step) <= until}


def _each_tick_has_one_run(store, manifests):
    """Each tick that all the deployed schedules have, and no tick that none has."""
    schedules = [each.dags["timed"].time for each in manifests if "timed" in each.dags]
    due = [_ticks(schedule, START, START + FAULTY_FOR) for schedule in schedules] or [set()]
    dates = Counter(run.logical_date for run in store.all(Run) if run.logical_date)
    live = {date for date in dates if date > START}
    if dates != Counter(set(dates)) or not set.intersection(*due) <= live <= set.union(*due):
        yield f"Runs exist for {sorted(map(str, dates.elements()))}, not for each due date once"


def _backfills_keep_their_slots(store):
    dates = {run.logical_date for run in store.all(Run)}
    for backfill in store.all(Backfill):
        # Each of the schedules has another number of slots in the range.
        request, releases = backfill.request, STORIES["schedules"].releases
        schedules = (release.manifest.dags["timed"].time for release in releases)
        choices = (_ticks(each, request.from_date, request.to_date) for each in schedules)
        slots = next(each for each in choices if len(each) == backfill.slots)
        counted = backfill.started + backfill.passed_over == len(slots)
        if not (counted and store.backfilled[backfill.id] <= slots <= dates):
            yield f"A backfill did not fill the slots that it was accepted with: {backfill}"


def _runs_keep_their_limits(store, manifests):
    for dag_id, most in store.most_running.items():
        if most > max(
            each.dags[dag_id].max_active_runs for each in manifests if dag_id in each.dags
        ):
            yield f"{most} runs of {dag_id} ran at once"
    if store.most_workers > manifests[0].max_workers:
        yield f"{store.most_workers} workers ran at once"


def _everything_finished(store):
    left = [*store.unfinished_work, *store.all(WaitingRun), *store.all(PoolWaiter)]
    yield from (f"Left over: {record}" for record in [*left, *store.all(Subscription)])
    yield from (f"Unfinished: {run}" for run in store.all(Run) if not run.ended)
    yield from (f"Unfinished: {each}" for each in store.all(Backfill) if not each.completed_at)
    for dag in store.all(DagState):
        run = dag.last_run and store.get(Run.at(dag.dag_id, dag.last_run.run_id))
        if run and run.state != dag.last_run.state:
            yield f"A run is {run.state}, and its DAG has {dag.last_run}"
    yield from (f"Still active: {each}" for each in store.all(DagState) if each.active)
    yield from (f"Still held: {pool}" for pool in store.all(Pool) if pool.holders or pool.waiting)
