from datetime import UTC, datetime, timedelta

import pytest

from tests.support.world import FAILURE, SUCCESS, World, all_of, dag, every, task
from tidegate import limits
from tidegate.control.runs import backfills
from tidegate.errors import AlreadyExists, Invalid
from tidegate.model.backfills import BackfillRequest, HeldJob
from tidegate.model.jobs import Deliver

FIRST = datetime(2025, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)
PRODUCER = dag("producer", task("load", outlets=["a"]), time=every("@daily"), max_active_runs=1)
CONSUMER = dag("consumer", task("read", outlets=["b"]), on="a")


def request(days, **options):
    last = FIRST + (days - 1) * DAY
    return BackfillRequest(**{"dag_id": "producer", "from_date": FIRST, "to_date": last, **options})


def start(world, days, **options):
    backfill = backfills.create(world.services, request(days, **options))
    world.settle()
    return backfill


def days_run(world):
    runs = sorted(world.runs("producer"), key=lambda run: run.start_date)
    return [(run.logical_date - FIRST).days for run in runs]


@pytest.mark.parametrize(
    ("downstream", "batches"), [("each", [1] * 90), ("once", [90]), ("none", [])]
)
def test_consumers_run_for_each_day_once_or_never(downstream, batches):
    world = World(PRODUCER, CONSUMER)
    backfill = start(world, 90, downstream=downstream)
    assert sorted(days_run(world)) == list(range(90))
    assert [len(batch) for batch in world.batches("consumer")] == batches
    states = {world.delivery(event.id, "consumer").state for event in world.events("a")}
    assert states == {"dropped" if downstream == "none" else "consumed"}
    done = world.latest(backfill)
    assert (done.slots, done.succeeded, bool(done.completed_at)) == (90, 90, True)


def test_once_waits_for_an_event_that_the_stream_has_not_brought_yet():
    world = World(PRODUCER, CONSUMER)
    backfills.create(world.services, request(3, downstream="once"))
    late = []
    while world.step():
        for job in [job for job in world.store.stream if isinstance(job.work, Deliver)]:
            if job.work.event_id in [event.id for event in world.events("a")]:
                world.store.stream.remove(job)
                late.append(job)
    world.store.stream.extend(late)
    world.settle()
    assert [len(batch) for batch in world.batches("consumer")] == [3]
    assert world.all(HeldJob) == []


def test_live_events_go_past_the_events_of_a_backfill():
    world = World(PRODUCER, dag("consumer", on="a", max_active_runs=1))
    world.tasks_take(minutes=1)
    start(world, 30, max_active_runs=30)
    world.pass_time(seconds=90)
    live = world.emit("a")
    world.pass_time(minutes=1)
    assert world.delivery(live, "consumer").state == "consumed"
    assert len(world.runs("consumer")) == 2


def test_runs_are_made_as_room_frees_up_and_leave_the_dags_own_room_alone():
    world = World(PRODUCER)
    world.tasks_take(minutes=1)
    start(world, 400, max_active_runs=9)
    assert world.states("producer") == ["running"] * 9
    assert world.latest(world.trigger("producer")).state == "running"


def test_it_can_go_backwards_with_a_conf():
    world = World(PRODUCER)
    world.tasks_take(minutes=1)
    start(world, 4, run_backwards=True, max_active_runs=1, dag_run_conf={"mode": "full"})
    world.pass_time(minutes=5)
    assert days_run(world) == [3, 2, 1, 0]
    first = world.runs("producer")[0]
    assert (first.run_id, first.conf) == ("backfill__2025-01-01T00:00:00+00:00", {"mode": "full"})


def test_a_pause_lets_running_runs_finish_and_an_unpause_goes_on():
    world = World(PRODUCER)
    world.tasks_take(minutes=1)
    backfill = start(world, 5, max_active_runs=2)
    backfills.set_paused(world.services, backfill.id, True)
    world.pass_time(hours=1)
    assert world.states("producer") == ["success"] * 2
    backfills.set_paused(world.services, backfill.id, False)
    world.pass_time(minutes=2)
    assert world.states("producer") == ["success"] * 5
    with pytest.raises(AlreadyExists, match="is complete"):
        backfills.set_paused(world.services, backfill.id, True)


def test_a_cancelled_backfill_makes_way_for_another_and_still_releases_what_it_did():
    world = World(PRODUCER, CONSUMER)
    world.tasks_take(minutes=1)
    backfill = start(world, 9, max_active_runs=2, downstream="once")
    with pytest.raises(AlreadyExists, match=f"unfinished backfill, {backfill.id}"):
        start(world, 9)
    backfills.cancel(world.services, backfill.id)
    start(world, 3, downstream="none")
    world.pass_time(minutes=5)
    assert sorted(days_run(world)) == [0, 1, 2]
    assert [len(batch) for batch in world.batches("consumer")] == [2]


@pytest.mark.parametrize(
    ("behavior", "tries"), [("none", [1, 1, 1]), ("failed", [1, 2, 1]), ("completed", [2, 2, 1])]
)
def test_an_existing_run_is_left_or_redone_as_the_same_run(behavior, tries):
    world = World(PRODUCER)
    world.trigger("producer", logical_date=FIRST, run_id="good")
    world.script["load"] = FAILURE
    world.trigger("producer", logical_date=FIRST + DAY, run_id="bad")
    world.script["load"] = SUCCESS
    preview = backfills.preview(world.services, request(3, reprocess_behavior=behavior))
    backfill = start(world, 3, reprocess_behavior=behavior)
    runs = sorted(world.runs("producer"), key=lambda run: run.logical_date)
    assert [run.run_id for run in runs[:2]] == ["good", "bad"]
    assert [world.instance(run, "load").try_number for run in runs] == tries
    assert preview.runs == len(preview.ticks) == world.latest(backfill).succeeded == sum(tries) - 2


@pytest.mark.parametrize(
    ("downstream", "runs"), [("each", [5, 5, 0]), ("once", [1, 1, 0]), ("none", [0, 0, 0])]
)
def test_a_preview_names_the_runs_that_then_happen_downstream(downstream, runs):
    world = World(PRODUCER, CONSUMER, dag("far", on="b"), dag("joined", on=all_of("b", "other")))
    preview = backfills.preview(world.services, request(5, downstream=downstream))
    assert world.runs("producer") == []
    start(world, 5, downstream=downstream)
    promised = {each.dag_id: each.runs for each in preview.downstream}
    assert promised == dict(zip(["consumer", "far", "joined"], runs, strict=True))
    assert promised == {dag_id: len(world.runs(dag_id)) for dag_id in promised}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to_date": FIRST - DAY}, "after"),
        ({"from_date": FIRST + 900 * DAY, "to_date": FIRST + 901 * DAY}, "future"),
        ({"from_date": FIRST + DAY / 4, "to_date": FIRST + DAY / 2}, "no tick"),
        ({"dag_id": "consumer"}, "no repeating time schedule"),
        ({"max_active_runs": 0}, "max_active_runs"),
    ],
)
def test_a_bad_request_names_its_cause_and_changes_nothing(options, message):
    world = World(PRODUCER, CONSUMER)
    before = dict(world.store.records)
    with pytest.raises(Invalid, match=message):
        start(world, 3, **options)
    assert world.store.records == before


def test_the_largest_backfill_stores_no_more_than_a_small_one_and_a_larger_is_refused():
    world = World(dag("producer", time=every(timedelta(minutes=1))))
    world.tasks_take(minutes=1)
    last = FIRST + timedelta(minutes=limits.RUNS_PER_BACKFILL - 1)
    with pytest.raises(Invalid, match="more than 100,000 ticks"):
        start(world, 1, to_date=last + timedelta(minutes=1))
    assert start(world, 1, to_date=last).slots == limits.RUNS_PER_BACKFILL
    assert len(world.runs("producer")) == 10
    assert len(world.store.records) < 70


@pytest.mark.parametrize("schedule", ["@monthly", "@hourly", None])
def test_a_backfill_keeps_its_slots_when_a_deploy_changes_the_schedule(schedule):
    world = World(PRODUCER)
    world.tasks_take(minutes=1)
    backfill = start(world, 10, max_active_runs=1)
    changed = dag("producer", task("load"), time=schedule and every(schedule))
    world.deploy(changed, code=b"new")
    world.pass_time(minutes=15)
    assert days_run(world) == list(range(10))
    assert world.runs("producer")[-1].graph == changed[0].graph
    done = world.latest(backfill)
    assert (done.succeeded, done.cancelled, bool(done.completed_at)) == (10, False, True)


def test_a_backfill_whose_dag_is_retired_is_cancelled_with_the_reason():
    world = World(PRODUCER)
    world.tasks_take(minutes=1)
    backfill = start(world, 10, max_active_runs=1)
    world.deploy()
    world.pass_time(minutes=15)
    done = world.latest(backfill)
    assert (done.succeeded, done.cancelled, bool(done.completed_at)) == (1, True, True)
    assert [message for _, message in world.alerts.sent] == [done.reason]
    assert "retired" in done.reason


@pytest.mark.parametrize("backwards", [False, True])
def test_the_slots_of_a_fixed_step_are_the_dags_own_ticks(backwards):
    at_six = datetime(2026, 1, 1, 6, tzinfo=UTC)
    world = World(dag("d", time=every(timedelta(days=1), start_date=at_six)))
    request = BackfillRequest(
        dag_id="d",
        from_date=datetime(2026, 2, 1, tzinfo=UTC),
        to_date=datetime(2026, 2, 4, tzinfo=UTC),
        max_active_runs=1,
        run_backwards=backwards,
    )
    previewed = [tick.logical_date for tick in backfills.preview(world.services, request).ticks]
    backfills.create(world.services, request)
    world.pass_time(days=1)
    *filled, live = (run.logical_date for run in world.runs("d"))
    assert filled == sorted(previewed) == [at_six + timedelta(days=n) for n in (31, 32, 33)]
    assert live.hour == 6
