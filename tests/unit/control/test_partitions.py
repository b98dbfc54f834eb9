from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random
from zoneinfo import ZoneInfo

import pytest

from tests.support.interleavings import every_interleaving
from tests.support.world import FAILURE, SUCCESS, World, all_of, asset, dag, every, task
from tidegate.control.consumers import corrections
from tidegate.control.jobs.work import perform
from tidegate.control.runs import backfills
from tidegate.model.backfills import BackfillRequest
from tidegate.model.partitions import MapperSpec, Partitioning
from tidegate.partitions import (
    DayWindow,
    MonthWindow,
    RollupMapper,
    StartOfDayMapper,
    StartOfMonthMapper,
)
from tidegate.partitions.resolve import spec_of
from tidegate.timetables import CronPartitionTimetable

HOURS = [f"2026-03-01T{hour:02}:00:00" for hour in range(24)]


def keyed(on, mapper=None, **settings):
    partitioning = Partitioning(default=spec_of(mapper) if mapper else MapperSpec())
    return dag("d", on=on, schedule={"partitioning": partitioning}, **settings)


def daily(timezone="UTC"):
    return RollupMapper(upstream_mapper=StartOfDayMapper(timezone=timezone), window=DayWindow())


def keys(world):
    return [run.partition_key for run in world.runs("d")]


def test_partitions_join_by_key_and_start_again_from_nothing():
    world = World(keyed(all_of("a", "b")))
    for name, key in [("a", "eu"), ("b", "us"), ("b", "eu"), ("b", "eu")]:
        world.emit(name, partition_key=key)
    assert keys(world) == ["eu"]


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
