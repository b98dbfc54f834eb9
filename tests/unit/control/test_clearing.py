from datetime import timedelta
from functools import partial

import pytest

from tests.support.interleavings import every_interleaving
from tests.support.world import FAILURE, SUCCESS, World, dag, in_turn, returning, task
from tidegate.control.runs import clearing, stopping
from tidegate.control.strands.topics import observe
from tidegate.control.transaction import transact
from tidegate.errors import NotFound
from tidegate.model.lengths import OfXCom
from tidegate.model.orders import AwaitedRun
from tidegate.model.strands import Instance, Strand
from tidegate.scheduling.selection import Selection

CHAIN = (task("a"), task("b", "a", outlets=["out"]), task("c", "b"))


def clear(world, run, latest=False, **selection):
    cleared = clearing.clear(world.services, "d", run.run_id, Selection(**selection), latest=latest)
    world.settle()
    return cleared


def test_clearing_a_failed_task_with_its_downstream_finishes_the_run():
    world = World(dag("d", *CHAIN))
    world.script["b"] = in_turn(FAILURE, SUCCESS)
    run = world.trigger("d")
    assert clear(world, run, tasks=("b",), downstream=True) == [Instance("b"), Instance("c")]
    assert world.ran == ["a", "b", "b", "c"]
    assert world.latest(run).state == "success"
    assert [past.state for past in world.instance(run, "b").past_tries] == ["failed"]
    assert world.dag_state("d").active == ()


def test_a_cleared_task_counts_on_and_gets_its_retries_anew():
    world = World(dag("d", task("work", retries=1, retry_delay=timedelta())))
    world.script["work"] = FAILURE
    clear(world, world.trigger("d"))
    assert [(o.try_number, o.max_tries) for o in world.orders] == [(1, 2), (2, 2), (3, 4), (4, 4)]


def test_the_outcome_of_a_try_that_was_cleared_while_it_ran_is_ignored():
    world = World(dag("d", *CHAIN[:2]))
    world.tasks_take(minutes=2)
    run = world.trigger("d")
    world.pass_time(minutes=3)
    clear(world, run, tasks=("b",))
    world.pass_time(minutes=1, seconds=30)
    assert (world.events("out"), world.latest(run).state) == ([], "running")
    world.pass_time(minutes=1)
    assert (len(world.events("out")), world.latest(run).state) == (1, "success")


def test_a_cleared_run_waits_for_room_like_any_other():
    world = World(dag("d", max_active_runs=1))
    first = world.trigger("d", run_id="first")
    world.tasks_take(minutes=1)
    world.trigger("d", run_id="second")
    clear(world, first)
    assert world.latest(first).state == "queued"
    world.pass_time(minutes=2)
    assert world.states("d") == ["success"] * 2


def test_a_branch_that_is_not_cleared_has_still_chosen():
    world = World(dag("d", task("branch"), task("yes", "branch"), task("no", "branch")))
    world.script["branch"] = {**SUCCESS, "skip": ["no"]}
    run = world.trigger("d")
    clear(world, run, tasks=("yes", "no"))
    assert world.ran == ["branch", "yes", "yes"]


def test_one_mapped_instance_is_cleared_alone_and_a_whole_task_is_expanded_anew():
    world = World(
        dag("d", task("list"), task("each", "list", expansion=OfXCom("list", "return_value")))
    )
    world.script["list"] = in_turn(returning(3), returning(2))
    run = world.trigger("d")
    clear(world, run, tasks=(Instance("each", 1),))
    assert [order.map_index for order in world.orders[4:]] == [1]
    clear(world, run)
    assert list(world.marks(run)) == ["list", ("each", 0), ("each", 1)]


def test_clearing_on_the_latest_version_runs_the_new_code_and_new_tasks():
    world = World(dag("d", *CHAIN[:2]), code=b"old")
    run = world.trigger("d")
    world.deploy(dag("d", *CHAIN), code=b"new")
    clear(world, run, latest=True, tasks=("b",))
    assert [(o.task_id, o.code == run.code) for o in world.orders[2:]] == [
        ("b", False),
        ("c", False),
    ]


def test_a_run_that_another_waits_for_can_be_cleared_on_code_with_more_tasks():
    world = World(dag("d", *CHAIN[:2]))
    run = world.trigger("d")
    transact(world.services, partial(observe, awaited=AwaitedRun(dag_id="d", run_id=run.run_id)))
    world.deploy(dag("d", *CHAIN))
    clear(world, run, latest=True, tasks=("b",))
    assert world.marks(run) == dict.fromkeys("abc", "success")


def test_a_clear_at_the_moment_that_its_run_moves_to_other_code_clears_the_task_that_it_names():
    def set_up():
        world = World(dag("d", *CHAIN[:2]))
        run_id = world.trigger("d").run_id
        world.deploy(dag("d", *CHAIN))
        of = partial(clearing.clear, dag_id="d", run_id=run_id)
        moving = partial(of, selection=Selection(tasks=("b",)), latest=True)
        return world, [moving, partial(of, selection=Selection(tasks=("a",)))]

    outcomes = set()
    for world in every_interleaving(set_up):
        world.settle()
        outcomes.add("".join(world.ran))
    assert outcomes == {"ababc"}


def test_marking_a_task_successful_lets_its_downstream_run_and_publishes_nothing():
    world = World(dag("d", *CHAIN))
    world.script["b"] = FAILURE
    run = world.trigger("d")
    clearing.mark_tasks(world.services, "d", run.run_id, Selection(tasks=("b",)), "success")
    world.settle()
    assert world.ran == ["a", "b", "c"]
    assert (world.latest(run).state, world.events("out")) == ("success", [])


def test_a_cleared_task_brings_its_setup_and_teardown_along_and_a_marked_one_does_not():
    down = task("down", "up", "work", is_teardown=True, trigger_rule="all_done_setup_success")
    world = World(dag("d", task("up", is_setup=True), task("work", "up"), down))
    run = world.trigger("d")
    assert clear(world, run, tasks=("work",)) == [Instance(name) for name in ("up", "work", "down")]
    alone = Selection(tasks=("work",), with_setups=False)
    assert clearing.mark_tasks(world.services, "d", run.run_id, alone, "failed") == [
        Instance("work")
    ]


def test_cancelling_ends_a_wait_at_once_and_alerts_nobody():
    world = World(dag("d", task("a", retries=1, retry_delay=timedelta(days=1)), *CHAIN[1:]))
    world.script["a"] = FAILURE
    run = world.trigger("d")
    stopping.mark_run(world.services, "d", run.run_id, "failed")
    world.settle()
    assert world.marks(run) == {"a": "failed", "b": "skipped", "c": "skipped"}
    assert world.all(Strand) == world.alerts.sent == []
    assert "running" not in world.machine.statuses.values()


def test_clearing_what_failed_in_a_cancelled_run_runs_what_the_cancel_skipped():
    world = World(dag("d", task("a", retries=1, retry_delay=timedelta(days=1)), *CHAIN[1:]))
    world.script["a"] = FAILURE
    run = world.trigger("d")
    stopping.mark_run(world.services, "d", run.run_id, "failed")
    world.settle()
    del world.script["a"]
    clearing.clear(world.services, "d", run.run_id, Selection(only_failed=True))
    world.settle()
    assert world.marks(run) == {"a": "success", "b": "success", "c": "success"}


def test_a_queued_run_can_be_cancelled():
    world = World(dag("d", start_paused=True))
    stopping.mark_run(world.services, "d", world.trigger("d").run_id, "failed")
    world.unpause("d")
    assert (world.states("d"), world.ran) == (["failed"], [])


def test_an_unknown_task_is_named():
    world = World(dag("d"))
    with pytest.raises(NotFound, match="no task 'wrok'"):
        clear(world, world.trigger("d"), tasks=("wrok",))
