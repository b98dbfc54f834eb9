"""What a backfill does with a slot, and what it sets off downstream."""

from collections import Counter, deque
from dataclasses import dataclass
from math import ceil

from tidegate import limits
from tidegate.model.backfills import Downstream, Reprocess
from tidegate.model.conditions import leaves
from tidegate.model.manifest import DagSpec, Manifest
from tidegate.model.runs import RunState
from tidegate.scheduling.conditions import judge_counts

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
    manifest: Manifest, dag_id: str, runs: int, downstream: Downstream
) -> list[Consequence]:
    """Each DAG downstream, with how many runs it gets from `runs` runs of the backfilled one."""
    outlets: dict[str, list[int]] = {}
    for asset in manifest.assets:
        for producer in asset.producers:
            outlets.setdefault(producer.dag_id, []).append(asset.ref.id)
    # Events that come one by one, and events that come together at the backfill's end.
    singly: Counter[int] = Counter()
    together: Counter[int] = Counter()
    found = []
    for producer_id in _in_flow_order(manifest, outlets, dag_id):
        if producer_id == dag_id:
            events, count = (together if downstream == "once" else singly), runs
            count = 0 if downstream == "none" else count
        else:
            found.append(_consequence(manifest.dags[producer_id], singly, together))
            events, count = singly, found[-1].runs
        for asset_id in outlets.get(producer_id, ()):
            events[asset_id] += count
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


def _consequence(consumer: DagSpec, singly: Counter[int], together: Counter[int]) -> Consequence:
    assert consumer.assets
    consumed = {leaf.asset_id for leaf in leaves(consumer.assets.condition)}
    bundled = ceil(sum(together[asset_id] for asset_id in consumed) / limits.EVENTS_PER_RUN)
    counts = [singly[asset_id] for asset_id in consumed]
    if not bundled and not any(counts):
        return Consequence(consumer.dag_id, 0)
    if consumer.assets.gates_ticks:
        return Consequence(consumer.dag_id, 0, "Its next tick takes the events.")
    if not judge_counts(consumer.assets.condition, singly + together).met:
        return Consequence(consumer.dag_id, 0, "The events wait for its other assets.")
    if consumer.assets.batch and any(counts):
        return Consequence(consumer.dag_id, max(counts) + bundled, "Fewer if events are batched.")
    return Consequence(consumer.dag_id, sum(counts) + bundled)
