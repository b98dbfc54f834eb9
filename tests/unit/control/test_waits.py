"""Deferred tasks. A script stands in for the sensor, and defers until what it wants is there."""

from datetime import timedelta

import pytest

from tests.support.world import START, SUCCESS, World, asset, crash, dag, in_turn, task
from tidegate import limits
from tidegate.control.assets import signals
from tidegate.control.assets.watchers import WrittenObject, object_written
from tidegate.control.machine import answer_machine
from tidegate.control.runs import clearing, stopping
from tidegate.model import codec
from tidegate.model.lengths import Fixed
from tidegate.model.orders import AwaitedRun, Outcome, WaitRequest, XCom
from tidegate.model.pools import Pool
from tidegate.model.strands import Crash, Report, Strand
from tidegate.model.topics import (
    Subscription,
    asset_topic,
    bucket_topic,
    object_topic,
    signal_topic,
)
from tidegate.scheduling.selection import Selection

WEEK = timedelta(days=7)


def deferred(*topics, until=START + WEEK, **details):
    deferral = WaitRequest(until=until, topics=topics, waiting_for="something", **details)
    return codec.to_plain(Outcome(state="deferred", deferral=deferral))


def waiting_world(outcome, *others, **settings):
    """Its sensor succeeds once `world.there` is set."""
    world = World(dag("d", task("sensor", **settings)), *others, pools={"db": 1})
    world.there = False
    world.script["sensor"] = lambda order: SUCCESS if world.there else outcome
    return world


def upload(world, key):
    object_written(world.services, WrittenObject(bucket="lake", key=key, sequencer="1"))


def test_waiting_for_a_time_is_one_sleep_and_the_same_try_goes_on_with_its_memory():
    world = World(dag("d", task("sensor", outlets=["out"])))
    first = {
        **deferred(until=START + WEEK, memory=XCom(text="7")),
        "xcoms": {"early": {"text": "1"}},
    }
    world.script["sensor"] = in_turn(first, SUCCESS)
    run = world.trigger("d")
    waiting = world.instance(run, "sensor")
    assert (waiting.state, waiting.waiting_for, world.events("out")) == (
        "deferred",
        "something",
        [],
    )
    world.run_until(START + WEEK)
    assert [(o.try_number, o.deferrals, o.memory) for o in world.orders] == [
        (1, 0, None),
        (1, 1, XCom(text="7")),
    ]
    assert list(world.machine.steps.values()) == [4]
    assert (len(world.events("out")), list(world.instance(run, "sensor").xcoms)) == (1, ["early"])


@pytest.mark.parametrize(
    ("topic", "happen"),
    [
        (object_topic("lake", "in/a.csv"), lambda world: upload(world, "in/a.csv")),
        (bucket_topic("lake", "in/*.csv"), lambda world: upload(world, "in/b.csv")),
        (asset_topic(asset("a").id), lambda world: world.post("a")),
        (signal_topic("job-7"), lambda world: signals.send(world.services, "job-7", {})),
    ],
)
def test_what_announces_itself_wakes_the_task_and_nothing_else_does(topic, happen):
    world = waiting_world(deferred(topic), pool="db")
    run = world.trigger("d")
    looks, steps = len(world.orders), dict(world.machine.steps)
    upload(world, "in/other.txt")
    world.pass_time(days=3)
    world.sweep()
    assert (len(world.orders), world.machine.steps) == (looks, steps)
    assert not any(pool.holders for pool in world.all(Pool))
    world.there = True
    happen(world)
    world.settle()
    assert (world.latest(run).state, len(world.orders)) == ("success", looks + 1)
    assert world.all(Subscription) == []


@pytest.mark.parametrize("during_look", [1, 2])
def test_what_happens_while_the_worker_is_looking_is_not_missed(during_look):
    world = waiting_world(deferred(object_topic("lake", "key")))
    world.tasks_take(seconds=10)
    run = world.trigger("d")
    world.pass_time(seconds=10 * during_look - 5)
    assert len(world.orders) == during_look
    world.there = True
    upload(world, "key")
    world.pass_time(minutes=1)
    assert world.latest(run).state == "success"


def test_a_task_is_woken_by_a_run_that_did_not_exist_when_it_began_to_wait():
    awaited = AwaitedRun(dag_id="other", logical_date=START)
    world = waiting_world(deferred(runs=(awaited,)), dag("other", task("a"), task("b", "a")))
    run = world.trigger("d")
    world.tasks_take(minutes=1)
    world.there = True
    other = world.trigger("other", logical_date=START)
    world.pass_time(seconds=61)
    assert world.instance(run, "sensor").state == world.latest(other).state == "running"


def test_the_worker_is_asked_again_when_time_is_up():
    world = waiting_world(deferred(signal_topic("never"), until=START + 3 * WEEK))
    world.trigger("d")
    looks = len(world.orders)
    world.run_until(START + 3 * WEEK - timedelta(seconds=1))
    assert len(world.orders) == looks
    world.there = True
    world.pass_time(seconds=3)
    assert world.states("d") == ["success"]


def test_a_week_of_polling_stays_far_from_the_history_limit():
    world = World(dag("d", task("sensor")))

    def poke(order):
        now = world.clock.now()
        return SUCCESS if now >= START + WEEK else deferred(until=now + timedelta(minutes=10))

    world.script["sensor"] = poke
    world.trigger("d")
    world.run_until(START + WEEK)
    assert (world.states("d"), len(world.orders)) == (["success"], 1009)
    assert max(world.machine.steps.values()) <= limits.STEPS_PER_EXECUTION + 1


def test_waiting_tasks_do_not_count_as_active_and_each_resumes_once():
    world = waiting_world(deferred(signal_topic("go")), expansion=Fixed(40))
    world.trigger("d")
    looks = len(world.orders)
    assert len(world.all(Subscription)) == 40
    world.there = True
    signals.send(world.services, "go", {})
    world.settle()
    assert sorted(order.map_index for order in world.orders[looks:]) == list(range(40))
    assert world.states("d") == ["success"]


@pytest.mark.parametrize("outcome", [deferred(), deferred(signal_topic("go"))])
def test_cancelling_and_clearing_remove_the_wait(outcome):
    world = waiting_world(outcome)
    run = world.trigger("d")
    clearing.clear(world.services, "d", run.run_id, Selection())
    world.settle()
    assert (world.orders[-1].try_number, world.instance(run, "sensor").state) == (2, "deferred")
    assert world.orders[len(world.orders) // 2].memory is None
    stopping.mark_run(world.services, "d", run.run_id, "failed")
    world.settle()
    assert world.all(Subscription) == world.all(Strand) == []
    assert "running" not in world.machine.statuses.values()


def test_a_throttle_on_resuming_keeps_the_try_and_its_memory():
    world = World(dag("d", task("sensor")))
    first = deferred(until=START + timedelta(minutes=1), memory=XCom(text="7"))
    world.script["sensor"] = in_turn(first, crash("Lambda.TooManyRequestsException"), SUCCESS)
    world.trigger("d")
    world.pass_time(minutes=2)
    assert (world.orders[-1].try_number, world.orders[-1].memory) == (1, XCom(text="7"))
    assert world.states("d") == ["success"]


def test_a_stale_report_from_before_the_resume_is_ignored():
    world = World(dag("d", task("sensor", outlets=["out"])))
    first = deferred(until=START + timedelta(minutes=5))
    world.script["sensor"] = in_turn(first, SUCCESS)
    world.tasks_take(minutes=1)
    run = world.trigger("d")
    stale = codec.to_plain(Report(cursor=world.all(Strand)[0].cursor))
    world.pass_time(minutes=5, seconds=30)
    answer_machine(world.services, {**stale, "result": {"payload": first}})
    assert world.instance(run, "sensor").state == "running"
    world.pass_time(hours=1)
    assert (len(world.orders), len(world.events("out")), world.states("d")) == (2, 1, ["success"])


def test_a_wait_whose_token_cannot_be_stored_pauses_and_misses_no_news():
    world = waiting_world(deferred(signal_topic("go")))
    run = world.trigger("d")
    [strand] = world.all(Strand)
    report = Report(cursor=strand.cursor, crash=Crash(Error="ConnectionError"))
    pause = answer_machine(world.services, codec.to_plain(report))
    assert pause["do"] == "sleep"
    world.there = True
    signals.send(world.services, "go", {})
    world.settle()
    assert answer_machine(world.services, pause)["do"] == "work"
    assert world.instance(run, "sensor").state == "running"
