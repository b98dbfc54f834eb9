"""What the outbox and the sweep do about lost messages, dead executions and failing jobs."""

from datetime import timedelta

from tests.support.world import SUCCESS, World, crash, dag, every, in_turn, task
from tidegate.control.jobs import outbox
from tidegate.control.strands import strands
from tidegate.model.jobs import Job
from tidegate.model.strands import Strand


def test_an_idle_stack_gives_the_sweep_nothing_to_do():
    world = World(dag("timed", time=every("@daily")), dag("consumer", on="a"))
    world.emit("a")
    world.pass_time(hours=1)
    assert world.sweep() == 0


def test_a_job_that_the_stream_lost_is_done_by_the_sweep():
    world = World(dag("consumer", on="a"))
    event = world.post("a")
    world.store.stream.clear()
    world.pass_time(minutes=5)
    world.sweep()
    assert world.batches("consumer") == [[event]]
    assert world.all(Job) == []


def test_a_job_that_the_stream_repeats_changes_nothing():
    world = World(dag("consumer", on="a"))
    event = world.post("a")
    [job] = world.store.stream
    world.settle()
    outbox.take(world.services, [job])
    world.settle()
    assert world.batches("consumer") == [[event]]


def test_a_run_whose_execution_never_started_is_started_by_the_sweep():
    class Deaf:
        def start(self, name, payload):
            pass

    world = World(dag("consumer", on="a"))
    world.post("a")
    outbox.take(world.through(executions=Deaf()), [world.store.stream.pop()])
    world.pass_time(minutes=5)
    world.sweep()
    assert world.states("consumer") == ["success"]


def test_a_stopped_execution_is_replaced_and_costs_the_task_no_try():
    world = World(dag("d", task("work", outlets=["out"])))
    world.tasks_take(minutes=3)
    run = world.trigger("d")
    world.machine.stop(world.all(Strand)[0].execution)
    world.pass_time(minutes=5)
    world.sweep()
    world.pass_time(minutes=5)
    assert world.latest(run).state == "success"
    assert [order.try_number for order in world.orders] == [1, 2]
    assert len(world.events("out")) == 1


def test_a_task_whose_execution_dies_every_time_fails_in_the_end():
    world = World(dag("d"))
    world.tasks_take(minutes=10)
    run = world.trigger("d")
    for _ in range(4):
        world.machine.stop(world.all(Strand)[0].execution)
        world.pass_time(minutes=5)
        world.sweep()
    assert world.latest(run).state == "failed"
    assert "execution ended" in world.instance(run, "work").error


def test_the_sweep_leaves_a_slow_task_alone():
    world = World(dag("d"))
    world.tasks_take(minutes=14)
    run = world.trigger("d")
    for _ in range(3):
        world.pass_time(minutes=5)
        world.sweep()
    assert len(world.orders) == 1
    assert world.latest(run).state == "success"


def test_a_job_that_keeps_failing_holds_up_no_other_alerts_once_and_is_not_given_up():
    world = World(dag("consumer", on="a"))
    broken = world.post("a")
    stored = world.store.records.pop((f"event#{broken}", "event"))
    sound = world.emit("a")
    assert world.batches("consumer") == [[sound]]
    world.pass_time(hours=5)
    assert [subject for subject, _ in world.alerts.sent] == ["Tidegate cannot finish a job"]
    world.store.records[f"event#{broken}", "event"] = stored
    world.run_until(world.clock.now() + timedelta(hours=1))
    assert world.batches("consumer") == [[broken], [sound]]


def test_word_of_an_executions_end_replaces_it_once_however_often_it_comes():
    world = World(dag("d"))
    world.tasks_take(minutes=3)
    world.trigger("d")
    [strand] = world.all(Strand)
    world.machine.stop(strand.execution)
    for _ in range(2):
        strands.replace_dead(world.services, strand.key, strand.execution)
    world.pass_time(minutes=5)
    assert (world.states("d"), len(world.machine.statuses)) == (["success"], 2)


def test_a_fault_of_lambdas_own_costs_the_task_no_retry():
    world = World(dag("d"))
    world.script["work"] = in_turn(crash("Lambda.ServiceException"), SUCCESS)
    run = world.trigger("d")
    world.pass_time(seconds=5)
    assert world.latest(run).state == "success"
