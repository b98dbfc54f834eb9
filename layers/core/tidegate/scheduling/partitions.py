"""When one partition of a consumer is ready to run."""

from dataclasses import replace

from tidegate.model.conditions import Condition
from tidegate.model.partitions import Arrivals, Partition, Route
from tidegate.scheduling.conditions import Verdict, judge_counts


def arrive(
    partition: Partition, asset_id: int, route: Route, upstream_key: str, event_id: int
) -> tuple[Partition, int | None]:
    """The partition with the event in it, and a pending event that it no longer needs.

    Of two events for the same upstream key, a run gets the newer.
    """
    events = partition.arrivals.get(asset_id, Arrivals()).events
    member = route.member or upstream_key
    superseded, kept = sorted((events.get(member, 0), event_id))
    arrivals = Arrivals(events=events | {member: kept}, window=route.window, needed=route.needed)
    pending = {*partition.pending, event_id}
    unneeded = superseded if superseded != kept and superseded in pending else None
    return replace(
        partition,
        date=partition.date or route.date,
        arrivals=partition.arrivals | {asset_id: arrivals},
        pending=tuple(sorted(pending - {unneeded})),
    ), unneeded


def without(partition: Partition, event_id: int) -> Partition:
    arrivals = {
        asset_id: replace(each, events={k: e for k, e in each.events.items() if e != event_id})
        for asset_id, each in partition.arrivals.items()
    }
    pending = tuple(other for other in partition.pending if other != event_id)
    return replace(partition, arrivals=arrivals, pending=pending)


def judge_partition(condition: Condition, partition: Partition) -> Verdict:
    complete = {
        asset_id: arrivals.count
        for asset_id, arrivals in partition.arrivals.items()
        if arrivals.count >= arrivals.needed
    }
    return judge_counts(condition, complete)


def is_ready(condition: Condition, partition: Partition) -> bool:
    idle = bool(partition.pending) and partition.run_id is None
    return idle and judge_partition(condition, partition).met


def fired(partition: Partition, run_id: str) -> Partition:
    """A join starts again from nothing. A rollup keeps its window, so one correction reruns it."""
    partition = replace(partition, pending=(), runs=partition.runs + 1)
    return (
        replace(partition, run_id=run_id) if partition.rolls_up else replace(partition, arrivals={})
    )
