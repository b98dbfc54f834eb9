from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.world import (
    FAILURE,
    START,
    World,
    all_of,
    asset,
    dag,
    in_turn,
    latest,
    release,
    task,
)
from tests.unit.control.test_partitions import HOURS, daily, keyed
from tidegate.control.assets import watchers
from tidegate.control.consumers import corrections
from tidegate.control.evaluation import evaluate
from tidegate.control.jobs.registration import register
from tidegate.control.jobs.retention import remove_event
from tidegate.model.events import DedupMark, Delivery, QueuedEvent
from tidegate.model.manifest import AssetSpec, S3Watcher
from tidegate.model.queues import Queue
from tidegate.model.runs import DateClaim, Progress, RunEvents, TaskInstance
from tidegate.model.watchers import SeenObject


def after_days(world, days):
    world.clock.sleep(timedelta(days=days).total_seconds())
    # A sweep takes one shard at random, and an event can go only after its runs.
    for _ in range(60):
        world.sweep()


@pytest.mark.parametrize(("days", "left"), [(29, 2), (31, 0)])
def test_an_ended_run_goes_with_all_that_is_its_own(days, left):
    world = World(dag("d", *(task(f"t{n}") for n in range(95)), on="a"), retention_days=30)
    world.emit("a")
    run = world.trigger("d", logical_date=START)
    world.services.blobs.put(f"logs/d/{run.run_id}/t0/-1/1/0.log", b"text")
    world.services.blobs.put(f"state/d/{run.run_id}/t0/-1/key.json", b"{}")
    after_days(world, days)
    assert len(world.runs("d")) == len(world.all(Progress)) == left
    assert len(world.all(TaskInstance)) == 95 * left
    logs = list(world.services.blobs.keys("logs/"))
    assert len(list(world.services.blobs.keys("state/"))) == len(logs)
    assert len(logs) == len(world.all(DateClaim)) == len(world.all(RunEvents)) == left // 2


def test_used_events_go_and_an_assets_latest_stays():
    world = World(dag("d", on="a"), retention_days=30)
    world.emit("a", dedup_key="first")
    newest = world.emit("a")
    after_days(world, 31)
    after_days(world, 31)
    assert [event.id for event in world.events("a")] == [newest]
    assert (world.all(DedupMark), len(world.all(Delivery))) == ([], 1)


def test_pending_work_is_never_removed():
    waiting = dag("waiting", task("work", retries=1, retry_delay=timedelta(days=300)), on="a")
    checked = AssetSpec(ref=asset("q"), checks_file="dags.py")
    world = World(waiting, dag("joined", on=all_of("b", "c")), assets=[checked], retention_days=1)
    world.worker_calls["check"] = lambda order: {"failure": "bad"}
    world.script["work"] = FAILURE
    for name in "aabbqq":
        world.emit(name)
    after_days(world, 100)
    assert [len(world.events(name)) for name in "abq"] == [2, 2, 2]
    assert world.states("waiting") == ["running"] * 2


def test_a_rollup_keeps_its_events_for_as_long_as_it_is_unfinished():
    world = World(keyed(all_of("a", "b"), daily()), retention_days=1)
    for name in "ab":
        for hour in HOURS:
            world.emit(name, partition_key=hour)
    corrections.retract(world.services, world.events("b")[0].id, "empty", by=None)
    world.emit("a", partition_key=HOURS[0])
    after_days(world, 2)
    after_days(world, 2)
    world.emit("b", partition_key=HOURS[0])
    [rerun] = world.runs("d")
    stored = {event.id for name in "ab" for event in world.events(name)}
    assert len(stored.intersection(world.seen_by(rerun))) == 48


def test_an_old_event_that_a_deploy_moves_out_of_its_partition_stays_until_it_has_arrived():
    world = World(keyed("a", daily()), retention_days=1)
    old, _ = (world.emit("a", partition_key=hour) for hour in HOURS[:2])
    world.clock.sleep(timedelta(days=2).total_seconds())
    register(world.services, release(dag("d", on="a"), retention_days=1))
    evaluate(world.services, "d", world.all(Queue)[0].partition_key)
    assert world.all(QueuedEvent) == []
    remove_event(world.services, old, kept_before=world.clock.now() - timedelta(days=1))
    world.settle()
    assert [old] in world.batches("d")


def test_a_finished_rollup_goes_and_a_later_correction_waits_for_the_whole_window():
    world = World(keyed("a", daily()), retention_days=1)
    for hour in HOURS:
        world.emit("a", partition_key=hour)
    after_days(world, 2)
    after_days(world, 2)
    assert (world.all(Queue), world.all(QueuedEvent), len(world.events("a"))) == ([], [], 1)
    world.emit("a", partition_key=HOURS[0])
    assert world.runs("d") == []


def test_an_old_event_stays_while_a_kept_run_sees_it_as_the_latest():
    world = World(dag("d", on=all_of(latest("a"), "b")), retention_days=30)
    seen = world.emit("a")
    world.pass_time(days=29)
    for name in "ba":
        world.emit(name)
    after_days(world, 2)
    assert world.events("a")[0].id == seen


def test_a_seen_object_goes_with_its_event_and_reconcile_does_not_bring_it_back():
    watched = AssetSpec(ref=asset("a"), watchers=(S3Watcher(name="w", bucket="lake", key="in"),))
    world = World(dag("d", on="a"), assets=[watched], retention_days=1)
    old = watchers.WrittenObject(bucket="lake", key="in/old", etag="1", modified_at=START)

    def reconcile(*listed):
        found = watchers.reconcile(world.services, asset("a").id, listed, emit=True, by=None)
        return [written.key for written, _ in found]

    world.pass_time(seconds=1)
    assert reconcile(old) == ["in/old"]
    watchers.object_written(world.services, replace(old, sequencer="late"))
    world.emit("a")
    after_days(world, 2)
    after_days(world, 2)
    assert (world.all(SeenObject), world.all(DedupMark)) == ([], [])
    new = replace(old, key="in/new", modified_at=START + timedelta(minutes=1))
    assert reconcile(old, new) == ["in/new"]


def test_an_old_event_that_is_released_stays_until_it_has_been_delivered():
    checked = AssetSpec(ref=asset("a"), checks_file="dags.py")
    world = World(dag("d", on="a"), assets=[checked], retention_days=1)
    world.worker_calls["check"] = in_turn({"failure": "bad"}, {"failure": None})
    held, _ = world.emit("a"), world.emit("a")
    world.pass_time(days=2)
    corrections.release(world.services, held, by=None)
    remove_event(world.services, held, kept_before=world.clock.now() - timedelta(days=1))
    world.settle()
    assert [held] in world.batches("d")
