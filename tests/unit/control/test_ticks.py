from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.world import START, World, all_of, dag, every
from tidegate.control.evaluation import evaluate
from tidegate.control.jobs import outbox
from tidegate.model.jobs import Job

MIDNIGHT = START.replace(second=0)


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def minutes(world):
    return [(run.run_after - MIDNIGHT) // timedelta(minutes=1) for run in world.runs("d")]


def test_a_tick_is_armed_a_minute_early_and_its_run_starts_on_its_second():
    world = World(dag("d", time=every("0 6 * * *")))
    assert list(world.wake_ups.arranged.values()) == [at("2026-03-02 05:59")]
    world.run_until(at("2026-03-02 05:59:59"))
    assert world.runs("d") == []
    world.pass_time(seconds=1)
    [run] = world.runs("d")
    assert run.run_id == "scheduled__2026-03-02T06:00:00+00:00"
    assert run.start_date == run.logical_date == run.data_interval_end == at("2026-03-02 06:00")
    assert run.data_interval_start == at("2026-03-01 06:00")


def test_each_later_tick_of_an_every_minute_dag_has_a_schedule_of_its_own():
    world = World(dag("d", time=every("* * * * *")))
    world.pass_time(minutes=5)
    assert minutes(world) == [1, 2, 3, 4, 5]
    moments = sorted(world.wake_ups.arranged.values())
    assert moments == [MIDNIGHT + timedelta(minutes=minute) for minute in range(1, 7)]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    catchup=st.booleans(),
    steps=st.lists(
        st.tuples(st.integers(0, 600), st.sampled_from(["none", "old", "stray", "redeploy"])),
        max_size=12,
    ),
    random=st.randoms(),
)
def test_for_any_order_and_repetition_of_wake_ups_the_runs_are_exactly_the_ticks_due(
    catchup, steps, random
):
    timed = dag("d", time=every("*/2 * * * *", start_date=START, catchup=catchup))
    world = World(timed)
    timers = []
    for seconds, wake_up in steps:
        # Every wake-up that was arranged is lost, and some come later in any order.
        timers += world.all(Job)
        while world.agenda.next_at:
            world.agenda.pop()
        world.clock.sleep(seconds)
        if wake_up == "old":
            outbox.take(world.services, random.choices(timers, k=3))
        elif wake_up == "stray":
            evaluate(world.services, "d")
        elif wake_up == "redeploy":
            world.deploy(timed, code=random.randbytes(4))
        world.settle()
        assert all(run.start_date >= run.run_after for run in world.runs("d"))
        if seconds > 60:
            world.sweep()
    world.clock.sleep(30)
    world.sweep()
    evaluate(world.services, "d")
    assert minutes(world) == list(range(2, (world.clock.now() - MIDNIGHT).seconds // 60 + 1, 2))


def test_a_catchup_runs_every_tick_oldest_first_within_max_active_runs():
    schedule = every("@daily", start_date=at("2026-02-10"), catchup=True)
    world = World(dag("d", time=schedule, max_active_runs=3))
    world.tasks_take(minutes=1)
    world.pass_time(minutes=10)
    runs = world.runs("d")
    assert [run.logical_date for run in runs] == [
        at("2026-02-10") + timedelta(n) for n in range(21)
    ]
    assert [run.start_date for run in runs] == sorted(run.start_date for run in runs)


def test_without_catchup_only_the_latest_of_the_ticks_that_found_no_room_runs():
    world = World(dag("d", time=every("* * * * *"), max_active_runs=1))
    world.tasks_take(seconds=210)
    world.pass_time(minutes=5)
    assert minutes(world) == [1, 4]


def test_after_an_outage_the_last_missed_tick_runs():
    world = World(dag("d", time=every("0 * * * *")))
    world.clock.sleep(5.5 * 3600)
    world.settle()
    assert minutes(world) == [300]


def test_a_changed_schedule_repeats_no_tick_and_its_old_wake_up_does_nothing():
    world = World(dag("d", time=every("*/10 * * * *")))
    world.pass_time(minutes=12)
    world.deploy(dag("d", time=every("*/5 * * * *", start_date=START, catchup=True)))
    world.pass_time(minutes=5)
    world.deploy(dag("d", time=every("30 * * * *")))
    world.pass_time(minutes=20)
    assert minutes(world) == [10, 15, 30]


def test_a_deploy_between_a_tick_and_its_late_wake_up_does_not_lose_it():
    world = World(dag("d", time=every("*/10 * * * *", start_date=at("2026-01-01"))))
    world.clock.sleep(11 * 60)
    world.deploy(dag("d", time=every("*/10 * * * *", start_date=at("2026-02-01"))))
    assert minutes(world) == [10]


def test_a_tick_whose_date_has_a_manual_run_is_passed_over():
    world = World(dag("d", time=every("*/10 * * * *")))
    world.trigger("d", logical_date=MIDNIGHT + timedelta(minutes=10))
    world.pass_time(minutes=20)
    assert [run.run_type for run in world.runs("d")] == ["manual", "scheduled"]


def test_a_manual_run_can_be_given_the_last_complete_interval_more_than_once():
    world = World(dag("d", time=every("@daily")))
    for _ in range(2):
        world.pass_time(hours=1)
        run = world.trigger("d", last_interval=True)
        assert (run.data_interval_start, run.data_interval_end) == (at("2026-03-01"), MIDNIGHT)


def test_once_runs_once_through_redeploys_and_continuous_runs_back_to_back():
    dags = [
        dag("once", time=every("@once")),
        dag("again", time=every("@continuous", start_date=START), max_active_runs=1),
    ]
    world = World()
    world.tasks_take(minutes=1)
    world.deploy(*dags)
    world.pass_time(seconds=150)
    world.deploy(*dags, code=b"new")
    assert world.states("once") == ["success"]
    assert world.states("again") == ["success", "success", "running"]


def test_ticks_and_events_are_independent_sources_that_share_the_room():
    world = World(dag("d", on="a", time=every("*/10 * * * *"), max_active_runs=1))
    world.tasks_take(minutes=12)
    event = world.emit("a")
    world.pass_time(minutes=13)
    assert [run.run_type for run in world.runs("d")] == ["asset_triggered", "scheduled"]
    assert world.batches("d") == [[event], []]


def test_a_tick_waits_for_its_assets_and_the_run_is_that_ticks():
    world = World(dag("d", on=all_of("a", "b"), gates=True, time=every("0 6 * * *")))
    posted = []
    for complete_at in ("2026-03-02 05:30", "2026-03-03 07:10"):
        world.run_until(at(complete_at))
        posted.append([world.emit("a"), world.emit("b")])
    world.pass_time(hours=30)
    assert [(run.start_date, run.logical_date) for run in world.runs("d")] == [
        (at("2026-03-02 06:00"), at("2026-03-02 06:00")),
        (at("2026-03-03 07:10"), at("2026-03-03 06:00")),
    ]
    assert world.batches("d") == posted


def test_a_tick_that_fell_in_a_pause_is_not_run_after_it():
    weekly = dag("d", time=every("45 20 * * 5", timezone="Europe/Moscow"))
    world = World(weekly, now=at("2025-02-21 14:00"))
    world.pause("d")
    world.run_until(at("2025-02-24 09:00"))
    world.unpause("d")
    assert world.dag_state("d").next_tick == at("2025-02-28 17:45")
    world.pass_time(days=5)
    assert [run.run_after for run in world.runs("d")] == [at("2025-02-28 17:45")]
