from tests.support.world import FAILURE, World, dag, task
from tidegate.control.jobs.closing import close
from tidegate.control.strands import strands
from tidegate.model.strands import Strand


def running(world):
    return [name for name in world.machine.statuses if world.machine.is_running(name)]


def test_once_the_stack_is_closed_nothing_replaces_a_stopped_execution_or_starts_a_task():
    world = World(dag("d", task("work", retries=1)), dag("other"))
    world.script["work"] = FAILURE
    world.trigger("d")
    [waiting], [strand] = running(world), world.all(Strand)

    close(world.services)
    world.machine.stop(waiting)
    strands.replace_dead(world.services, strand.key, waiting)
    assert running(world) == []
    world.trigger("other")
    world.pass_time(hours=2)
    world.sweep()

    assert (running(world), len(world.orders)) == ([], 1)
