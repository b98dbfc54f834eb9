from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random
from zoneinfo import ZoneInfo

import pytest

from benchmarks.meter import MeteredStore
from tests.support.interleavings import every_interleaving
from tests.support.world import (
    FAILURE,
    SUCCESS,
    World,
    all_of,
    asset,
    dag,
    every,
    latest,
    task,
    within,
)
from tidegate.control.consumers import corrections
from tidegate.control.jobs.work import perform
from tidegate.control.runs import backfills
from tidegate.errors import Refused
from tidegate.model.backfills import BackfillRequest
from tidegate.model.events import QueuedEvent
from tidegate.model.partitions import MapperSpec, Partitioning
from tidegate.model.queues import Queue, Turn
from tidegate.partitions import (
    DayWindow,
    FixedKeyMapper,
    MinimumCount,
    MonthWindow,
    PartitionMapper,
    RollupMapper,
    StartOfDayMapper,
    StartOfMonthMapper,
)
from tidegate.partitions.resolve import spec_of
from tidegate.timetables import CronPartitionTimetable

HOURS = [f"2026-03-01T{hour:02}:00:00" for hour in range(24)]


def keyed(on, mapper=None, quiet_period=None, **settings):
    spec = spec_of(mapper) if isinstance(mapper, PartitionMapper) else mapper or MapperSpec()
    schedule = {"partitioning": Partitioning(default=spec), "quiet_period": quiet_period}
    return dag("d", on=on, schedule=schedule, **settings)


def daily(timezone="UTC", **settings):
    by_day = StartOfDayMapper(timezone=timezone)
    return RollupMapper(upstream_mapper=by_day, window=DayWindow(), **settings)


def keys(world):
    return [run.partition_key for run in world.runs("d")]


def test_partitions_join_by_key_and_start_again_from_nothing():
    world = World(keyed(all_of("a", "b")))
    for name, key in [("a", "eu"), ("b", "us"), ("b", "eu"), ("b", "eu")]:
        world.emit(name, partition_key=key)
    assert keys(world) == ["eu"]


@pytest.mark.slow
def test_assets_that_arrive_together_give_one_run_for_their_key():
    def set_up():
        world = World(keyed(all_of(*"abcd")))
        for name in "ab":
            world.emit(name, partition_key="k")
        for name in "cd":
            world.post(name, partition_key="k")
        jobs = [world.store.stream.popleft() for _ in "cd"]
        return world, [partial(perform, work=job.work) for job in jobs]

    sizes = [[len(batch) for batch in world.batches("d")] for world in every_interleaving(set_up)]
    assert len(sizes) > 2
    assert all(size == [4] for size in sizes)


def test_hours_in_any_order_and_some_twice_give_one_rollup_once_the_last_has_come():
    world = World(keyed("a", daily()))
    arriving = HOURS[1:] + HOURS[3:6]
    Random(1).shuffle(arriving)
    posted = [world.emit("a", partition_key=hour) for hour in arriving]
    assert keys(world) == []
    world.emit("a", partition_key=HOURS[0])
    assert (keys(world), len(world.batches("d")[0])) == (["2026-03-01"], 24)
    states = [world.delivery(event, "d", "2026-03-01").state for event in posted]
    assert (states.count("consumed"), states.count("dropped")) == (23, 3)


@pytest.mark.parametrize(("day", "hours"), [("2024-03-10", 23), ("2024-11-03", 25)])
def test_a_day_has_its_real_hours(day, hours):
    zone = ZoneInfo("America/New_York")
    world = World(keyed("a", daily(zone.key)))
    midnight = datetime.fromisoformat(day).replace(tzinfo=zone).astimezone(UTC)
    for hour in range(hours):
        assert keys(world) == []
        world.emit(
            "a", partition_key=(midnight + timedelta(hours=hour)).astimezone(zone).isoformat()
        )
    assert keys(world) == [day]


def test_a_corrected_day_reruns_its_month_once_with_the_whole_window():
    mapper = RollupMapper(upstream_mapper=StartOfMonthMapper(), window=MonthWindow())
    world = World(keyed("a", mapper))
    posted = [world.emit("a", partition_key=f"2026-03-{day:02}T00:00:00") for day in range(1, 32)]
    world.pass_time(hours=1)
    corrected = world.emit("a", partition_key="2026-03-15T00:00:00")
    assert world.batches("d") == [posted, [corrected]]
    assert world.seen_by(world.runs("d")[1]) == [*posted[:14], *posted[15:], corrected]


def test_corrections_that_come_while_a_rollup_runs_share_one_more_run():
    world = World(keyed("a", daily()))
    world.tasks_take(minutes=5)
    for hour in HOURS * 2:
        world.emit("a", partition_key=hour)
    assert len(keys(world)) == 1
    world.pass_time(hours=1)
    assert [len(batch) for batch in world.batches("d")] == [24, 24]


def test_a_retracted_hour_is_waited_for_again():
    world = World(keyed("a", daily()))
    posted = [world.emit("a", partition_key=hour) for hour in HOURS[:-1]]
    corrections.retract(world.services, posted[0], "empty", by=None)
    world.emit("a", partition_key=HOURS[-1])
    assert keys(world) == []
    world.emit("a", partition_key=HOURS[0])
    assert keys(world) == ["2026-03-01"]


@pytest.mark.parametrize(("key", "reason"), [(None, "no partition key"), ("soon", "soon")])
def test_an_event_that_leads_to_no_partition_is_dropped_with_the_reason(key, reason):
    world = World(keyed("a", daily()))
    assert reason in world.delivery(world.emit("a", partition_key=key), "d").reason


def test_a_failed_partition_is_replayed():
    world = World(keyed("a"))
    world.script["work"] = FAILURE
    event = world.emit("a", partition_key="eu")
    world.script["work"] = SUCCESS
    corrections.replay_run(world.services, "d", world.runs("d")[0].run_id, by=None)
    world.settle()
    assert (sorted(world.states("d")), world.batches("d")) == (["failed", "success"], [[event]] * 2)


def test_a_backfill_of_hourly_partitions_feeds_the_rollup_and_plain_consumers():
    hourly = every(CronPartitionTimetable("0 * * * *", timezone="UTC"))
    producer = dag("hourly", task("load", outlets=["a"]), time=hourly)
    world = World(producer, keyed("a", daily()), dag("plain", on="a"))
    first = datetime(2026, 3, 1, tzinfo=UTC)
    request = BackfillRequest(dag_id="hourly", from_date=first, to_date=first + timedelta(hours=23))
    for _ in range(2):
        backfills.create(world.services, request)
        world.settle()
    assert [(run.partition_key, run.logical_date) for run in world.runs("hourly")] == [
        (hour, None) for hour in HOURS
    ]
    assert (keys(world), len(world.runs("plain"))) == (["2026-03-01"], 24)
    assert {event.asset for event in world.events("a")} == {asset("a")}


def test_partitions_take_turns_at_the_dags_room_oldest_first_and_leave_nothing_behind():
    world = World(keyed("a", max_active_runs=1))
    world.tasks_take(minutes=1)
    arriving = ["eu", "us", "eu", "eu", "asia", "eu"]
    for key in arriving:
        world.emit("a", partition_key=key)
        world.pass_time(seconds=1)
    world.pass_time(minutes=10)
    started = sorted(world.runs("d"), key=lambda run: run.start_date)
    assert [run.partition_key for run in started] == arriving
    assert world.all(Queue) == world.all(Turn) == world.all(QueuedEvent) == []


def test_the_breaker_counts_the_runs_of_all_partitions():
    world = World(keyed("a"), max_runs_per_hour=10)
    for number in range(25):
        world.emit("a", partition_key=f"k{number}")
    assert len(keys(world)) == 10
    world.pass_time(hours=2)
    assert len(keys(world)) == 25


def test_each_partition_has_its_own_quiet_period():
    world = World(keyed("a", quiet_period=timedelta(minutes=2), batch=True))
    world.emit("a", partition_key="eu")
    for _ in range(5):
        world.emit("a", partition_key="us")
        world.pass_time(minutes=1)
    assert keys(world) == ["eu"]
    world.pass_time(minutes=2)
    assert [len(batch) for batch in world.batches("d")] == [1, 5]


def test_events_expire_in_each_partition_at_their_own_time():
    world = World(keyed(all_of(within("a", hours=2), "b")))
    posted = {}
    for key in ("eu", "us"):
        posted[key] = world.emit("a", partition_key=key)
        world.pass_time(minutes=70)
    assert [world.delivery(posted[key], "d", key).state for key in posted] == ["dropped", "pending"]
    world.pass_time(hours=1)
    assert world.delivery(posted["us"], "d", "us").reason.startswith("It expired")


def test_a_latest_event_needs_no_key_and_lets_every_waiting_partition_run():
    world = World(keyed(all_of(latest("rates"), "a")))
    for number in range(120):
        world.emit("a", partition_key=f"k{number}")
    rates = world.emit("rates")
    assert [world.seen_by(run)[-1] for run in world.runs("d")] == [rates] * 120


@pytest.mark.parametrize(
    ("deployed", "batches"),
    [
        (keyed("a"), [("2026-03-01T05:00:00", 1)]),
        (dag("d", on="a"), [(None, 1)]),
        (keyed("a", StartOfDayMapper()), [("2026-03-01", 1)]),
    ],
    ids=["condition", "no partitions", "mapper"],
)
def test_a_pending_event_follows_a_deploy_to_its_new_run(deployed, batches):
    world = World(keyed(all_of("a", "b")))
    event = world.emit("a", partition_key=HOURS[5])
    world.deploy(deployed)
    assert [(run.partition_key, len(world.consumed_by(run))) for run in world.runs("d")] == batches
    assert world.delivery(event, "d", batches[0][0]).state == "consumed"
    assert world.all(QueuedEvent) == []


def test_a_deploy_that_partitions_a_dag_moves_the_events_that_have_a_key():
    world = World(dag("d", on=all_of("a", "b")))
    with_key, without = world.emit("a", partition_key="eu"), world.emit("a")
    world.deploy(keyed(all_of("a", "b")))
    completing = world.emit("b", partition_key="eu")
    assert world.batches("d") == [[with_key, completing]]
    assert "partitioned" in world.delivery(without, "d").reason


@pytest.mark.parametrize("early", [3, 20])
def test_what_a_rollup_has_taken_still_counts_after_a_deploy_changes_its_mapper(early):
    world = World(keyed("a", daily(wait_policy=MinimumCount(early))))
    hours = [world.emit("a", partition_key=hour) for hour in HOURS[:early]]
    world.deploy(keyed("a", daily()))
    hours += [world.emit("a", partition_key=hour) for hour in HOURS[early:]]
    assert world.batches("d") == [hours[:early], hours[early:]]
    assert sorted(world.seen_by(world.runs("d")[-1])) == hours


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (keyed, partial(dag, "d"), ["eu", None]),
        (partial(dag, "d"), keyed, [None, "us"]),
        (keyed, partial(keyed, mapper=FixedKeyMapper("all")), ["eu", "all"]),
    ],
    ids=["unpartitioned", "partitioned", "remapped"],
)
def test_a_run_from_before_such_a_deploy_leaves_its_place_to_what_waits(before, after, expected):
    world = World(before(on="a", max_active_runs=1))
    world.tasks_take(minutes=1)
    world.emit("a", partition_key="eu")
    world.deploy(after(on="a", max_active_runs=1))
    world.emit("a", partition_key="us")
    assert keys(world) == expected[:1]
    world.pass_time(minutes=3)
    assert keys(world) == expected


def test_a_message_that_is_repeated_after_such_a_deploy_gives_no_second_run():
    world = World(keyed("a"))
    world.post("a", partition_key="eu")
    [job] = world.store.stream
    world.settle()
    world.deploy(dag("d", on="a"))
    perform(world.services, job.work)
    assert keys(world) == ["eu"]


def test_a_delivery_that_stalls_while_its_queue_is_emptied_and_filled_again_jams_nothing():
    world = World(dag("c", on="a"), keyed("a", batch=True, max_active_runs=1))
    world.tasks_take(minutes=1)
    events = [world.emit("a", partition_key="eu") for _ in range(2)]

    class Stalling:
        """A batch is not read at one moment: here the queue is read long before the rest."""

        queue = Queue.at("d", "eu")

        def __getattr__(self, name):
            return getattr(world.store, name)

        def get_many(self, keys):
            if self.queue not in (keys := list(keys)):
                return world.store.get_many(keys)
            early, self.queue = world.store.get_many([self.queue]), None
            world.pass_time(seconds=90)
            events.append(world.emit("a", partition_key="eu"))
            return world.store.get_many(keys) | early

    events.append(world.post("a", partition_key="eu"))
    perform(replace(world.services, store=Stalling()), world.store.stream.pop().work)
    world.pass_time(minutes=5)
    assert len(events) == 4
    assert sorted(event for batch in world.batches("d") for event in batch) == events
    assert world.all(Turn) == []


def test_a_mapper_that_crashes_holds_up_only_its_own_dag_and_loses_nothing():
    def crash(order):
        raise Refused("The worker crashed")

    looking_back = dag("back", on=all_of(latest("a"), "b"))
    world = World(keyed("a", MapperSpec(mapper="custom")), dag("plain", on="a"), looking_back)
    world.worker_calls["mapper"] = crash
    world.emit("b")
    event = world.emit("a", partition_key="eu")
    assert (world.batches("plain"), world.states("back")) == ([[event]], ["success"])
    world.pass_time(hours=3)
    assert [kind for kind, detail in world.bus.announced if detail.get("id") == event] == [
        "Asset Event"
    ]
    assert [subject for subject, _ in world.alerts.sent] == ["Tidegate cannot finish a job"]
    world.worker_calls["mapper"] = lambda order: {"routes": [{"key": "europe"}]}
    world.pass_time(hours=1)
    assert keys(world) == ["europe"]


@pytest.mark.parametrize(
    ("mapper", "downstream", "runs"),
    [
        (None, "once", 24),
        (StartOfDayMapper(), "once", 1),
        (StartOfDayMapper(), "each", 24),
        (daily(), "once", 1),
        (daily(), "each", 1),
    ],
)
def test_a_preview_counts_the_runs_that_a_partitioned_consumer_then_gets(mapper, downstream, runs):
    hourly = every(CronPartitionTimetable("0 * * * *", timezone="UTC"))
    world = World(dag("hourly", task("load", outlets=["a"]), time=hourly), keyed("a", mapper))
    first = datetime(2026, 3, 1, tzinfo=UTC)
    last = first + timedelta(hours=23)
    request = BackfillRequest(dag_id="hourly", from_date=first, to_date=last, downstream=downstream)
    [promised] = backfills.preview(world.services, request).downstream
    backfills.create(world.services, request)
    world.settle()
    assert promised.runs == len(world.runs("d")) == runs


def test_a_partitions_item_does_not_grow_with_its_events():
    world = World(keyed(all_of("a", "b"), FixedKeyMapper("all")))
    sizes = []
    for number in range(30):
        world.emit("a", partition_key=f"file {number}")
        sizes.append(len(repr(world.all(Queue))))
    assert sizes[-1] <= sizes[10] + 10


@pytest.mark.parametrize("order", [list, reversed])
def test_an_unmet_and_reads_no_more_for_each_event_however_wide_it_is(new_world, order):
    def items_for_each_event(width):
        names = [f"asset_{number}" for number in range(width)]
        world = new_world(dag("d", on=all_of(*names)), store=MeteredStore())
        world.store.used.clear()
        for name in order(names[1:]):
            world.emit(name)
        return world.store.used["items read"] / (width - 1)

    assert items_for_each_event(40) <= 1.2 * items_for_each_event(4)
