"""A try that outgrows Lambda is repeated on the `long_tasks` profile."""

from datetime import timedelta

import pytest

from tests.support.world import FAILURE, START, SUCCESS, World, crash, dag, in_turn, task
from tidegate.control.runs import clearing
from tidegate.model import codec
from tidegate.model.manifest import Placement
from tidegate.model.orders import Outcome, WaitRequest, XCom
from tidegate.scheduling.selection import Selection

MOVABLE = Placement(long_tasks=Placement(executor="container", profile="heavy"))
OUT_OF_TIME = {**FAILURE, "exhausted": "time"}


def world_with(*outcomes, placement=MOVABLE, **settings):
    world = World(dag("d", task("work", placement=placement, has_callbacks=True, **settings)))
    world.script["work"] = in_turn(*outcomes)
    return world


@pytest.mark.parametrize(
    ("ending", "lacked"),
    [
        (OUT_OF_TIME, "time"),
        ({**FAILURE, "exhausted": "memory", "died": True}, "memory"),
        (crash("Sandbox.Timedout"), "time"),
        (crash("Runtime.OutOfMemory"), "memory"),
        (crash("Runtime.ExitError: Runtime exited with error: signal: killed"), "memory"),
    ],
)
def test_it_is_repeated_there_at_once_with_no_retry_and_no_callback(ending, lacked):
    world = world_with(ending, SUCCESS, outlets=["out"])
    instance = world.instance(world.trigger("d"), "work")
    assert (instance.state, len(world.workers.containers)) == ("success", 1)
    assert [past.error for past in instance.past_tries] == [
        f"It ran out of Lambda's {lacked}, and moved to the profile heavy."
    ]
    assert (world.callbacks, len(world.events("out"))) == ([], 1)


def test_its_retries_are_all_left_and_run_there_too():
    world = world_with(*[OUT_OF_TIME] * 3, retries=1, retry_delay=timedelta())
    assert world.latest(world.trigger("d")).state == "failed"
    assert [order.movable for order in world.orders] == [True, False, False]
    assert len(world.workers.containers) == 2


@pytest.mark.parametrize(
    ("ending", "placement"),
    [(FAILURE, MOVABLE), (crash("Runtime.ExitError"), MOVABLE), (OUT_OF_TIME, Placement())],
)
def test_any_other_failure_counts_as_does_one_with_nowhere_to_go(ending, placement):
    world = world_with(ending, placement=placement)
    assert (world.latest(world.trigger("d")).state, len(world.orders)) == ("failed", 1)


def test_a_try_that_has_waited_goes_on_there_and_does_not_start_its_job_again():
    wait = WaitRequest(until=START, waiting_for="its job", memory=XCom(text='"job 7"'))
    deferred = codec.to_plain(Outcome(state="deferred", deferral=wait))
    world = world_with(deferred, OUT_OF_TIME, SUCCESS)
    assert world.latest(world.trigger("d")).state == "success"
    last = world.orders[-1]
    assert (last.try_number, last.memory, last.movable) == (1, wait.memory, False)


def test_a_cleared_task_begins_on_lambda_again():
    world = world_with(OUT_OF_TIME, SUCCESS, SUCCESS)
    clearing.clear(world.services, "d", world.trigger("d").run_id, Selection())
    world.settle()
    assert [order.movable for order in world.orders] == [True, False, True]
    assert len(world.workers.containers) == 1
