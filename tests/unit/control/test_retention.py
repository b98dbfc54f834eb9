from datetime import timedelta

import pytest

from tests.support.world import FAILURE, START, World, all_of, asset, dag, task
from tidegate.model.events import DedupMark, Delivery
from tidegate.model.manifest import AssetSpec
from tidegate.model.runs import DateClaim, Progress, RunEvents, TaskInstance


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
    after_days(world, days)
    assert len(world.runs("d")) == len(world.all(Progress)) == left
    assert len(world.all(TaskInstance)) == 95 * left
    logs = list(world.services.blobs.keys("logs/"))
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
