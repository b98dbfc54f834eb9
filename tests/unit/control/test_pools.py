from collections import Counter
from datetime import timedelta

from tests.support.world import FAILURE, SUCCESS, World, any_of, asset, crash, dag, task
from tidegate.control.runs import stopping
from tidegate.model.lengths import Fixed
from tidegate.model.manifest import AssetSpec
from tidegate.model.pools import Pool, PoolWaiter
from tidegate.model.runs import TaskInstance
from tidegate.model.watchers import PolledWatcher
from tidegate.scheduling.pools import needs, worker_limit


def pooled(dag_id, **settings):
    return dag(dag_id, task(dag_id, pool="db", **settings))


def running(world):
    return sorted(each.task_id for each in world.all(TaskInstance) if each.state == "running")


def nothing_is_held(world):
    return not world.all(PoolWaiter) and not any(p.holders or p.waiting for p in world.all(Pool))


def test_dags_share_a_pool_by_priority_and_wait_with_no_steps():
    world = World(pooled("a"), pooled("b"), pooled("c", priority=9), pools={"db": 1})
    world.tasks_take(minutes=10)
    runs = [world.trigger(dag_id) for dag_id in "abc"]
    assert world.instance(runs[1], "b").waiting_for == "a slot in the pool db"
    steps = dict(world.machine.steps)
    world.pass_time(minutes=9)
    assert (running(world), world.machine.steps) == (["a"], steps)
    world.pass_time(minutes=21)
    assert world.ran == ["a", "c", "b"]
    assert nothing_is_held(world)


def test_a_task_that_needs_many_slots_is_not_overtaken_forever():
    world = World(pooled("small"), pooled("big", pool_slots=2), pools={"db": 2})
    world.tasks_take(minutes=10)
    for dag_id in ("small", "big", "small"):
        world.trigger(dag_id)
        world.pass_time(seconds=1)
    assert running(world) == ["small"]
    world.pass_time(minutes=30)
    assert world.ran == ["small", "big", "small"]


def test_a_slot_comes_back_from_a_crash_and_during_a_retry_delay():
    flaky = pooled("flaky", retries=1, retry_delay=timedelta(hours=1))
    world = World(pooled("crashing"), flaky, pooled("last"), pools={"db": 1})
    world.tasks_take(minutes=1)
    world.script.update(crashing=crash("Lambda.Unknown"), flaky=FAILURE)
    for dag_id in ("crashing", "flaky", "last"):
        world.trigger(dag_id)
        world.pass_time(seconds=1)
    world.pass_time(minutes=3)
    assert world.states("last") == ["success"]
    assert nothing_is_held(world)


def test_a_cancelled_run_leaves_the_line():
    world = World(pooled("a"), pooled("b"), pools={"db": 1})
    world.tasks_take(minutes=1)
    world.trigger("a")
    stopping.mark_run(world.services, "b", world.trigger("b").run_id, "failed")
    world.pass_time(minutes=5)
    assert world.ran == ["a"]
    assert nothing_is_held(world)


def test_a_deploy_that_opens_a_closed_pool_lets_its_line_go():
    world = World(pooled("a"), pools={"db": 0})
    world.trigger("a")
    assert world.ran == []
    world.deploy(pooled("a"), pools={"db": 1})
    assert world.states("a") == ["success"]


def test_tasks_that_wait_for_a_pool_do_not_hold_up_the_rest_of_their_run():
    many = task("many", pool="db", expansion=Fixed(40))
    world = World(dag("d", many, task("other")), pools={"db": 2})
    world.tasks_take(minutes=1)
    world.trigger("d")
    assert running(world) == ["many", "many", "other"]


def test_a_tasks_own_limit_holds_across_runs():
    world = World(dag("d", task("one", max_active_per_dag=1), task("any")))
    world.tasks_take(minutes=1)
    for run_id in "xyz":
        world.trigger("d", run_id=run_id)
    assert running(world) == ["any", "any", "any", "one"]
    world.pass_time(minutes=3)
    assert world.states("d") == ["success"] * 3


def test_no_more_workers_run_at_once_than_the_stacks_limit():
    world = World(dag("d", task("each", expansion=Fixed(12))), max_workers=5)
    world.tasks_take(minutes=1)
    for run_id in "xy":
        world.trigger("d", run_id=run_id)
    for _ in range(4):
        assert len(running(world)) == 5
        world.pass_time(minutes=1)
    world.pass_time(minutes=1)
    assert world.states("d") == ["success"] * 2
    assert nothing_is_held(world)


def test_the_limit_on_workers_leaves_room_and_is_spread_over_many_items():
    assert [worker_limit(None, account) for account in (10, 1000)] == [6, 900]
    shards = {need for n in range(2000) for need in needs("d", task("t"), {}, 900, str(n))}
    assert len(shards) > 50
    assert sum(shard.size for shard in shards) == 900


def test_checks_and_callbacks_share_the_limit_on_workers_with_tasks():
    checked = AssetSpec(ref=asset("a"), checks_file="dags.py")
    consumer = dag("d", on="a", graph={"callbacks": ("success",)})
    world = World(consumer, assets=[checked], max_workers=3)
    world.tasks_take(minutes=1)
    started = Counter()

    def work(order):
        started[world.clock.now()] += 1
        return {**SUCCESS, "failure": None}

    world.worker_calls.update(check=work, callback=work)
    world.script["work"] = work
    for _ in range(20):
        world.post("a")
    world.pass_time(minutes=25)
    assert (started.total(), max(started.values())) == (60, 3)
    assert world.states("d") == ["success"] * 20


def test_polls_share_the_limit_on_workers():
    watcher = PolledWatcher(name="w", file="dags.py", interval=timedelta(hours=1))
    watched = [AssetSpec(ref=asset(name), polled_watchers=(watcher,)) for name in "abcdefgh"]
    world, started = World(), Counter()
    world.tasks_take(minutes=1)
    world.worker_calls["poll"] = lambda order: started.update([world.clock.now()]) or {}
    world.deploy(dag("d", on=any_of(*"abcdefgh")), assets=watched, max_workers=3)
    world.pass_time(minutes=10)
    assert (started.total(), max(started.values())) == (8, 3)
