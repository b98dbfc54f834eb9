from tests.support.world import SUCCESS, World, crash, dag, in_turn, task
from tidegate.control.runs import stopping
from tidegate.model import codec
from tidegate.model.manifest import Placement
from tidegate.model.orders import outcome_key
from tidegate.model.strands import Strand

QUEUE, CONTAINER = Placement(executor="queue"), Placement(executor="container")


def test_each_executor_reports_an_outcome_that_counts_the_same():
    tasks = (
        task("a"),
        task("b", "a", placement=QUEUE),
        task("c", "b", placement=CONTAINER, outlets=["out"]),
    )
    world = World(dag("d", *tasks))
    assert world.latest(world.trigger("d")).state == "success"
    assert (world.ran, len(world.events("out"))) == (["a", "b", "c"], 1)


def test_a_queue_worker_that_dies_costs_a_further_try_and_not_the_task():
    world = World(dag("d", task("work", placement=QUEUE)))
    world.script["work"] = in_turn(crash("WorkerLost"), SUCCESS)
    run = world.trigger("d")
    assert (world.latest(run).state, world.instance(run, "work").try_number) == ("success", 2)


def test_a_task_that_kills_every_queue_worker_fails_in_the_end():
    world = World(dag("d", task("work", placement=QUEUE)))
    world.script["work"] = crash("WorkerLost")
    assert (world.latest(world.trigger("d")).state, len(world.orders)) == ("failed", 4)


def test_the_sweep_fails_the_try_of_a_container_that_stopped_without_a_word():
    world = World(dag("d", task("work", placement=CONTAINER)))
    world.tasks_take(days=1)
    run = world.trigger("d")
    world.pass_time(minutes=5)
    world.sweep()
    assert world.latest(run).state == "running"
    [container] = world.workers.containers
    world.workers.containers[container] = "CannotPullContainerError"
    world.pass_time(minutes=5)
    world.sweep()
    assert "CannotPullContainerError" in world.instance(run, "work").error
    assert world.latest(run).state == "failed"


def test_cancelling_stops_the_container():
    world = World(dag("d", task("work", placement=CONTAINER)))
    world.tasks_take(days=1)
    stopping.mark_run(world.services, "d", world.trigger("d").run_id, "failed")
    world.settle()
    assert list(world.workers.containers.values()) == ["It was stopped."]
    assert world.all(Strand) == []


def test_the_table_holds_no_task_token():
    tasks = (task("a", placement=CONTAINER), task("b", placement=QUEUE))
    world = World(dag("d", *tasks))
    world.tasks_take(hours=1)
    run = world.trigger("d")
    assert [each.doing for each in world.all(Strand)] == ["dispatch"] * 2
    assert not [each for each in world.store.records.values() if b'"token-' in codec.encode(each)]
    world.pass_time(hours=3)
    assert world.latest(run).state == "success"


def test_no_task_can_swap_the_outcome_that_another_has_stored():
    world = World(dag("d", task("work", outlets=["out"])))

    def fails_and_is_overwritten(order):
        digest = codec.digest(b'{"state":"failed"}')
        world.services.blobs.put(outcome_key(order, digest), b'{"state":"success"}')
        return {"stored": digest}

    world.script["work"] = fails_and_is_overwritten
    run = world.trigger("d")
    assert (world.latest(run).state, world.events("out")) == ("failed", [])
    assert "overwritten" in world.instance(run, "work").error


def test_a_worker_of_the_first_release_names_no_digest_for_the_outcome_that_it_stored():
    world = World(dag("d"))

    def stores(order):
        world.services.blobs.put(f"outcomes/{order.folder}.json", b'{"state":"success"}')
        return {"stored": True}

    world.script["work"] = stores
    assert world.latest(world.trigger("d")).state == "success"
