from datetime import UTC, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

import pytest

from tests.unit.partitions.routing import keys, only, routes
from tidegate import partitions as p
from tidegate.errors import Invalid
from tidegate.model.partitions import MapperSpec
from tidegate.partitions.resolve import route, spec_of

NEW_YORK = "America/New_York"
PLAIN = "%Y-%m-%dT%H:%M:%S"


def rollup(mapper, window, policy=None):
    return p.RollupMapper(upstream_mapper=mapper, window=window, wait_policy=policy)


def daily(policy=None, **options):
    return rollup(p.StartOfDayMapper(**options), p.DayWindow(), policy)


def hours_of(day, zone):
    eve = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(days=1)
    hours = [(eve + timedelta(hours=n)).astimezone(ZoneInfo(zone)) for n in range(72)]
    return [hour for hour in hours if hour.date().isoformat() == day]


def assert_fills_one_window(found, size):
    ((window, needed),) = {(each.window, each.needed) for each in found}
    assert len({each.key for each in found}) == 1
    assert {each.member for each in found} == set(window)
    assert needed == len(window) == size


DAYS = [
    (NEW_YORK, "2024-03-10", 23),
    (NEW_YORK, "2024-06-01", 24),
    (NEW_YORK, "2024-11-03", 25),
    # Here the clocks change at midnight.
    ("America/Havana", "2024-03-10", 23),
    ("America/Havana", "2024-11-03", 25),
    ("America/Santiago", "2024-04-06", 25),
]


@pytest.mark.parametrize(("zone", "day", "size"), DAYS)
@pytest.mark.parametrize("input_format", [PLAIN, PLAIN + "%z", "%Y%m%d%H"])
def test_a_day_of_keys_with_offsets_waits_for_its_real_hours(zone, day, size, input_format):
    mapper = daily(timezone=zone, input_format=input_format)
    assert_fills_one_window([only(mapper, hour.isoformat()) for hour in hours_of(day, zone)], size)


@pytest.mark.parametrize(("zone", "day", "size"), DAYS)
def test_a_day_of_keys_with_no_offset_completes_with_those_it_can_spell(zone, day, size):
    found = [only(daily(timezone=zone), hour.strftime(PLAIN)) for hour in hours_of(day, zone)]
    assert_fills_one_window(found, min(size, 24))


def test_every_spelling_of_an_hour_is_the_same_member():
    spellings = ["2024-11-03T01:00:00", "2024-11-03T06:00Z", "2024-11-03 01:00:00-05:00\n"]
    members = {only(daily(timezone=NEW_YORK), key).member for key in spellings}
    assert members == {"2024-11-03T01:00:00"}


def test_a_repeated_hour_has_120_minutes_unless_its_key_has_an_offset():
    def needed(**options):
        mapper = rollup(p.StartOfHourMapper(timezone=NEW_YORK, **options), p.HourWindow())
        return only(mapper, "2024-11-03T05:30:00Z").needed

    assert needed() == 120
    assert needed(output_format="%Y-%m-%dT%H%z") == 60


@pytest.mark.parametrize(
    ("mapper", "window", "key", "size"),
    [
        (p.StartOfWeekMapper, p.WeekWindow, "2024-01-29 (W05)", 7),
        (p.StartOfMonthMapper, p.MonthWindow, "2024-02", 29),
        (p.StartOfQuarterMapper, p.QuarterWindow, "2024-Q1", 3),
        (p.StartOfYearMapper, p.YearWindow, "2024", 12),
    ],
)
def test_a_longer_window_has_its_days_or_months(mapper, window, key, size):
    found = only(rollup(mapper(input_format="%Y-%m-%d"), window()), "2024-02-01")
    assert (found.key, found.member, found.needed) == (key, "2024-02-01", size)


def test_a_day_with_no_midnight_is_still_a_member_of_its_month():
    months = p.StartOfMonthMapper(timezone="America/Havana")
    mapper = rollup(months, p.MonthWindow())
    found = [only(mapper, f"2024-03-{day:02}T00:00:00") for day in range(1, 32)]
    assert_fills_one_window(found, 31)


def test_a_day_counts_towards_every_trailing_week_that_holds_it():
    mapper = rollup(p.StartOfDayMapper(input_format="%Y-%m-%d"), p.WeekWindow(direction="backward"))
    assert keys(mapper, "2026-03-02") == [f"2026-03-0{day}" for day in range(2, 9)]


@pytest.mark.parametrize(("n", "needed"), [(2, 2), (-1, 22), (-40, 1), (24, 23)])
def test_a_minimum_count_needs_at_least_one_member_and_at_most_all(n, needed):
    mapper = daily(p.MinimumCount(n), timezone=NEW_YORK)
    assert only(mapper, "2024-03-10T05:00:00").needed == needed


REGIONS = rollup(p.FixedKeyMapper("all"), p.SegmentWindow(["us", "eu"]))


def test_segments_roll_up_to_a_fixed_key():
    found = only(REGIONS, "us")
    assert (found.key, found.window, found.member, found.needed) == ("all", ("eu", "us"), "us", 2)


def test_a_spec_as_deployed_manifests_hold_it_still_routes():
    arguments = {
        "upstream_mapper": {"kind": "fixed_key", "arguments": {"downstream_key": "all"}},
        "window": {"kind": "segment_window", "arguments": {"segments": ["eu", "us"]}},
        "wait_policy": {"kind": "minimum_count", "arguments": {"n": 1}},
    }
    assert route(MapperSpec(mapper="rollup", arguments=arguments), "eu")[0].needed == 1


class Weekdays(p.Window):
    expected_decoded_type = datetime

    def to_upstream(self, monday):
        return (monday + timedelta(days=n) for n in range(5))


class Endless(p.Window):
    def to_upstream(self, key):
        return map(str, count())


def test_a_users_window_is_left_to_a_worker():
    mapper = rollup(p.StartOfWeekMapper(), Weekdays())
    assert spec_of(mapper).mapper == "custom"
    assert_fills_one_window([only(mapper, f"2026-03-0{n}T00:00:00") for n in range(2, 7)], 5)


@pytest.mark.parametrize(
    ("mapper", "key", "reason"),
    [
        (REGIONS, "mars", "not one that the partition 'all' waits for: eu, us"),
        (daily(), "2026-03-02T05:15:00", "not one that the partition '2026-03-02' waits for"),
        (daily(timezone=NEW_YORK), "2024-03-10T02:00:00", "the clocks skip"),
        (daily(output_format="%d"), "2026-03-02T05:00:00", "does not say which day"),
        (rollup(p.FixedKeyMapper("all"), Endless()), "1", "limit of 1,500"),
    ],
)
def test_a_key_that_no_window_holds_is_refused_with_the_reason(mapper, key, reason):
    with pytest.raises(Invalid, match=reason):
        routes(mapper, key)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: daily(p.MinimumCount(26)), "can never be met"),
        (lambda: rollup(p.IdentityMapper(), p.DayWindow()), "works on datetime"),
        (lambda: p.ChainMapper(p.IdentityMapper(), daily()), "must be outermost"),
    ],
)
def test_a_rollup_that_could_not_work_is_refused(make, cause):
    with pytest.raises(Invalid, match=cause):
        make()
