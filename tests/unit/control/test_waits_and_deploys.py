"""A deploy changes what a sensor listens for, while a run waits for the old thing."""

from datetime import timedelta

import pytest

from tests.support.world import START, SUCCESS, World, dag, task
from tidegate.control.assets import watchers
from tidegate.control.jobs.closing import close
from tidegate.control.runs import clearing
from tidegate.errors import Refused
from tidegate.model import codec
from tidegate.model.manifest import S3Watcher
from tidegate.model.orders import Outcome, WaitRequest
from tidegate.model.topics import Signal, object_topic, signal_topic
from tidegate.model.watchers import EventPattern, KeptRule
from tidegate.scheduling.selection import Selection

OLD, NEW = (EventPattern(pattern=f'{{"source":["{name}"]}}') for name in ("old", "new"))
DAG = dag("d", task("first"), task("sensor", "first"))


def waiting_for(topic):
    wait = WaitRequest(until=START + timedelta(days=7), topics=(topic,), waiting_for="it")
    return codec.to_plain(Outcome(state="deferred", deferral=wait))


def listening():
    world, name = World(DAG, sensed_events=(OLD,)), Signal.of_pattern(OLD.id)
    world.script["sensor"] = lambda order: (
        SUCCESS if world.all(Signal) else waiting_for(signal_topic(name))
    )
    return world


@pytest.mark.parametrize("first_takes", [0, 60], ids=["waiting", "yet to wait"])
def test_the_old_pattern_is_listened_for_until_the_run_has_ended(first_takes):
    world = listening()
    world.tasks_take(minutes=first_takes)
    run = world.trigger("d")
    world.deploy(DAG, sensed_events=(NEW,))
    world.pass_time(days=1)
    assert world.bus.listened_to == {OLD}
    watchers.event_matched(world.services, OLD.id, {"id": "1"})
    world.pass_time(hours=2)
    assert world.latest(run).state == "success"
    assert (world.bus.listened_to, world.all(KeptRule)) == (set(), [])


def test_a_wait_fails_at_once_with_the_reason_if_its_rule_cannot_be_kept():
    def refuse(pattern):
        raise Refused("The bus has no room for another rule.")

    world = listening()
    run = world.trigger("d")
    world.bus.listen = refuse
    world.deploy(DAG, sensed_events=(NEW,))
    assert world.latest(run).state == "failed"
    assert "no rule for the EventBridge pattern" in world.instance(run, "sensor").error


def test_an_old_run_that_is_cleared_once_its_rule_has_gone_fails_at_once():
    world = World(DAG, sensed_events=(OLD,))
    run = world.trigger("d")
    world.deploy(DAG, sensed_events=(NEW,))
    world.pass_time(hours=1)
    world.script["sensor"] = waiting_for(signal_topic(Signal.of_pattern(OLD.id)))
    clearing.clear(world.services, "d", run.run_id, Selection())
    world.settle()
    assert "clear the task on the latest code" in world.instance(run, "sensor").error


def test_deleting_the_stack_removes_a_kept_rule():
    world = listening()
    world.trigger("d")
    world.deploy(DAG)
    close(world.services)
    assert world.bus.listened_to == set()


@pytest.mark.parametrize(("key", "looks_again"), [("old/x", False), ("new/x", True)])
def test_a_wait_for_an_upload_looks_again_if_the_stack_no_longer_hears_of_it(key, looks_again):
    def sensing(key):
        return {"sensed_objects": (S3Watcher(name="sensor", bucket="lake", key=key),)}

    world = World(DAG, **sensing("old/x"))
    world.script["sensor"] = waiting_for(object_topic("lake", "old/x"))
    world.trigger("d")
    looks = len(world.orders)
    world.deploy(DAG, code=b"new", **sensing(key))
    assert (len(world.orders) > looks) is looks_again
