import subprocess
import sys
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pendulum
import pytest
from dateutil import tz
from dateutil.relativedelta import relativedelta

from tests.unit.timetables.asking import at
from tidegate import timetables as t
from tidegate.errors import Invalid
from tidegate.timetables.resolve import resolve_schedule, restore

DAILY = t.CronTriggerTimetable("@daily", timezone="Asia/Seoul")
ASSETS = [object()]


@pytest.mark.parametrize(
    ("name", "timetable"),
    [
        ("cron", t.CronTriggerTimetable("@daily", timezone="UTC", run_immediately=timedelta(1))),
        ("crons", t.MultipleCronTriggerTimetable("@daily", "5 4 * * *", timezone="+05:30")),
        ("calendar", t.CalendarTimetable("@daily", timezone="UTC", exclude=["2026-12-31"])),
        ("delta", t.DeltaTriggerTimetable(timedelta(1), interval=relativedelta(months=1))),
        ("cron_interval", t.CronDataIntervalTimetable("@daily", "Europe/Berlin")),
        ("delta_interval", t.DeltaDataIntervalTimetable(pendulum.duration(months=1))),
        ("events", t.EventsTimetable([at("2026-01-01")], description="Launches")),
    ],
)
def test_a_built_in_is_stored_under_a_pinned_name_and_restored(name, timetable):
    time = resolve_schedule(timetable).time
    assert (time.timetable, restore(time)) == (name, timetable)


@pytest.mark.parametrize(
    ("schedule", "assets", "timetable", "batch", "needs_both"),
    [
        (None, None, None, None, False),
        (t.NullTimetable(), None, None, None, False),
        (ASSETS, ASSETS, None, None, False),
        (t.AssetTriggeredTimetable(ASSETS, batch_asset_events=True), ASSETS, None, True, False),
        (t.AssetOrTimeSchedule(timetable=DAILY, assets=ASSETS), ASSETS, DAILY, None, False),
        (t.DatasetOrTimeSchedule(timetable=DAILY, datasets=ASSETS), ASSETS, DAILY, None, False),
        (t.AssetAndTimeSchedule(timetable=DAILY, assets=ASSETS), ASSETS, DAILY, None, True),
    ],
)
def test_a_schedule_is_split_into_time_and_assets(schedule, assets, timetable, batch, needs_both):
    got = resolve_schedule(schedule)
    assert (got.assets, got.timetable) == (assets, timetable)
    assert (got.batch, got.needs_both, got.time is None) == (batch, needs_both, timetable is None)


@pytest.mark.parametrize(
    ("tzinfo", "name", "midnight"),
    [
        (None, "Europe/Berlin", "+01:00"),
        (ZoneInfo("Asia/Seoul"), "Asia/Seoul", "+09:00"),
        (pendulum.timezone("Asia/Seoul"), "Asia/Seoul", "+09:00"),
        (tz.gettz("Asia/Seoul"), "Asia/Seoul", "+09:00"),
        (timezone(timedelta(hours=-5)), "Etc/GMT+5", "-05:00"),
        (pendulum.FixedTimezone(19800), "+05:30", "+05:30"),
    ],
)
def test_the_zone_is_the_start_dates_or_else_the_projects(tzinfo, name, midnight):
    start = datetime(2026, 1, 1, tzinfo=tzinfo)
    got = resolve_schedule("@daily", timezone="Europe/Berlin", start_date=start)
    assert (got.timezone, got.time.start_date) == (name, at(f"2026-01-01T00:00{midnight}"))


def test_stray_spaces_and_capitals_change_nothing():
    clean = resolve_schedule("0 0 * * *", timezone="Europe/Berlin")
    assert resolve_schedule(" 0  0\t* * *\n", timezone="europe/berlin ") == clean
    assert resolve_schedule("@Daily ", timezone="Europe/Berlin") == clean


@pytest.mark.parametrize(
    ("schedule", "settings", "cause"),
    [
        ("every day", {}, "five fields"),
        ("@dayly", {}, "@daily"),
        ("61 * * * *", {}, "out of range"),
        ("*/0 * * * *", {}, "not a valid cron expression"),
        ("R 3 * * *", {}, "no fixed time"),
        ("0 0 30 2 *", {}, "never fires"),
        ("0 0 1 * MON#2", {}, "never fires"),
        ("@daily", {"timezone": "Europe/Berln"}, "Did you mean 'Europe/Berlin'"),
        ("@daily", {"timezone": ""}, "Unknown time zone"),
        ("@daily", {"catchup": True}, "needs a start_date"),
        ("@daily", {"start_date": at("2026-02-01"), "end_date": at("2026-01-01")}, "never fires"),
        (timedelta(), {}, "must be positive"),
        (timedelta(microseconds=5), {}, "from a second to a century"),
        (timedelta(days=9_999_999), {}, "from a second to a century"),
        (timedelta(hours=-1), {}, "must be positive"),
        (relativedelta(day=15), {}, "must be positive"),
        (t.OnceTimetable, {}, "not its class"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(schedule, settings, cause):
    with pytest.raises(Invalid, match=cause):
        resolve_schedule(schedule, **settings)


@pytest.mark.parametrize(
    ("cron", "options", "cause"),
    [
        ("@daily", {"holidays": "XX"}, "Unknown country 'XX'"),
        ("@daily", {"holidays": "DE-XX"}, "Unknown subdivision.*BY"),
        ("@daily", {"exclude": ["tomorrow"]}, "exclude takes dates"),
        ("@daily", {"interval": timedelta(-1)}, "must not be negative"),
        ("0 9 25 12 *", {"holidays": "DE"}, "never fires"),
    ],
)
def test_a_bad_calendar_is_refused_with_its_cause(cron, options, cause):
    with pytest.raises(Invalid, match=cause):
        t.CalendarTimetable(cron, timezone="UTC", **options)


def test_asset_timetables_cannot_be_nested():
    with pytest.raises(Invalid, match="cannot be nested"):
        t.AssetOrTimeSchedule(timetable=t.AssetTriggeredTimetable(ASSETS), assets=ASSETS)


def test_importing_timetables_loads_no_heavy_package():
    program = "import sys, tidegate.timetables; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"boto3", "pydantic", "croniter", "holidays"} & set(loaded)
