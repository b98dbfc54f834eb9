from datetime import timedelta

import pytest

from tests.support.world import FAILURE, START, SUCCESS, World, crash, dag, every, returning, task
from tidegate import limits
from tidegate.control.runs import clearing
from tidegate.errors import Invalid
from tidegate.model.lengths import Combined, Fixed, OfXCom
from tidegate.model.manifest import ParamSpec
from tidegate.model.strands import Strand
from tidegate.model.topics import Subscription
from tidegate.scheduling.selection import Selection

OVER_SOURCE = OfXCom("source", "return_value")
FAN = (task("source"), task("each", "source", expansion=OVER_SOURCE), task("total", "each"))
DAY = timedelta(days=1)


def indexes(world, task_id):
    return sorted(order.map_index for order in world.orders if order.task_id == task_id)


def test_a_mapped_task_runs_for_each_item_and_each_instance_publishes():
    world = World(
        dag("d", FAN[0], task("each", "source", expansion=OVER_SOURCE, outlets=["a"]), FAN[2])
    )
    world.script["source"] = returning(3)
    run = world.trigger("d")
    assert world.ran == ["source", "each", "each", "each", "total"]
    assert sorted(event.source.map_index for event in world.events("a")) == [0, 1, 2]
    assert world.latest(run).state == "success"


@pytest.mark.parametrize(
    ("outcome", "marks"),
    [
        (returning(0), ["success", "skipped", "skipped"]),
        (returning(None), ["failed", "upstream_failed", "upstream_failed"]),
        (SUCCESS, ["failed", "upstream_failed", "upstream_failed"]),
        (
            returning(limits.INSTANCES_PER_TASK + 1),
            ["failed", "upstream_failed", "upstream_failed"],
        ),
    ],
)
def test_a_source_with_nothing_or_too_much_to_map_over(outcome, marks):
    world = World(dag("d", *FAN))
    world.script["source"] = outcome
    assert list(world.marks(world.trigger("d")).values()) == marks


def test_lengths_combine_and_a_product_past_the_limit_fails_the_mapped_task():
    def squared(side):
        length = Combined("product", (Fixed(side), OVER_SOURCE))
        world = World(dag("d", FAN[0], task("each", "source", expansion=length)))
        world.script["source"] = returning(side)
        return world, world.trigger("d")

    assert indexes(squared(3)[0], "each") == list(range(9))
    world, run = squared(33)
    assert "1,089 instances" in world.alerts.sent[0][1]
    assert world.latest(run).state == "failed"


def test_a_task_mapped_over_a_mapped_task_counts_the_instances_that_gave_a_value():
    again = task(
        "again", "each", expansion=OfXCom("each", "return_value"), trigger_rule="none_failed"
    )
    world = World(dag("d", *FAN[:2], again))
    world.script["source"] = returning(4)
    world.script["each"] = lambda order: (
        returning(9) if order.map_index % 2 else {"state": "skipped"}
    )
    world.trigger("d")
    assert indexes(world, "again") == [0, 1]


def test_the_tasks_of_a_mapped_group_depend_on_each_other_index_by_index():
    grouped = {"expansion": OVER_SOURCE, "mapped_group": "g"}
    world = World(dag("d", FAN[0], task("a", "source", **grouped), task("b", "a", **grouped)))
    world.script["source"] = returning(4)
    by_index = [SUCCESS, FAILURE, {**SUCCESS, "skip": ["b"]}, SUCCESS]
    world.script["a"] = lambda order: by_index[order.map_index]
    marks = world.marks(world.trigger("d"))
    assert [marks["b", n] for n in range(4)] == ["success", "upstream_failed", "skipped", "success"]


def test_a_task_may_skip_only_what_is_downstream_of_it():
    world = World(dag("d", task("branch"), task("stranger")))
    world.script["branch"] = {**SUCCESS, "skip": ["stranger"]}
    assert world.marks(world.trigger("d")) == {"branch": "failed", "stranger": "success"}


@pytest.mark.parametrize(
    ("failing", "teardown", "state"),
    [
        ("work", "success", "failed"),
        ("up", "upstream_failed", "failed"),
        ("down", "failed", "success"),
    ],
)
def test_a_teardown_runs_if_its_setup_did_and_does_not_decide_the_run(failing, teardown, state):
    down = task("down", "up", "work", is_teardown=True, trigger_rule="all_done_setup_success")
    world = World(dag("d", task("up", is_setup=True), task("work", "up"), down))
    world.script[failing] = FAILURE
    run = world.trigger("d")
    assert (world.marks(run)["down"], world.latest(run).state) == (teardown, state)


def test_fail_fast_ends_the_other_tasks_at_once_but_spares_teardowns():
    down = task("down", "later", is_teardown=True, trigger_rule="all_done_setup_success")
    tasks = (task("waiting", retries=1), task("bad"), task("later", "waiting"), down)
    world = World(dag("d", *tasks, graph={"fail_fast": True}))
    world.script.update(waiting=FAILURE, bad=FAILURE)
    run = world.trigger("d")
    assert list(world.marks(run).values()) == ["failed", "failed", "skipped", "success"]
    assert world.all(Strand) == []


def test_a_run_that_fails_fast_is_failed_and_a_clear_of_the_failed_brings_back_the_rest():
    world = World(dag("d", task("bad"), task("later", "bad"), graph={"fail_fast": True}))
    world.script["bad"] = FAILURE
    run = world.trigger("d")
    assert (world.latest(run).state, len(world.alerts.sent)) == ("failed", 1)

    world.script["bad"] = SUCCESS
    clearing.clear(world.services, "d", run.run_id, Selection(only_failed=True))
    world.settle()
    assert world.marks(run) == {"bad": "success", "later": "success"}
    assert world.latest(run).state == "success"


def test_a_run_past_its_timeout_fails_and_says_why():
    world = World(
        dag("d", task("slow"), task("next", "slow"), graph={"timeout": timedelta(minutes=5)})
    )
    world.tasks_take(minutes=10)
    run = world.trigger("d")
    world.pass_time(minutes=15)
    assert world.marks(run) == {"slow": "skipped", "next": "skipped"}
    assert world.latest(run).end_date == START + timedelta(minutes=5)
    assert "dagrun_timeout" in world.alerts.sent[0][1]


def test_a_failed_run_alerts_with_the_error_and_where_the_log_is():
    world = World(dag("d"))
    world.script["work"] = FAILURE
    world.trigger("d", run_id="mine")
    [(subject, message)] = world.alerts.sent
    assert (subject, world.alerts.pages) == ("d failed", ["/dags/d/runs/mine"])
    assert "work, try 1: ValueError: on purpose\nIts log: tidegate logs d mine work" in message


def test_a_worker_calls_the_dags_callback_and_those_that_a_crash_left_out():
    work = task("work", retries=1, retry_delay=timedelta(), has_callbacks=True)
    world = World(dag("d", work, graph={"callbacks": ("failed",)}))
    world.script["work"] = crash("Sandbox.Timedout")
    world.trigger("d")
    called = [
        (order.attempt and order.attempt.try_number, order.state) for order in world.callbacks
    ]
    assert sorted(called, key=str) == [(1, "up_for_retry"), (2, "failed"), (None, "failed")]
    world.pass_time(hours=2)
    assert world.sweep() == 0


def test_a_dag_is_paused_after_too_many_failures_in_a_row():
    world = World(dag("d", on="a", max_consecutive_failures=2))
    for outcome in (FAILURE, SUCCESS, FAILURE):
        world.script["work"] = outcome
        world.emit("a")
    assert not world.dag_state("d").paused
    world.emit("a")
    assert world.dag_state("d").paused


def test_depends_on_past_waits_with_no_compute_until_the_run_before_is_mended():
    schedule = every("@daily", start_date=START - 3 * DAY, catchup=True)
    world = World()
    world.script["work"] = FAILURE
    world.deploy(dag("d", task("work", depends_on_past=True), task("free"), time=schedule))
    first, second, _ = world.runs("d")
    assert world.states("d") == ["failed", "running", "running"]
    assert first.run_id in world.instance(second, "work").waiting_for
    steps = dict(world.machine.steps)
    world.pass_time(hours=12)
    assert {name: world.machine.steps[name] for name in steps} == steps
    world.script["work"] = SUCCESS
    clearing.clear(world.services, "d", first.run_id, Selection(only_failed=True))
    world.settle()
    assert world.states("d") == ["success"] * 3
    assert world.all(Subscription) == []


def test_a_run_dated_outside_a_tasks_dates_leaves_the_task_out():
    world = World(dag("d", task("old", end_date=START - 2 * DAY), task("new")))
    assert world.marks(world.trigger("d", logical_date=START - DAY)) == {"new": "success"}


def test_conf_is_checked_against_params_before_the_run_exists():
    params = {"size": ParamSpec(default=1, constraints={"type": "integer"})}
    world = World(dag("d", graph={"params": params}))
    with pytest.raises(Invalid, match="size"):
        world.trigger("d", conf={"size": "large"})
    assert world.runs("d") == []


@pytest.mark.parametrize(
    ("if_exists", "mark", "tries"),
    [("fail", "failed", 1), ("skip", "skipped", 1), ("reset", "success", 2)],
)
def test_a_task_triggers_a_run_with_its_success(if_exists, mark, tries):
    world = World(dag("parent", task("start")), dag("child"))
    wish = {"dag_id": "child", "run_id": "wanted", "conf": {"k": 1}, "if_exists": if_exists}
    world.script["start"] = {**SUCCESS, "trigger": wish}
    assert world.marks(world.trigger("parent", run_id="first")) == {"start": "success"}
    assert world.marks(world.trigger("parent", run_id="second")) == {"start": mark}
    [child] = world.runs("child")
    assert (child.run_type, child.conf, child.state) == ("operator_triggered", {"k": 1}, "success")
    assert world.instance(child, "work").try_number == tries
