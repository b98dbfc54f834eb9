import pytest

from tests.support.world import FAILURE, World, all_of, any_of, dag, task
from tidegate import limits
from tidegate.model.events import QueuedEvent
from tidegate.model.jobs import Job
from tidegate.model.strands import Strand


def test_each_event_gets_a_run_of_its_own(new_world):
    world = new_world(dag("consumer", on=any_of("a", "b")))
    posted = [world.post(name) for name in "aba"]
    world.settle()
    assert world.batches("consumer") == [[event] for event in posted]
    assert world.states("consumer") == ["success"] * 3
    assert world.runs("consumer")[0].logical_date is None


def test_finished_work_leaves_nothing_behind(new_world):
    world = new_world(dag("consumer", task("left"), task("right"), on="a"))
    world.emit("a")
    assert world.all(Job) == world.all(Strand) == world.all(QueuedEvent) == []
    assert set(world.machine.statuses.values()) == {"succeeded"}


def test_an_and_waits_for_both_and_takes_all_that_waited(new_world):
    world = new_world(dag("consumer", on=all_of("a", "b")))
    waiting = [world.emit("a"), world.emit("a")]
    assert world.runs("consumer") == []
    assert world.delivery(waiting[0], "consumer").state == "pending"
    completing = world.emit("b")
    world.emit("b")
    assert world.batches("consumer") == [[*waiting, completing]]
    assert world.delivery(waiting[0], "consumer").run_id == world.runs("consumer")[0].run_id


def test_an_and_takes_all_that_came_while_it_had_no_room_as_one_batch(new_world):
    world = new_world(dag("consumer", on=all_of("a", "b"), max_active_runs=1))
    world.tasks_take(minutes=1)
    posted = [world.emit(name) for name in "ababab"]
    world.pass_time(minutes=5)
    assert world.batches("consumer") == [posted[:2], posted[2:]]


def test_conditions_nest(new_world):
    world = new_world(dag("consumer", on=all_of(any_of("a", "b"), "c")))
    first = [world.emit("b"), world.emit("c")]
    second = [world.emit("c"), world.emit("a")]
    assert world.batches("consumer") == [first, second]


def test_forty_events_at_once_run_two_at_a_time_oldest_first(new_world):
    world = new_world(dag("consumer", on="a", max_active_runs=2))
    world.tasks_take(seconds=10)
    posted = [world.post("a") for _ in range(40)]
    for _ in range(20):
        world.settle()
        assert world.states("consumer").count("running") == 2
        world.pass_time(seconds=10)
    assert world.batches("consumer") == [[event] for event in posted]
    starts = [run.start_date for run in world.runs("consumer")]
    assert starts == sorted(starts)


def test_only_success_publishes():
    world = World(
        dag("producer", *(task(name, outlets=[name]) for name in ("good", "bad", "skipping")))
    )
    world.script.update(bad=FAILURE, skipping={"state": "skipped"})
    run = world.trigger("producer")
    assert [event.source.run_id for event in world.events("good")] == [run.run_id]
    assert world.events("bad") == world.events("skipping") == []


def test_a_task_with_more_outlets_than_a_transaction_holds_publishes_each_once(new_world):
    names = [f"table_{number}" for number in range(150)]
    world = new_world(
        dag("producer", task("load", outlets=names)), dag("consumer", on=all_of(*names))
    )
    world.trigger("producer")
    assert [len(world.events(name)) for name in names] == [1] * 150
    assert [len(batch) for batch in world.batches("consumer")] == [150]


def test_a_repeated_dedup_key_returns_the_first_event(new_world):
    world = new_world(dag("consumer", on="a"))
    assert world.emit("a", dedup_key="batch 7") == world.emit("a", dedup_key="batch 7")
    assert len(world.runs("consumer")) == 1


def test_an_event_is_judged_by_whether_the_dag_was_paused_when_it_happened(new_world):
    world = new_world(dag("consumer", on="a"))
    world.pause("consumer")
    during = world.post("a")
    late = world.store.stream.pop()
    world.unpause("consumer")
    world.store.stream.append(late)
    after = world.emit("a")
    assert world.batches("consumer") == [[after]]
    dropped = world.delivery(during, "consumer")
    assert (dropped.state, dropped.reason) == ("dropped", "The DAG was paused.")


def test_events_from_before_a_pause_wait_for_its_end(new_world):
    world = new_world(dag("consumer", on="a", max_active_runs=1))
    world.tasks_take(minutes=1)
    posted = [world.emit("a"), world.emit("a")]
    world.pause("consumer")
    world.pass_time(hours=1)
    assert world.batches("consumer") == [posted[:1]]
    world.unpause("consumer")
    assert world.batches("consumer") == [posted[:1], posted[1:]]


def test_a_runaway_chain_is_stopped_with_a_reason(new_world):
    world = new_world(
        dag("ping", task("hit", outlets=["b"]), on="a"),
        dag("pong", task("hit", outlets=["a"]), on="b"),
    )
    world.emit("a")
    assert len(world.runs("ping") + world.runs("pong")) == limits.CHAIN_DEPTH + 1
    last = world.delivery(world.events("b")[-1].id, "pong")
    assert last.state == "dropped"
    assert last.reason.startswith("Runaway chain")


def test_a_cycle_that_needs_an_outside_event_each_time_is_no_runaway(new_world):
    world = new_world(dag("ledger", task("add", outlets=["balance"]), on=all_of("balance", "day")))
    world.emit("balance")
    for _ in range(limits.CHAIN_DEPTH + 5):
        world.emit("day")
    assert len(world.runs("ledger")) == limits.CHAIN_DEPTH + 5


def test_the_breaker_holds_a_loop_that_passes_outside_and_alerts(new_world):
    world = new_world(dag("echo", on="a"), max_runs_per_hour=5)
    world.script["work"] = lambda order: {"state": "success"} if world.post("a") else None
    world.emit("a")
    assert len(world.runs("echo")) == 5
    assert world.delivery(world.events("a")[-1].id, "echo").state == "pending"
    assert [subject for subject, _ in world.alerts.sent] == ["echo may be in a loop"]
    world.pass_time(hours=1)
    assert len(world.runs("echo")) == 10


@pytest.mark.parametrize("late", [4, 20])
def test_the_breaker_counts_the_first_events_of_a_burst_though_they_are_delivered_late(
    new_world, late
):
    world = new_world(dag("consumer", on="a"), max_runs_per_hour=10)
    for _ in range(late):
        world.post("a")
        world.clock.sleep(0.1)
    world.clock.sleep(5)
    for _ in range(12):
        world.emit("a")
    assert len(world.runs("consumer")) == 10


def test_the_breaker_lets_an_old_backlog_drain(new_world):
    world = new_world(dag("consumer", on="a"), max_runs_per_hour=5)
    for _ in range(30):
        world.post("a")
    world.clock.sleep(1)
    world.settle()
    assert len(world.runs("consumer")) == 30
    world.pass_time(minutes=2)
    world.emit("a")
    assert (len(world.runs("consumer")), world.alerts.sent) == (31, [])
