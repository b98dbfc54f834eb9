"""What a backfill does with a slot, and what it sets off downstream."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from math import ceil

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.backfills import Downstream, Reprocess
from tidegate.model.conditions import leaves
from tidegate.model.manifest import AssetSchedule, Manifest
from tidegate.model.partitions import Route
from tidegate.model.runs import RunState
from tidegate.model.ticks import CUSTOM
from tidegate.partitions.resolve import route
from tidegate.scheduling.conditions import judge_counts

# How many runs, or events, there are with each partition key.
Keys = Counter[str | None]
# Of the slots past those that a preview looks at. No real key is empty.
UNKNOWN_KEY = ""

_REDONE: dict[Reprocess, tuple[RunState, ...]] = {
    "none": (),
    "failed": ("failed",),
    "completed": ("failed", "success"),
}


def fills(behavior: Reprocess, existing: RunState | None) -> bool:
    """Whether a slot gets a run, given the state of the one it has."""
    return existing is None or existing in _REDONE[behavior]


@dataclass(frozen=True)
class Consequence:
    dag_id: str
    # If every task upstream succeeds and publishes once.
    runs: int
    # Why there may be fewer.
    note: str | None = None


def consequences(
    manifest: Manifest, dag_id: str, runs: Keys, downstream: Downstream
) -> list[Consequence]:
    """Each DAG downstream, with how many runs it gets from these runs of the backfilled one."""
    outlets: dict[str, list[int]] = {}
    for asset in manifest.assets:
        for producer in asset.producers:
            outlets.setdefault(producer.dag_id, []).append(asset.ref.id)
    # Events that come one by one, and events that come together at the backfill's end.
    singly: dict[int, Keys] = defaultdict(Counter)
    together: dict[int, Keys] = defaultdict(Counter)
    found = []
    for producer_id in _in_flow_order(manifest, outlets, dag_id):
        if producer_id == dag_id:
            events = together if downstream == "once" else singly
            runs = Counter() if downstream == "none" else runs
        else:
            schedule = manifest.dags[producer_id].assets
            assert schedule
            events, (runs, note) = singly, _runs_of(schedule, singly, together)
            found.append(Consequence(producer_id, runs.total(), note))
        for asset_id in outlets.get(producer_id, ()):
            events[asset_id] += runs
    return found


def _in_flow_order(manifest: Manifest, outlets: dict[str, list[int]], first: str) -> list[str]:
    """The DAGs that `first` reaches, each after those that feed it. A cycle is cut where met."""
    children: dict[str, list[str]] = {}
    reached = deque([first])
    while reached:
        if (dag_id := reached.popleft()) not in children:
            consumers = (c for a in outlets.get(dag_id, ()) for c in manifest.consumers.get(a, ()))
            children[dag_id] = sorted({consumer.dag_id for consumer in consumers} - {first})
            reached.extend(children[dag_id])
    unfed = Counter(child for fed in children.values() for child in fed)
    order = [first]
    for dag_id in order:
        for child in children[dag_id]:
            unfed[child] -= 1
            if unfed[child] == 0:
                order.append(child)
    return list(dict.fromkeys([*order, *children]))


@dataclass
class _Queue:
    """The events that would reach one of a consumer's queues, counted by asset."""

    singly: Counter[int] = field(default_factory=Counter)
    together: Counter[int] = field(default_factory=Counter)
    # How many members of its window each rollup still lacks.
    lacking: dict[int, int] = field(default_factory=dict)


def _runs_of(
    schedule: AssetSchedule, singly: dict[int, Keys], together: dict[int, Keys]
) -> tuple[Keys, str | None]:
    queues: dict[str | None, _Queue] = defaultdict(_Queue)
    note = None
    for name in {leaf.asset_id for leaf in leaves(schedule.condition) if not leaf.latest}:
        for key in singly[name] + together[name]:
            try:
                routes = _routes(schedule, name, key)
            except Invalid as error:
                routes, note = (), str(error)
            for way in routes:
                queue = queues[way.key if way else None]
                queue.singly[name] += singly[name][key]
                queue.together[name] += together[name][key]
                if way and way.window:
                    queue.lacking[name] = queue.lacking.get(name, way.needed) - 1
    runs: Keys = Counter()
    for key, queue in queues.items():
        runs[key], why = _runs_from(schedule, queue)
        note = note or why
    return +runs, note


def _routes(schedule: AssetSchedule, name: int, key: str | None) -> tuple[Route | None, ...]:
    if schedule.partitioning is None:
        return (None,)
    if key is None:
        raise Invalid("It is partitioned, so it takes only events to which a task gives a key.")
    if key == UNKNOWN_KEY:
        raise Invalid(f"It is partitioned, and {limits.PREVIEW_SLOTS:,} slots were followed.")
    if (mapper := schedule.partitioning.mapper_of(name)).mapper == CUSTOM:
        raise Invalid("Its own mapper decides how many partitions run.")
    return route(mapper, key)


def _runs_from(schedule: AssetSchedule, queue: _Queue) -> tuple[int, str | None]:
    if schedule.gates_ticks:
        return 0, "Its next tick takes the events."
    counts = queue.singly + queue.together
    complete = {name: count for name, count in counts.items() if queue.lacking.get(name, 0) <= 0}
    if not judge_counts(schedule.condition, complete).met:
        awaited = "its other assets" if len(complete) == len(counts) else "the rest of a window"
        return 0, f"The events wait for {awaited}."
    if queue.lacking:
        return 1, None
    bundled = ceil(queue.together.total() / limits.EVENTS_PER_RUN)
    if schedule.batch and queue.singly.total():
        return max(queue.singly.values()) + bundled, "Fewer if events are batched."
    return queue.singly.total() + bundled, None
