from datetime import timedelta

import pytest

from tests.support.world import FAILURE, START, World, all_of, dag, every, task
from tidegate.control.dags import read_dag
from tidegate.control.runs import clearing, stopping
from tidegate.control.transaction import Transaction
from tidegate.errors import AlreadyExists, NotFound, Refused
from tidegate.model.manifest import Placement
from tidegate.scheduling.selection import Selection


def test_a_retired_dag_keeps_its_history_drops_its_pending_events_and_can_come_back(new_world):
    consumer = dag("consumer", on=all_of("a", "b"))
    world = new_world(consumer)
    first = [world.emit("a"), world.emit("b")]
    pending = world.emit("a")
    world.deploy()
    assert world.dag_state("consumer").retired
    assert world.delivery(pending, "consumer").reason == "The DAG was retired."
    with pytest.raises(Refused, match="retired"):
        world.trigger("consumer")
    world.deploy(consumer)
    second = [world.emit("b"), world.emit("a")]
    assert world.batches("consumer") == [first, second]


def test_a_changed_condition_keeps_the_events_that_it_still_names(new_world):
    world = new_world(dag("consumer", on=all_of("a", "b", "c")))
    kept, unwanted = world.emit("a"), world.emit("b")
    world.deploy(dag("consumer", on="a"))
    assert world.batches("consumer") == [[kept]]
    assert "no longer scheduled" in world.delivery(unwanted, "consumer").reason


def test_a_redeploy_leaves_a_pause_as_it_is():
    world = World(dag("d", start_paused=True))
    assert world.dag_state("d").paused
    world.unpause("d")
    world.deploy(dag("d", start_paused=True, max_active_runs=3))
    assert not world.dag_state("d").paused


def test_a_dag_that_a_deploy_leaves_alone_still_knows_its_next_tick():
    world = World(dag("d", time=every("@daily")))
    world.deploy(dag("d", time=every("@daily")), dag("new"), code=b"new")
    assert read_dag(Transaction(world.services), "d").state.next_tick.day == START.day + 1


def test_a_retired_dag_stops_ticking():
    world = World(dag("d", time=every("* * * * *")))
    world.pass_time(minutes=2)
    world.deploy()
    world.pass_time(minutes=10)
    assert len(world.runs("d")) == 2


def test_an_unknown_dag_gets_a_suggestion():
    with pytest.raises(NotFound, match="Did you mean 'sales'"):
        World(dag("sales")).trigger("sale")


def test_a_run_id_and_a_logical_date_are_each_used_once():
    world = World(dag("d"))
    world.trigger("d", run_id="first", logical_date=START)
    with pytest.raises(AlreadyExists, match="this id"):
        world.trigger("d", run_id="first")
    with pytest.raises(AlreadyExists, match="logical date: first"):
        world.trigger("d", run_id="second", logical_date=START)
    with pytest.raises(Refused, match="kept for scheduled runs"):
        world.trigger("d", run_id="scheduled__mine")


def test_a_manual_run_waits_for_its_time_and_for_room():
    world = World(dag("d", max_active_runs=1))
    world.tasks_take(minutes=10)
    later = world.trigger("d", run_after=START + timedelta(minutes=5))
    world.trigger("d")
    world.pass_time(minutes=9)
    assert world.states("d") == ["running", "queued"]
    world.pass_time(minutes=1)
    assert world.latest(later).start_date == START + timedelta(minutes=10)


def on_profile(executor, profile):
    placed = task("placed", "first", placement=Placement(executor=executor, profile=profile))
    return dag("d", task("first"), placed, task("last", "placed"))


def places(executor, profile):
    return ("lambda:default", f"{executor}:{profile}")


@pytest.fixture
def asked():
    return []


def world_on(executor, asked):
    """Its run is at its first task. `asked` gets each profile that it asks for."""
    world = World(on_profile(executor, "old"), places=places(executor, "old"))
    dispatch = world.workers.dispatch
    world.workers.function = lambda profile: asked.append(profile) or profile
    world.workers.dispatch = lambda at, *rest: asked.append(at.profile) or dispatch(at, *rest)
    world.tasks_take(minutes=1)
    return world, world.trigger("d")


@pytest.mark.parametrize("executor", ["lambda", "queue", "container"])
@pytest.mark.parametrize(("kept", "used"), [("new", "new"), ("old", "old")])
def test_a_run_follows_its_task_to_another_profile_only_if_its_own_is_gone(
    executor, kept, used, asked
):
    world, run = world_on(executor, asked)
    world.deploy(on_profile(executor, "new"), places=(f"{executor}:new", *places(executor, kept)))
    world.pass_time(minutes=3)
    assert (world.latest(run).state, asked) == ("success", ["default", used, "default"])


def test_a_task_that_has_gone_with_its_profile_fails_at_once_and_says_so(asked):
    world, run = world_on("lambda", asked)
    world.deploy(dag("d", task("first")), places=("lambda:default",))
    world.pass_time(minutes=1)
    assert world.marks(run) == {"first": "success", "placed": "failed", "last": "upstream_failed"}
    assert "A deploy removed its lambda profile 'old'" in world.instance(run, "placed").error
    assert world.latest(run).state == "failed"


def test_a_try_that_waits_in_a_queue_that_a_deploy_removes_is_sent_to_the_new_one(asked):
    world, run = world_on("queue", asked)
    world.tasks_take(days=1)
    world.pass_time(minutes=3)
    world.deploy(on_profile("queue", "new"), places=places("queue", "new"))
    world.tasks_take(seconds=0)
    world.sweep()
    assert (world.latest(run).state, asked[1:3]) == ("success", ["old", "new"])


def test_clearing_on_the_latest_code_leaves_out_a_task_that_was_removed():
    world = World(dag("d", task("gone"), task("kept", "gone")))
    world.script["gone"] = FAILURE
    run = world.trigger("d")
    world.deploy(dag("d", task("kept")))
    clearing.clear(world.services, "d", run.run_id, Selection(), latest=True)
    world.settle()
    assert (world.latest(run).state, world.marks(run)) == ("success", {"kept": "success"})


@pytest.mark.parametrize("catchup", [False, True])
def test_a_start_date_that_moves_with_each_deploy_does_not_put_the_ticks_off(catchup):
    def moving(now):
        step = timedelta(hours=1)
        return dag("d", time=every(step, start_date=now - step, catchup=catchup), moving_start=True)

    world = World(moving(START))
    for _ in range(10):
        world.pass_time(minutes=20)
        world.deploy(moving(world.clock.now()))
    ticks = [run.run_after - START for run in world.runs("d") if run.run_after > START]
    assert ticks == [timedelta(hours=hours) for hours in (1, 2, 3)]


def test_a_run_that_is_marked_after_its_end_agrees_with_its_dags_last_run():
    world = World(dag("d"))
    run = world.trigger("d")
    stopping.mark_run(world.services, "d", run.run_id, "failed")
    world.settle()
    assert world.latest(run).state == world.dag_state("d").last_run.state == "failed"
