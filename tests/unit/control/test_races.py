"""Faults that users of other schedulers have reported."""

from functools import partial

import pytest

from tests.support.interleavings import every_interleaving
from tests.support.world import World, all_of, asset, dag
from tidegate.control.assets.watchers import WrittenObject, object_written
from tidegate.control.consumers.deliveries import deliver
from tidegate.control.evaluation import evaluate
from tidegate.model.events import QueuedEvent
from tidegate.model.jobs import CloseRun, Deliver
from tidegate.model.manifest import AssetSpec, S3Watcher


def outcomes(set_up, outcome):
    """What comes of each order of the calls, with no later retry to make up for a miss."""
    seen = []
    for world in every_interleaving(set_up):
        seen.append(outcome(world))
    assert len(seen) > 5
    return set(seen)


def posted(world, name):
    event_id = world.post(name)
    world.store.stream.clear()
    return partial(deliver, work=Deliver(event_id=event_id, asset_id=asset(name).id))


def names(world):
    by_id = {
        event.id: f"{name}{n}" for name in "ab" for n, event in enumerate(world.events(name), 1)
    }
    return tuple(" ".join(sorted(map(by_id.get, batch))) for batch in world.batches("consumer"))


@pytest.mark.parametrize(
    ("batch", "expected"), [(False, ("a1", "a2", "a3", "a4")), (True, ("a1", "a2 a3 a4"))]
)
def test_events_that_arrive_during_a_run_need_no_later_event(new_world, batch, expected):
    world = new_world(dag("consumer", on="a", batch=batch, max_active_runs=1))
    world.tasks_take(minutes=1)
    for _ in range(4):
        world.emit("a")
    world.pass_time(minutes=10)
    assert names(world) == expected
    assert world.all(QueuedEvent) == []


@pytest.mark.slow
def test_two_evaluators_of_one_event_make_one_run(new_world):
    def set_up():
        world = new_world(dag("consumer", on="a"))
        return world, [posted(world, "a")] * 2

    assert outcomes(set_up, names) == {("a1",)}


@pytest.mark.slow
def test_an_event_that_commits_while_a_run_is_created_is_in_exactly_one_run(new_world):
    def set_up():
        world = new_world(dag("consumer", on=all_of("a", "b")))
        world.emit("a")
        return world, [posted(world, "b"), posted(world, "a")]

    def after_b2(world):
        world.emit("b")
        return names(world)

    assert outcomes(set_up, after_b2) == {("a1 b1", "a2 b2")}


@pytest.mark.slow
def test_two_halves_of_an_and_at_the_same_moment_make_one_run(new_world):
    def set_up():
        world = new_world(dag("consumer", on=all_of("a", "b")))
        return world, [posted(world, "a"), posted(world, "b")]

    assert outcomes(set_up, names) == {("a1 b1",)}


def test_an_event_that_arrives_as_the_only_place_is_freed_is_not_left_waiting(new_world):
    def set_up():
        world = new_world(dag("consumer", on="a", max_active_runs=1))
        world.tasks_take(minutes=1)
        world.emit("a")
        run_id = world.runs("consumer")[0].run_id
        place = CloseRun(dag_id="consumer", run_id=run_id, generation=0, state="success")
        return world, [partial(evaluate, dag_id="consumer", ended=place), posted(world, "a")]

    assert outcomes(set_up, names) == {("a1", "a2")}


def test_an_overwrite_is_an_event_and_a_repeated_notification_is_not():
    watcher = S3Watcher(name="w", bucket="lake", key="in/x.csv")
    world = World(dag("consumer", on="a"), assets=[AssetSpec(ref=asset("a"), watchers=(watcher,))])
    for sequencer in ("0A", "0B", "0B"):
        written = WrittenObject(bucket="lake", key="in/x.csv", etag="same", sequencer=sequencer)
        object_written(world.services, written)
    world.settle()
    assert names(world) == ("a1", "a2")
