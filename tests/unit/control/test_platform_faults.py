"""What AWS does to a task is waited out, or named. It is never blamed on the task."""

import pytest
from botocore.session import Session

from tests.support.world import START, SUCCESS, World, crash, dag, in_turn, task
from tidegate.model.manifest import Placement

CONTAINER = Placement(executor="container")


def errors_of(service, operation):
    shapes = Session().get_service_model(service).operation_model(operation).error_shapes
    return [shape.name for shape in shapes]


def failing_for(world, error, minutes):
    def outcome(order):
        over = (world.clock.now() - START).total_seconds() > minutes * 60
        return SUCCESS if over else crash(error)(order)

    return outcome


def test_no_error_of_invoke_or_run_task_is_blamed_on_the_task():
    errors = [f"Lambda.{name}" for name in errors_of("lambda", "Invoke")]
    errors += [f"ECS.{name}" for name in errors_of("ecs", "RunTask")]
    world = World(dag("d", *map(task, errors), max_active_tasks=100))
    for error in errors:
        world.script[error] = in_turn(crash(error), SUCCESS)
    run = world.trigger("d")
    world.pass_time(minutes=1)
    ended = {error: world.instance(run, error) for error in errors}
    assert [
        error
        for error, instance in ended.items()
        if instance.state != "success" and not instance.error.startswith("AWS did not start")
    ] == []


@pytest.mark.parametrize(
    "name", ["ResourceNotReady", "ENINotReady", "EC2Throttled", "CodeArtifactUserPending"]
)
def test_a_function_that_takes_minutes_to_wake_costs_no_try(name):
    world = World(dag("monthly"))
    world.script["work"] = failing_for(world, f"Lambda.{name}Exception", minutes=10)
    run = world.trigger("monthly")
    world.pass_time(minutes=5)
    assert "Lambda" in (world.instance(run, "work").waiting_for or "")
    world.pass_time(minutes=7)
    instance = world.instance(run, "work")
    assert (instance.state, instance.try_number, instance.past_tries) == ("success", 1, ())
    assert len(world.orders) < 25


def test_an_outage_of_some_minutes_uses_no_retry():
    world = World(dag("d"))
    world.script["work"] = failing_for(world, "Lambda.ServiceException", minutes=8)
    run = world.trigger("d")
    world.pass_time(minutes=15)
    assert world.latest(run).state == "success"


def test_a_function_that_never_wakes_fails_the_task_in_the_end_and_says_so():
    world = World(dag("d"))
    world.script["work"] = crash("Lambda.ResourceNotReadyException")
    run = world.trigger("d")
    world.pass_time(minutes=30)
    assert world.latest(run).state == "running"
    world.pass_time(minutes=60)
    assert "waited for Lambda to make its function ready" in world.instance(run, "work").error


def test_a_deleted_subnet_fails_the_task_at_once_with_the_remedy():
    world = World(dag("d"))
    world.script["work"] = crash("Lambda.InvalidSubnetIDException")
    assert "tidegate doctor" in world.instance(world.trigger("d"), "work").error


def test_lambdas_own_name_for_an_error_is_read_from_a_vague_ones_cause():
    world = World(dag("d", task("work", placement=CONTAINER)))
    world.tasks_take(minutes=1)
    run = world.trigger("d")
    cause = "Lambda is initializing your function. (Error Code: CodeArtifactUserPendingException)"
    world.machine.fail("token-0", "Lambda.AWSLambdaException", cause)
    world.pass_time(minutes=2)
    instance = world.instance(run, "work")
    assert (instance.state, instance.try_number) == ("success", 1)


def test_a_callback_waits_for_its_function_too():
    world = World(dag("d", graph={"callbacks": ("success",)}))
    called = []
    not_ready = crash("Lambda.ENINotReadyException")
    world.worker_calls["callback"] = in_turn(not_ready, not_ready, called.append)
    world.trigger("d")
    world.pass_time(minutes=1)
    assert len(called) == 1


@pytest.mark.parametrize("told", [True, False])
def test_a_container_that_fargate_retires_is_run_again_with_no_retry(told):
    world = World(dag("d", task("work", placement=CONTAINER)))
    world.tasks_take(hours=1)
    run = world.trigger("d")
    world.pass_time(minutes=5)
    if told:
        world.machine.fail("token-0", "ContainerTakenAway", "The container was told to stop.")
    else:
        [container] = world.workers.containers
        world.workers.containers[container] = "Its container stopped: TerminationNotice"
        world.sweep()
    world.pass_time(hours=2)
    assert (world.latest(run).state, world.instance(run, "work").try_number) == ("success", 2)
