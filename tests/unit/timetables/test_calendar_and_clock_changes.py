from datetime import date

import pytest

from tests.unit.timetables.asking import Schedule, at, moments, times
from tidegate.timetables import CalendarTimetable, MultipleCronTriggerTimetable


def fires(cron, zone, expected):
    """Checks that these are all the ticks from the first to the last, in either direction."""
    schedule = Schedule(cron, timezone=zone)
    wanted = [at(text).timestamp() for text in expected]
    for backwards in (False, True):
        slots = schedule.slots(expected[0], expected[-1], backwards=backwards)
        assert [tick.timestamp() for tick in times(slots)] == sorted(wanted, reverse=backwards)


# New York, 2026: 02:00 becomes 03:00 on 8 March, and 02:00 becomes 01:00 on 1 November.
# Lord Howe, 2025: 02:00 becomes 02:30 on 5 October. Santiago, 2025: no midnight on 7 September.
CLOCK_CHANGES = {
    "a time in the gap moves forward by the gap": (
        "30 2 * * *",
        "America/New_York",
        ["2026-03-07T02:30-05:00", "2026-03-08T03:30-04:00", "2026-03-09T02:30-04:00"],
    ),
    "a moved time merges with the tick already there": (
        "15 1,2,3 * * *",
        "America/New_York",
        ["2026-03-08T01:15-05:00", "2026-03-08T03:15-04:00", "2026-03-09T01:15-04:00"],
    ),
    "a repeated time runs once, the second time": (
        "30 1 * * *",
        "America/New_York",
        ["2026-10-31T01:30-04:00", "2026-11-01T01:30-05:00", "2026-11-02T01:30-05:00"],
    ),
    "an hourly schedule has no run in the missing hour": (
        "30 * * * *",
        "America/New_York",
        ["2026-03-08T01:30-05:00", "2026-03-08T03:30-04:00"],
    ),
    "an hourly schedule runs twice in the repeated hour": (
        "30 0-23 * * *",
        "America/New_York",
        ["2026-11-01T01:30-04:00", "2026-11-01T01:30-05:00", "2026-11-01T02:30-05:00"],
    ),
    "an hourly schedule on weekdays resumes at Monday midnight": (
        "0 * * * MON-FRI",
        "America/New_York",
        ["2026-03-06T23:00-05:00", "2026-03-09T00:00-04:00"],
    ),
    "the midnight tick of the spring day is kept": (
        "0 */2 * * *",
        "America/New_York",
        ["2026-03-08T00:00-05:00", "2026-03-08T03:00-04:00", "2026-03-08T04:00-04:00"],
    ),
    "a gap of half an hour moves a time by half an hour": (
        "0 2 * * *",
        "Australia/Lord_Howe",
        ["2025-10-04T02:00+10:30", "2025-10-05T02:30+11:00", "2025-10-06T02:00+11:00"],
    ),
    "a day with no midnight starts at one": (
        "@daily",
        "America/Santiago",
        ["2025-09-06T00:00-04:00", "2025-09-07T01:00-03:00", "2025-09-08T00:00-03:00"],
    ),
}


@pytest.mark.parametrize("case", CLOCK_CHANGES)
def test_when_the_clocks_change(case):
    fires(*CLOCK_CHANGES[case])


def test_either_day_field_is_enough():
    # aws/aws-cdk#3953
    slots = Schedule("0 18 1 * 1").slots("2025-03-25", "2025-04-08")
    assert times(slots) == moments("2025-03-31T18:00", "2025-04-01T18:00", "2025-04-07T18:00")


def test_a_sixth_field_is_seconds_and_a_seventh_is_years():
    slots = Schedule("0 0 1 1 * 0,30 2030").slots("2020-01-01", "2099-01-01")
    assert times(slots) == moments("2030-01-01T00:00:00", "2030-01-01T00:00:30")


def test_a_tick_that_two_expressions_share_runs_once():
    schedule = Schedule(
        MultipleCronTriggerTimetable("0 6,12 * * *", "0 12,18 * * *", timezone="UTC")
    )
    expected = moments("2026-01-01T06:00", "2026-01-01T12:00", "2026-01-01T18:00")
    assert times(schedule.slots("2026-01-01", "2026-01-02")) == expected
    assert times(schedule.slots("2026-01-01", "2026-01-02", backwards=True)) == expected[::-1]


def test_a_calendar_leaves_out_holidays_and_listed_dates_by_its_own_clock():
    # 08:00 in Seoul is the day before in UTC.
    calendar = CalendarTimetable(
        "0 8 * * MON-FRI", timezone="Asia/Seoul", holidays="KR", exclude=[date(2026, 12, 31)]
    )
    slots = Schedule(calendar).slots("2026-12-24T00:00+09:00", "2027-01-05T00:00+09:00")
    days = ["2026-12-24", "2026-12-28", "2026-12-29", "2026-12-30", "2027-01-04"]
    assert times(slots) == [at(f"{day}T08:00+09:00") for day in days]


@pytest.mark.parametrize(("region", "runs"), [("DE", 1), ("de-by", 0)])
def test_a_subdivision_adds_its_own_holidays(region, runs):
    schedule = Schedule(CalendarTimetable("0 9 * * *", timezone="Europe/Berlin", holidays=region))
    assert len(schedule.slots("2026-01-06", "2026-01-07")) == runs
