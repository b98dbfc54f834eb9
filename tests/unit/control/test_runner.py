from datetime import timedelta

import pytest

from tests.support.world import FAILURE, SUCCESS, World, asset, crash, dag, in_turn, task
from tidegate import limits
from tidegate.control.machine import answer_machine
from tidegate.model import codec
from tidegate.model.strands import Report, Strand

DIAMOND = (task("top"), task("left", "top"), task("right", "top"), task("join", "left", "right"))


def test_branches_run_side_by_side_and_the_join_runs_once_after_both():
    world = World(dag("d", *DIAMOND))
    world.tasks_take(minutes=1)
    run = world.trigger("d")
    world.pass_time(minutes=3)
    assert sorted(world.ran) == ["join", "left", "right", "top"]
    assert world.instance(run, "left").start_date == world.instance(run, "right").start_date
    assert world.latest(run).state == "success"


def test_a_failure_fails_what_follows_it_the_run_and_the_runs_own_execution():
    world = World(dag("d", *DIAMOND))
    world.script["right"] = FAILURE
    run = world.trigger("d")
    assert world.marks(run) == {
        "top": "success",
        "left": "success",
        "right": "failed",
        "join": "upstream_failed",
    }
    assert world.instance(run, "right").error == "ValueError: on purpose"
    assert world.latest(run).state == "failed"
    assert list(world.machine.statuses.values()) == ["failed", "succeeded"]


def test_no_more_tasks_run_at_once_than_max_active_tasks():
    world = World(dag("d", *(task(f"t{n}") for n in range(70)), graph={"max_active_tasks": 60}))
    world.tasks_take(minutes=1)
    run = world.trigger("d")
    assert len(world.orders) == 60
    world.pass_time(minutes=2)
    assert len(world.orders) == len(set(world.ran)) == 70
    assert world.latest(run).state == "success"


def test_a_retry_waits_for_its_delay_and_publishes_once():
    flaky = task("flaky", retries=2, retry_delay=timedelta(minutes=5), outlets=["out"])
    world = World(dag("d", flaky))
    world.script["flaky"] = in_turn(FAILURE, crash("Sandbox.Timedout"), SUCCESS)
    run = world.trigger("d")
    world.pass_time(minutes=4)
    assert world.instance(run, "flaky").state == "up_for_retry"
    world.pass_time(minutes=7)
    instance = world.instance(run, "flaky")
    assert (instance.state, instance.try_number) == ("success", 3)
    assert "Sandbox.Timedout" in instance.past_tries[1].error
    assert len(world.events("out")) == 1


def test_a_task_that_waits_for_a_retry_leaves_its_place_to_another():
    world = World(dag("d", task("flaky", retries=1), task("other"), graph={"max_active_tasks": 1}))
    world.script["flaky"] = FAILURE
    run = world.trigger("d")
    assert world.marks(run) == {"flaky": "waiting", "other": "success"}


def test_a_failure_that_another_try_cannot_help_is_final():
    world = World(dag("d", task("work", retries=3)))
    world.script["work"] = {**FAILURE, "retry": False}
    assert world.latest(world.trigger("d")).state == "failed"


def test_a_throttle_uses_up_no_try():
    world = World(dag("d"))
    throttled = crash("Lambda.TooManyRequestsException")
    world.script["work"] = in_turn(throttled, throttled, SUCCESS)
    run = world.trigger("d")
    world.pass_time(minutes=1)
    instance = world.instance(run, "work")
    assert (instance.state, instance.try_number, instance.past_tries) == ("success", 1, ())


@pytest.mark.parametrize(
    "forged",
    [
        None,
        "success",
        {"state": "victorious"},
        {"stored": True},
        {**SUCCESS, "xcoms": {"return_value": {"key": "releases/code/1.zip"}}},
        {**SUCCESS, "events": [{"asset_id": 1, "extra": {"k": "x" * limits.EXTRA_BYTES}}]},
    ],
)
def test_an_outcome_that_does_not_check_out_fails_its_task_and_publishes_nothing(forged):
    world = World(dag("d", task("work", outlets=["out"])))
    world.script["work"] = forged
    assert world.latest(world.trigger("d")).state == "failed"
    assert world.events("out") == []


def test_an_outcome_that_answers_another_order_is_refused_and_the_task_runs_again():
    world = World(dag("d", task("work", outlets=["out"])))
    world.script["work"] = in_turn({**SUCCESS, "answers": "d/other/work/-1/1/0"}, FAILURE)
    run = world.trigger("d")
    world.pass_time(minutes=1)
    assert (world.latest(run).state, world.events("out")) == ("failed", [])
    assert world.instance(run, "work").past_tries[0].error == "The worker answered another order."


def test_an_outcome_cannot_publish_to_an_asset_that_is_not_its_outlet():
    world = World(dag("d"), assets=["other"])
    world.script["work"] = {**SUCCESS, "events": [{"asset_id": asset("other").id}]}
    assert world.latest(world.trigger("d")).state == "success"
    assert world.events("other") == []


def test_a_repeated_step_replays_its_decision_and_starts_the_children_a_crash_left_out():
    world = World(dag("d", task("top", outlets=["out"]), *DIAMOND[1:]))
    world.tasks_take(minutes=1)
    run = world.trigger("d")
    [root] = world.all(Strand)
    report = {**codec.to_plain(Report(cursor=root.cursor)), "result": {"payload": SUCCESS}}

    class Unreachable:
        def start(self, name, payload):
            raise ConnectionError

    with pytest.raises(ConnectionError):
        answer_machine(world.through(executions=Unreachable()), report)
    world.pass_time(minutes=3)
    assert sorted(world.ran) == ["join", "left", "right", "top"]
    assert len(world.events("out")) == 1
    assert world.latest(run).state == "success"


def test_a_long_chain_is_handed_from_execution_to_execution():
    length = limits.STEPS_PER_EXECUTION * 2 + 10
    chain = [task("t0"), *(task(f"t{n}", f"t{n - 1}") for n in range(1, length))]
    world = World(dag("d", *chain))
    run = world.trigger("d")
    assert world.ran == [each.task_id for each in chain]
    assert world.latest(run).state == "success"
    assert len(world.machine.steps) == 3
    assert max(world.machine.steps.values()) == limits.STEPS_PER_EXECUTION + 1


def test_a_pause_holds_back_the_next_task_of_a_running_run():
    world = World(dag("d", *DIAMOND))
    world.tasks_take(minutes=1)
    run = world.trigger("d")
    world.pause("d")
    world.pass_time(hours=1)
    assert world.ran == ["top"]
    world.unpause("d")
    world.pass_time(minutes=2)
    assert world.latest(run).state == "success"
    assert world.all(Strand) == []


def test_a_run_keeps_the_graph_and_code_that_it_started_with():
    world = World(dag("d", task("first"), task("second", "first")), code=b"old")
    world.tasks_take(minutes=1)
    run = world.trigger("d")
    world.deploy(dag("d", task("other")), code=b"new")
    world.pass_time(minutes=2)
    assert [order.code for order in world.orders] == [run.code] * 2
    assert world.marks(run) == {"first": "success", "second": "success"}
