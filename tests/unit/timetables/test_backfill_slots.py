from datetime import timedelta

import pytest
from dateutil.relativedelta import relativedelta

from tests.unit.timetables.asking import Schedule, at, moments, times
from tidegate.errors import Invalid
from tidegate.model.ticks import CountBetween
from tidegate.scheduling.ticks import is_periodic


def test_a_range_includes_both_ends_and_ignores_the_dags_dates():
    schedule = Schedule("@daily", start="2026-06-01", end="2026-07-01")
    slots = schedule.slots("2026-01-01", "2026-01-03")
    assert times(slots) == moments("2026-01-01", "2026-01-02", "2026-01-03")


@pytest.mark.parametrize("backwards", [False, True])
def test_an_interval_that_has_not_ended_is_left_out(backwards):
    schedule = Schedule("@daily", semantics="airflow2")
    slots = schedule.slots("2026-01-01", "2026-01-09", now="2026-01-02T12:00", backwards=backwards)
    assert [slot.logical_date for slot in slots] == moments("2026-01-01")


def test_a_fixed_step_counts_from_the_start_of_the_range():
    slots = Schedule(timedelta(days=2), start="2020-01-01").slots("2026-01-01T05:00", "2026-01-04")
    assert times(slots) == moments("2026-01-01T05:00", "2026-01-03T05:00")


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("semantics", ["tidegate", "airflow2"])
@pytest.mark.parametrize("monthly", ["30 2 L * *", timedelta(days=30), relativedelta(months=1)])
def test_pages_add_up_to_the_whole_range(monthly, semantics, backwards):
    schedule = Schedule(monthly, timezone="Europe/Berlin", semantics=semantics)
    span, paged, after = ("2024-01-31", "2025-01-15"), [], None
    while page := schedule.slots(*span, limit=5, after=after, backwards=backwards):
        paged += page
        after = page[-1]
    assert len(paged) == 12
    assert paged == schedule.slots(*span)[:: -1 if backwards else 1]


@pytest.mark.parametrize(("cap", "count"), [(5000, 1441), (1000, 1001)])
def test_counting_slots_stops_one_past_the_cap(cap, count):
    start, end = moments("2026-01-01", "2026-01-02")
    question = CountBetween(start=start, end=end, now=at("2027-01-01"), cap=cap)
    assert Schedule("* * * * *").ask(question).count == count


@pytest.mark.parametrize(
    ("schedule", "start", "end", "cause"),
    [
        ("@daily", "2025-02-01", "2025-01-01", "reversed"),
        ("@daily", "2027-01-01", "2027-02-01", "in the future"),
        ("@once", "2025-01-01", "2025-02-01", "no slots"),
    ],
)
def test_a_range_that_cannot_be_filled_is_refused(schedule, start, end, cause):
    with pytest.raises(Invalid, match=cause):
        Schedule(schedule).slots(start, end, now="2026-01-01")


def test_only_a_schedule_with_slots_is_periodic():
    assert is_periodic(Schedule("@daily").time)
    assert not is_periodic(Schedule("@continuous").time)
    assert not is_periodic(None)
