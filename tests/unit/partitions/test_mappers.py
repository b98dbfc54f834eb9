import subprocess
import sys
from datetime import UTC, datetime
from itertools import count

import pytest

from tests.unit.partitions.routing import keys, only, routes
from tidegate import limits
from tidegate import partitions as p
from tidegate.errors import Invalid
from tidegate.model.partitions import MapperSpec, Route
from tidegate.partitions.resolve import route, spec_of

NEW_YORK = "America/New_York"


class Gives(p.PartitionMapper):
    def __init__(self, function):
        self.function = function

    def to_downstream(self, key):
        return self.function(key)


def fan_out(mapper, window, **options):
    return p.FanOutMapper(upstream_mapper=mapper, window=window, **options)


def test_the_default_spec_keeps_the_key():
    assert spec_of(p.IdentityMapper()) == MapperSpec()
    assert route(MapperSpec(), "eu") == (Route(key="eu"),)


@pytest.mark.parametrize(
    ("mapper", "key", "start"),
    [
        (p.StartOfHourMapper(), "2026-05-07T05", (2026, 5, 7, 5)),
        (p.StartOfDayMapper(), "2026-05-07", (2026, 5, 7)),
        (p.StartOfWeekMapper(), "2026-05-04 (W19)", (2026, 5, 4)),
        (p.StartOfWeekMapper(output_format="%G-W%V"), "2026-W19", (2026, 5, 4)),
        (p.StartOfMonthMapper(), "2026-05", (2026, 5, 1)),
        (p.StartOfQuarterMapper(), "2026-Q2", (2026, 4, 1)),
        (p.StartOfYearMapper(), "2026", (2026, 1, 1)),
        (p.ChainMapper(p.IdentityMapper(), p.StartOfDayMapper()), "2026-05-07", (2026, 5, 7)),
    ],
)
def test_a_time_leads_to_the_period_that_holds_it(mapper, key, start):
    assert only(mapper, "2026-05-07T05:30:00") == Route(key=key, date=datetime(*start, tzinfo=UTC))


def test_a_key_with_no_offset_is_local_and_one_with_an_offset_is_converted():
    mapper = p.StartOfDayMapper(timezone=NEW_YORK)
    assert keys(mapper, "2026-01-02T01:00:00") == ["2026-01-02"]
    assert only(mapper, "2026-01-02T01:00:00Z") == Route(
        key="2026-01-01", date=datetime(2026, 1, 1, 5, tzinfo=UTC)
    )


def test_a_key_that_leaves_out_the_date_has_none():
    mapper = p.StartOfDayMapper(output_format="%A")
    assert only(mapper, "2026-05-07T05:30:00") == Route(key="Thursday")


def test_a_product_maps_each_segment_and_takes_the_date_of_its_one_time():
    mapper = p.ProductMapper(p.AllowedKeyMapper({"eu"}), p.StartOfDayMapper(), delimiter="/")
    assert only(mapper, "eu/2026-05-07T05:30:00") == Route(
        key="eu/2026-05-07", date=datetime(2026, 5, 7, tzinfo=UTC)
    )


def test_a_fan_out_gives_a_partition_for_each_member():
    key = "2026-03-04T00:00:00"
    week = keys(fan_out(p.StartOfWeekMapper(), p.WeekWindow()), key)
    assert week == [f"2026-03-0{day}" for day in range(2, 9)]
    trailing = keys(fan_out(p.StartOfWeekMapper(), p.WeekWindow(direction="backward")), key)
    assert (trailing[0], trailing[-1]) == ("2026-02-24", "2026-03-02")
    regions = p.SegmentWindow(["us", "eu"])
    mapper = fan_out(p.IdentityMapper(), regions, downstream_mapper=p.IdentityMapper())
    assert keys(mapper, key) == ["eu", "us"]


def test_a_fan_out_has_the_real_hours_of_the_day():
    day = p.StartOfDayMapper(timezone=NEW_YORK)
    plain = fan_out(day, p.DayWindow())
    assert len(routes(plain, "2024-03-10T00:00:00")) == 23
    assert len(routes(plain, "2024-11-03T00:00:00")) == 24
    assert routes(plain, "2024-11-03T00:00:00")[0].date == datetime(2024, 11, 3, 4, tzinfo=UTC)
    hours = p.StartOfHourMapper(timezone=NEW_YORK, output_format="%Y-%m-%dT%H%z")
    exact = fan_out(day, p.DayWindow(), downstream_mapper=hours)
    assert len({each.date for each in routes(exact, "2024-11-03T00:00:00")}) == 25


def test_a_mapper_with_a_users_class_anywhere_in_it_is_left_to_a_worker():
    mapper = p.ChainMapper(p.IdentityMapper(), Gives(lambda key: [key, key, key.upper()]))
    assert spec_of(mapper) == MapperSpec(mapper="custom", summary="the same key, then Gives")
    assert keys(mapper, "eu") == ["eu", "EU"]
    with pytest.raises(Invalid, match="a worker must load it"):
        route(spec_of(mapper), "eu")


@pytest.mark.parametrize(
    ("mapper", "key", "reason"),
    [
        (p.IdentityMapper(), "", "not empty"),
        (p.IdentityMapper(), "k" * (limits.ID_CHARS + 1), "251 characters"),
        (p.StartOfDayMapper(), "2026-05-07", "not a time like '2026-03-02T05:00:00'"),
        (p.StartOfDayMapper(), "0001-01-01T00:00:00+05:00", "not a time like"),
        (p.AllowedKeyMapper(["us", "eu"]), "mars", "not among the allowed keys: eu, us"),
        (p.ProductMapper(p.IdentityMapper(), p.IdentityMapper()), "eu", "not 2 segments"),
        (Gives(lambda key: key * 200), "eu", "400 characters"),
        (Gives(lambda key: None), "eu", "not None"),
        (Gives(lambda key: map(str, count())), "eu", "limit of 1,000"),
        (Gives(int), "eu", "Gives failed on the key 'eu': ValueError"),
        (
            fan_out(p.StartOfWeekMapper(), p.WeekWindow(), max_downstream_keys=6),
            "2026-03-04T00:00:00",
            "limit of 6",
        ),
    ],
)
def test_a_key_that_cannot_be_routed_is_refused_with_the_reason(mapper, key, reason):
    with pytest.raises(Invalid, match=reason):
        routes(mapper, key)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: p.StartOfDayMapper(timezone="Europe/Berln"), "Europe/Berlin"),
        (lambda: p.StartOfDayMapper(input_format="YYYY-MM-DD"), "strftime format"),
        (lambda: p.StartOfDayMapper(input_format="%Y-%Q"), "cannot read keys"),
        (lambda: p.AllowedKeyMapper("eu"), "list of keys"),
        (lambda: p.SegmentWindow([]), "at least one key"),
        (lambda: p.SegmentWindow(map(str, range(1501))), "limit of 1,500"),
        (lambda: p.ChainMapper(p.IdentityMapper()), "two or more"),
        (lambda: p.ChainMapper(p.IdentityMapper, p.IdentityMapper()), "not its class"),
        (lambda: p.IdentityMapper(max_downstream_keys=0), "above 0"),
        (lambda: p.DayWindow(direction="up"), "'forward' or 'backward'"),
        (lambda: p.MinimumCount(0), "other than 0"),
        (lambda: fan_out(p.StartOfHourMapper(), p.HourWindow()), "needs a downstream_mapper"),
        (lambda: fan_out(p.IdentityMapper(), p.DayWindow()), "works on datetime"),
        (lambda: fan_out(p.StartOfDayMapper(), p.MonthWindow()), "first of a month"),
        (lambda: spec_of(p.PartitionMapper()), "must define to_downstream"),
    ],
)
def test_a_bad_argument_is_refused_with_the_cause(make, cause):
    with pytest.raises(Invalid, match=cause):
        make()


@pytest.mark.parametrize("package", ["partitions", "timetables"])
def test_either_package_can_be_imported_first_and_without_pydantic(package):
    script = f"import sys, tidegate.{package}; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
