from datetime import timedelta

import pytest
from dateutil.relativedelta import FR, relativedelta

from tests.unit.timetables.asking import Schedule, at, moments, times
from tidegate.model.ticks import Coming, CountDue, LastComplete, Manual, Watermark
from tidegate.timetables import (
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    DeltaDataIntervalTimetable,
    EventsTimetable,
)

HOUR = timedelta(hours=1)


def dates(tick):
    return [tick.logical_date, tick.interval_start, tick.interval_end]


@pytest.mark.parametrize("daily", ["@daily", timedelta(days=1)])
@pytest.mark.parametrize(
    ("semantics", "kind", "expected"),
    [
        ("tidegate", "widened", ["2026-01-02", "2026-01-01", "2026-01-02"]),
        ("airflow3", "zero", ["2026-01-02", "2026-01-02", "2026-01-02"]),
        ("airflow2", "own", ["2026-01-01", "2026-01-01", "2026-01-02"]),
    ],
)
def test_semantics_decide_the_interval_of_a_bare_schedule(daily, semantics, kind, expected):
    schedule = Schedule(daily, start="2026-01-01", catchup=True, semantics=semantics)
    assert dates(schedule.due("2026-01-02").ticks[-1]) == moments(*expected)
    assert schedule.resolved.interval_kind == kind


def test_a_timetable_object_keeps_airflows_interval():
    schedule = Schedule(CronTriggerTimetable("0 6 * * *", timezone="UTC", interval=HOUR))
    (tick,) = schedule.due("2026-01-01", "2026-01-01T06:00").ticks
    assert dates(tick) == moments("2026-01-01T05:00", "2026-01-01T05:00", "2026-01-01T06:00")


@pytest.mark.parametrize(
    ("semantics", "runs"),
    [("tidegate", []), ("airflow3", ["2026-05-05"]), ("airflow2", ["2026-05-05"])],
)
def test_only_airflows_semantics_start_with_the_missed_tick(semantics, runs):
    due = Schedule("@daily", start="1990-01-01", semantics=semantics).due("2026-05-05T15:00")
    assert times(due.ticks) == moments(*runs)
    assert list(due.upcoming) == moments("2026-05-06", "2026-05-07")


@pytest.mark.parametrize(
    ("semantics", "run_immediately", "deployed", "runs"),
    [
        ("tidegate", False, "02:01", 0),
        ("tidegate", True, "15:00", 1),
        ("tidegate", HOUR, "03:00", 1),
        ("tidegate", HOUR, "03:01", 0),
        ("airflow3", False, "03:00", 1),
        ("airflow3", False, "15:00", 0),
    ],
)
def test_run_immediately_takes_the_tick_just_missed(semantics, run_immediately, deployed, runs):
    timetable = CronTriggerTimetable("0 2 * * *", timezone="UTC", run_immediately=run_immediately)
    assert len(Schedule(timetable, semantics=semantics).due(f"2026-05-05T{deployed}").ticks) == runs


def test_unpausing_does_not_run_the_tick_that_fell_in_the_pause():
    # apache/airflow#57488
    schedule = Schedule("45 20 * * 5", timezone="Europe/Moscow")
    (last,) = schedule.due("2025-02-10", "2025-02-21T14:00").ticks
    due = schedule.due("2025-02-24T09:00", last=last)
    assert due.ticks == ()
    assert due.upcoming[0] == at("2025-02-28T17:45")


def test_after_an_outage_recent_ticks_and_the_last_older_one_run():
    due = Schedule("*/10 * * * *").due("2026-01-01", "2026-06-01T12:01")
    assert times(due.ticks) == moments("2026-06-01T11:40", "2026-06-01T11:50", "2026-06-01T12:00")


@pytest.mark.parametrize(("catchup", "runs"), [(False, 1), (True, 6)])
def test_a_dag_that_was_held_runs_only_its_latest_tick_unless_it_catches_up(catchup, runs):
    schedule = Schedule("* * * * *", start="2026-01-01", catchup=catchup)
    due = schedule.due("2026-01-01", "2026-01-01T00:05:30", held=True)
    assert (len(due.ticks), due.ticks[-1].run_after) == (runs, at("2026-01-01T00:05"))


@pytest.mark.parametrize("limit", [0, 2])
def test_ticks_past_the_limit_are_upcoming(limit):
    days = moments("2026-01-01", "2026-01-02", "2026-01-03", "2026-01-04")
    due = Schedule("@daily", start="2026-01-01", catchup=True).due("2026-02-01", limit=limit)
    assert (times(due.ticks), list(due.upcoming)) == (days[:limit], days[limit : limit + 2])


def test_a_catchup_begins_at_catchup_from_and_keeps_the_phase_of_the_start_date():
    schedule = Schedule(
        timedelta(days=7), start="2026-01-01", catchup=True, catchup_from=at("2026-01-10")
    )
    assert times(schedule.due("2026-01-23").ticks) == moments("2026-01-15", "2026-01-22")


@pytest.mark.parametrize(("cap", "count"), [(100, 32), (10, 11)])
def test_counting_a_catchup_stops_one_past_the_cap(cap, count):
    now = at("2026-02-01")
    question = CountDue(watermark=Watermark(active_since=now), now=now, cap=cap)
    assert Schedule("@daily", start="2026-01-01", catchup=True).ask(question).count == count


@pytest.mark.parametrize(("semantics", "final"), [("airflow3", "01-03"), ("airflow2", "01-04")])
def test_the_end_date_bounds_the_tick_or_the_start_of_the_interval(semantics, final):
    schedule = Schedule("@daily", start="2026-01-01", end="2026-01-03", semantics=semantics)
    after_outage = schedule.due("2025-12-01", "2026-06-01")
    assert (times(after_outage.ticks), after_outage.upcoming) == (moments(f"2026-{final}"), ())
    assert schedule.due("2026-06-01").ticks == ()


@pytest.mark.parametrize("catchup", [True, False])
@pytest.mark.parametrize("semantics", ["tidegate", "airflow3", "airflow2"])
@pytest.mark.parametrize("changed", ["@hourly", timedelta(minutes=7)])
def test_a_changed_schedule_gives_no_tick_up_to_the_last_one(changed, semantics, catchup):
    (last,) = Schedule("0 12 * * *").due("2026-01-05", "2026-01-05T12:00").ticks
    schedule = Schedule(changed, start="2026-01-01", catchup=catchup, semantics=semantics)
    due = schedule.due("2026-01-05T12:00:30", "2026-01-05T13:00", last=last)
    assert min(times(due.ticks)) > last.run_after


@pytest.mark.parametrize(
    ("semantics", "first"),
    [("tidegate", "11:20"), ("airflow3", "10:47:13"), ("airflow2", "10:00")],
)
def test_a_fixed_step_does_not_drift_when_wake_ups_are_late(semantics, first):
    schedule = Schedule(HOUR, start="2020-01-01T00:20", semantics=semantics)
    since, ticks = "2026-01-01T10:47:13", []
    for minutes in range(1, 400, 13):
        now = at(since) + timedelta(minutes=minutes)
        ticks += schedule.due(since, now.isoformat(), last=ticks[-1] if ticks else None).ticks
    assert times(ticks[:6]) == [at(f"2026-01-01T{first}") + n * HOUR for n in range(6)]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (relativedelta(months=1), ["2026-01-31", "2026-02-28", "2026-03-28"]),
        (relativedelta(months=1, day=31), ["2026-01-31", "2026-02-28", "2026-03-31"]),
        (relativedelta(days=1, weekday=FR(1)), ["2026-01-31", "2026-02-06", "2026-02-13"]),
    ],
)
def test_calendar_steps_accumulate(step, expected):
    due = Schedule(step, start="2026-01-31", catchup=True).due("2027-01-01", limit=3)
    assert times(due.ticks) == moments(*expected)


def test_events_that_passed_before_the_deploy_run_only_with_catchup():
    events = EventsTimetable(moments("2026-03-01", "2026-01-01"))
    without = Schedule(events, semantics="airflow3").due("2026-02-01")
    assert (without.ticks, list(without.upcoming)) == ((), moments("2026-03-01"))
    caught_up = Schedule(events, start="2025-01-01", catchup=True).due("2026-02-01")
    assert times(caught_up.ticks) == moments("2026-01-01")


@pytest.mark.parametrize(("start", "when"), [("2001-01-01", "2001-01-01"), (None, "2026-01-01")])
def test_once_runs_once_ever(start, when):
    schedule = Schedule("@once", start=start)
    (tick,) = schedule.due("2026-01-01", "2026-01-02").ticks
    assert tick.run_after == at(when)
    again = schedule.due("2026-06-01", last=tick)
    assert (again.ticks, again.upcoming) == ((), ())


def test_continuous_is_due_when_no_run_is_active():
    schedule = Schedule("@continuous")
    (first,) = schedule.due("2026-01-01").ticks
    assert schedule.due("2026-01-01", last=first).ticks == ()
    assert schedule.due("2026-01-01", "2026-01-02", last=first, busy=True).ticks == ()
    (second,) = schedule.due("2026-01-01", "2026-01-02", last=first).ticks
    (third,) = schedule.due("2026-01-01", "2026-01-03", last=second).ticks
    assert second.logical_date > first.logical_date
    assert dates(third) == moments("2026-01-02", "2026-01-02", "2026-01-03")


def test_coming_ticks_lie_after_now_even_during_a_catchup():
    now = at("2026-02-01")
    question = Coming(watermark=Watermark(active_since=now), now=now, limit=2)
    coming = Schedule("@daily", start="2026-01-01", catchup=True).ask(question)
    assert times(coming.ticks) == moments("2026-02-02", "2026-02-03")


def test_the_last_complete_interval_lies_within_the_dags_dates():
    schedule = Schedule("@daily", start="2026-01-01")
    (tick,) = schedule.ask(LastComplete(now=at("2026-02-01T15:00"))).ticks
    assert dates(tick) == moments("2026-02-01", "2026-01-31", "2026-02-01")
    assert schedule.ask(LastComplete(now=at("2025-12-31"))).ticks == ()


@pytest.mark.parametrize(
    ("schedule", "start", "end"),
    [
        ("@daily", "05T00:00", "05T15:00"),
        ("@once", "05T15:00", "05T15:00"),
        (CronTriggerTimetable("@daily", timezone="UTC", interval=HOUR), "05T14:00", "05T15:00"),
        (CronDataIntervalTimetable("@daily", "UTC"), "04T00:00", "05T00:00"),
        (DeltaDataIntervalTimetable(HOUR), "05T14:00", "05T15:00"),
        (EventsTimetable(moments("2026-01-02", "2026-01-09"), True), "02T00:00", "02T00:00"),
    ],
)
def test_a_manual_run_keeps_its_date_and_gets_an_inferred_interval(schedule, start, end):
    (tick,) = Schedule(schedule).ask(Manual(logical_date=at("2026-01-05T15:00"))).ticks
    assert dates(tick) == moments("2026-01-05T15:00", f"2026-01-{start}", f"2026-01-{end}")
