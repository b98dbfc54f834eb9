"""The reasons that lie in a DAG's assets."""

from collections.abc import Iterator

from tidegate.model.conditions import AllOf, OnAsset
from tidegate.model.manifest import AssetSchedule, TaskRef
from tidegate.scheduling import conditions, deliveries
from tidegate.scheduling.conditions import Verdict
from tidegate.scheduling.why.situation import (
    Partition,
    Reason,
    Situation,
    missing,
    producers_of,
    verdict_on,
)
from tidegate.scheduling.why.wording import sentence, series, when


def reasons(situation: Situation) -> Iterator[Reason]:
    schedule, verdict = situation.spec.assets, situation.verdict
    if schedule is None or verdict is None:
        return
    for partition in situation.partitions:
        yield from _partition(situation, schedule, partition)
    brief = None if situation.partitions else f"waits for {_wanted(situation, verdict)}"
    for leaf in dict.fromkeys(missing(verdict)):
        yield Reason("missing_input", _lack(situation, leaf), brief)
    if verdict.met and situation.inputs.waiting:
        yield from _delays(situation, schedule)
    for backfill in situation.holding_backfills:
        message = (
            f"The events of backfill {backfill.id} of {backfill.request.dag_id} wait for its end, "
            f"and then share one run.{' It is paused.' if backfill.is_paused else ''}"
        )
        yield Reason("backfill_events_held", message, f"waits for backfill {backfill.id} to end")


def _name(situation: Situation, id: int) -> str:
    return situation.manifest.names.get(id, f"asset {id}")


def _wanted(situation: Situation, verdict: Verdict, *, nested: bool = False) -> str:
    if isinstance(verdict.condition, OnAsset):
        return _name(situation, verdict.condition.asset_id)
    unmet = [part for part in verdict.parts if not part.met]
    several = len(unmet) > 1
    names = [_wanted(situation, part, nested=nested or several) for part in unmet]
    words = series(names, "and" if isinstance(verdict.condition, AllOf) else "or")
    return f"({words})" if nested and several else words


def _lack(situation: Situation, leaf: OnAsset) -> str:
    name, latest = _name(situation, leaf.asset_id), situation.inputs.latest.get(leaf.asset_id)
    if leaf.latest and latest:
        lack = (
            f"The latest event on {name}, of {when(latest.timestamp)}, is over {leaf.within} old."
        )
    elif leaf.latest:
        lack = f"{name} has never had an event."
    elif situation.partitions:
        lack = f"{name} has yet to complete the partition {situation.partitions[0].partition_key}."
    else:
        lack = f"{name} has no new event{f' from the last {leaf.within}' if leaf.within else ''}."
    sources = [
        *(_producer(situation, task) for task in producers_of(situation.manifest, leaf.asset_id)),
        *_watchers(situation, leaf.asset_id),
    ]
    unfed = "No task produces it and nothing watches it, so its events must come through the API."
    return " ".join([lack, *(sources or [unfed])])


def _producer(situation: Situation, task: TaskRef) -> str:
    producer = situation.producers[task.dag_id]
    paused = "is paused, and " if producer.paused else ""
    lead = f"Its producer {task.dag_id} (task {task.task_id}) {paused}"
    if (run := producer.newest_run) is None:
        return f"{lead}has never run."
    if run.end_date is None:
        return f"{lead}has the run {run.run_id}, which is {run.state}."
    failure = "was cancelled" if run.cancelled else "failed"
    ending = failure if run.state == "failed" else "ended in success"
    return f"{lead}last ran as {run.run_id}, which {ending} at {when(run.end_date)}."


def _watchers(situation: Situation, id: int) -> Iterator[str]:
    if (asset := situation.manifest.assets_by_id.get(id)) is None:
        return
    for s3 in asset.watchers:
        yield f"The watcher {s3.name} waits for an upload to s3://{s3.bucket}/{s3.key}."
    for rule in asset.event_watchers:
        yield f"The watcher {rule.name} waits for the EventBridge event {rule.pattern.pattern}."
    for sqs in asset.queue_watchers:
        yield f"The watcher {sqs.name} waits for a message in the queue {sqs.queue}."
    errors = {poller.name: poller.error for poller in situation.pollers if poller.asset_id == id}
    for polled in asset.polled_watchers:
        failure = f", and last failed: {error}" if (error := errors.get(polled.name)) else ""
        yield sentence(f"The watcher {polled.name} looks every {polled.interval}{failure}")


def _delays(situation: Situation, schedule: AssetSchedule) -> Iterator[Reason]:
    yield Reason("condition_met", "The events that wait meet the condition.", "has its events")
    if (quiet_at := conditions.quiet_at(schedule, situation.inputs)) > situation.now:
        message = (
            f"The quiet period of {schedule.quiet_period} ends at {when(quiet_at)}, "
            "unless another event comes."
        )
        yield Reason("quiet_period", message, f"waits for quiet until {when(quiet_at)}")
    per_hour = situation.manifest.max_runs_per_hour
    if until := deliveries.held_until(situation.state.rate, per_hour, situation.now):
        message = (
            f"Events started {per_hour:,} runs within an hour, so the rest are held until "
            f"{when(until)}. If that is no loop, raise max_runs_per_hour in tidegate.toml."
        )
        yield Reason("breaker", message, "is held by the breaker")


def _partition(
    situation: Situation, schedule: AssetSchedule, partition: Partition
) -> Iterator[Reason]:
    key, inputs = partition.partition_key, partition.inputs
    verdict = verdict_on(schedule.condition, inputs)
    if verdict.met and partition.run_id:
        message = (
            f"The partition {key} has new events, and runs again when {partition.run_id} ends."
        )
        yield Reason("partition_busy", message, "has a partition to run again")
    lacks = []
    for id in dict.fromkeys(leaf.asset_id for leaf in missing(verdict) if not leaf.latest):
        name = _name(situation, id)
        come = {event.member for event in (*inputs.waiting, *inputs.kept) if event.asset_id == id}
        if come and id in inputs.needed:
            absent = [member for member in partition.windows.get(id, ()) if member not in come]
            which = f", and lacks {series(absent)}" if absent else ""
            lacks.append(
                f"{name} has {len(come):,} of the {inputs.needed[id]:,} keys needed{which}."
            )
        else:
            lacks.append(f"{name} has no event for it.")
    if lacks:
        message = f"The partition {key} is incomplete. {' '.join(lacks)}"
        yield Reason("partition_incomplete", message, "waits for partitions to be complete")


def set_aside(situation: Situation) -> Iterator[Reason]:
    """Events that came, and do not count."""
    for event in situation.held:
        which = f"Event {event.id} on {event.asset.name}"
        if event.status == "checking":
            yield Reason("checking", f"{which} is being checked.")
        else:
            message = (
                f"{which} is quarantined: {sentence(event.reason or '')} "
                f"`tidegate events release {event.id}` delivers it."
            )
            yield Reason("quarantined", message, "has a quarantined event")
    for event, delivery in situation.dropped:
        expired = (delivery.reason or "").startswith("It expired")
        message = (
            f"Event {event.id} on {event.asset.name}, of {when(event.timestamp)}, was dropped. "
            f"{sentence(delivery.reason or '')}"
        )
        yield Reason("expired" if expired else "dropped", message)
