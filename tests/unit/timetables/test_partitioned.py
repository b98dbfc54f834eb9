from datetime import timedelta

import pytest

from tests.unit.timetables.asking import Schedule, at, moments, times
from tidegate.errors import Invalid
from tidegate.partitions import IdentityMapper, StartOfDayMapper
from tidegate.timetables import (
    AssetTriggeredTimetable,
    CronPartitionTimetable,
    PartitionedAssetTimetable,
    PartitionedAtRuntime,
)
from tidegate.timetables.resolve import resolve_schedule

ORDERS = object()
MINUTE = timedelta(minutes=1)


class Subclassed(CronPartitionTimetable):
    pass


either_kind = pytest.mark.parametrize("kind", [CronPartitionTimetable, Subclassed])


def daily(run_offset, kind=CronPartitionTimetable):
    return kind("@daily", timezone="UTC", run_offset=run_offset, key_format="%m-%d")


def keys(ticks):
    return [tick.partition_key for tick in ticks]


@either_kind
def test_the_dags_dates_bound_the_ticks_and_the_offset_moves_their_partitions(kind):
    schedule = Schedule(daily(-1, kind), start="2026-03-02", end="2026-03-03", catchup=True)
    first, second = schedule.due("2026-04-01").ticks
    assert times([first, second]) == moments("2026-03-02", "2026-03-03")
    assert keys([first, second]) == ["03-01", "03-02"]
    assert first.logical_date == at("2026-03-01")
    assert schedule.due("2026-04-01", last=first).ticks == (second,)


@either_kind
@pytest.mark.parametrize("run_offset", [-2, 0, 3])
def test_a_backfills_range_bounds_the_partitions(kind, run_offset):
    schedule = Schedule(daily(run_offset, kind))
    days = ("2026-03-10", "2026-03-12")
    slots = schedule.slots(*days)
    assert keys(slots) == ["03-10", "03-11", "03-12"]
    assert slots[0].run_after == at("2026-03-10") - timedelta(days=run_offset)
    assert schedule.slots(*days, after=slots[0]) == slots[1:]
    assert schedule.slots(*days, backwards=True) == slots[::-1]
    assert schedule.slots(*days, backwards=True, after=slots[2]) == [slots[1], slots[0]]
    assert schedule.slots("2026-03-10T01:00", "2026-03-10T02:00") == []


def test_a_backfill_takes_the_partitions_whose_ticks_have_come():
    now = "2026-03-11T12:00"
    assert keys(Schedule(daily(-1)).slots("2026-03-10", "2026-03-20", now=now)) == ["03-10"]
    assert keys(Schedule(daily(1)).slots("2026-03-12", "2026-03-20", now=now)) == ["03-12"]
    with pytest.raises(Invalid, match="in the future"):
        Schedule(daily(1)).slots("2026-03-13", "2026-03-20", now=now)


@pytest.mark.parametrize(
    ("key_format", "expected"),
    [("%H:%M", ["01:00", "01:00"]), ("%H:%M%z", ["01:00-0400", "01:00-0500"])],
)
def test_the_repeated_hour_runs_twice_with_two_dates(key_format, expected):
    hourly = CronPartitionTimetable("@hourly", timezone="America/New_York", key_format=key_format)
    slots = Schedule(hourly).slots("2024-11-03T05:00", "2024-11-03T06:00")
    assert keys(slots) == expected
    assert [each.logical_date for each in slots] == moments("2024-11-03T05:00", "2024-11-03T06:00")


def test_a_partitioned_consumer_resolves_to_its_assets_and_mappers():
    by_day = StartOfDayMapper()
    resolved = resolve_schedule(
        PartitionedAssetTimetable(assets=ORDERS, partition_mapper_config={ORDERS: by_day})
    )
    assert (resolved.assets, resolved.time) == (ORDERS, None)
    assert isinstance(resolved.partitioned.default, IdentityMapper)
    assert resolved.partitioned.by_asset == {ORDERS: by_day}


def test_a_dag_partitioned_at_run_time_has_no_schedule():
    resolved = resolve_schedule(PartitionedAtRuntime())
    assert (resolved.time, resolved.assets, resolved.partitioned) == (None, None, None)


def test_a_quiet_period_implies_batching():
    resolved = resolve_schedule(AssetTriggeredTimetable(ORDERS, quiet_period=MINUTE))
    assert (resolved.quiet_period, resolved.batch) == (MINUTE, True)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: AssetTriggeredTimetable(ORDERS, False, quiet_period=MINUTE), "cannot be False"),
        (lambda: AssetTriggeredTimetable(ORDERS, quiet_period=60), "takes a timedelta"),
        (lambda: AssetTriggeredTimetable(ORDERS, quiet_period=-MINUTE), "above zero"),
        (lambda: daily(MINUTE), "whole number of ticks"),
        (lambda: daily(-10_001), "at most 10,000"),
        (lambda: CronPartitionTimetable("@daily", timezone="UTC", key_format="day"), "strftime"),
        (lambda: PartitionedAssetTimetable(ORDERS, StartOfDayMapper), "not its class"),
        (lambda: PartitionedAssetTimetable(ORDERS, None, [ORDERS]), "dict from asset to mapper"),
    ],
)
def test_a_bad_argument_is_refused_with_the_cause(make, cause):
    with pytest.raises(Invalid, match=cause):
        make()
