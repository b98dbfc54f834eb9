from datetime import datetime, timedelta

import pendulum
import pytest

from tests.unit.timetables.asking import Schedule, at, moments, times
from tidegate.errors import Invalid
from tidegate.model.ticks import LastComplete, Manual
from tidegate.timetables import CronTriggerTimetable, DagRunInfo, DataInterval, Timetable


class Workdays(Timetable):
    """Written as Airflow's users write them: it reads the clock when catchup is off."""

    def infer_manual_data_interval(self, run_after):
        return DataInterval(run_after.start_of("day").subtract(days=1), run_after.start_of("day"))

    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        if last_automated_data_interval:
            day = last_automated_data_interval.end
        else:
            day = restriction.earliest.subtract(microseconds=1).start_of("day").add(days=1)
        if not restriction.catchup:
            day = max(day, pendulum.today("UTC"))
        while day.weekday() > 4:
            day = day.add(days=1)
        return DagRunInfo.interval(day, day.add(days=1))


class EverySevenMinutes(Timetable):
    calls = 0

    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        self.calls += 1
        last = last_automated_data_interval
        tick = last.end.add(minutes=7) if last else restriction.earliest
        return DagRunInfo(run_after=tick, data_interval=DataInterval(tick, tick))


class Scripted(Timetable):
    def __init__(self, reply):
        self.reply = reply

    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        return self.reply()


def test_a_custom_timetable_catches_up_within_the_dags_dates():
    due = Schedule(Workdays(), start="2026-01-01", end="2026-01-05", catchup=True).due("2026-02-01")
    days = [tick.logical_date for tick in due.ticks]
    assert (days, due.upcoming) == (moments("2026-01-01", "2026-01-02", "2026-01-05"), ())


@pytest.mark.parametrize("start", [None, "1990-01-01"])
def test_a_late_wake_up_gets_the_tick_it_came_for(start):
    schedule = Schedule(Workdays(), start=start)
    deployed = schedule.due("2020-01-03T12:00")
    assert (deployed.ticks, list(deployed.upcoming)) == ((), moments("2020-01-04", "2020-01-07"))
    (tick,) = schedule.due("2020-01-03T12:00", "2020-01-06T09:00").ticks
    assert tick.run_after == at("2020-01-04")
    following = schedule.due("2020-01-03T12:00", "2020-01-07", last=tick)
    assert times(following.ticks) == moments("2020-01-07")


def test_an_old_start_date_is_jumped_over_and_keeps_its_phase():
    timetable = EverySevenMinutes()
    due = Schedule(timetable, start="2000-01-01").due("2026-01-01", "2026-01-01T00:07")
    (tick,) = times(due.ticks)
    assert (tick - at("2000-01-01")) % timedelta(minutes=7) == timedelta()
    assert timetable.calls < 1000


def test_a_custom_timetable_is_backfilled_in_either_direction():
    schedule, span = Schedule(EverySevenMinutes()), ("2026-01-01", "2026-01-07")
    forwards = schedule.slots(*span, limit=2000)
    assert len(forwards) == 1235
    assert schedule.slots(*span, after=forwards[9], limit=2) == forwards[10:12]
    backwards = schedule.slots(*span, backwards=True, after=forwards[-1], limit=300)
    assert backwards == forwards[-2:-302:-1]


def test_a_custom_timetable_gives_manual_runs_their_interval():
    schedule, sunday = Schedule(Workdays(), start="2026-01-01"), at("2026-01-11T15:00")
    assert schedule.ask(Manual(logical_date=sunday)).ticks[0].interval_start == at("2026-01-10")
    assert schedule.ask(LastComplete(now=sunday)).ticks[0].interval_start == at("2026-01-09")


def test_a_subclass_of_a_built_in_is_custom_and_its_overrides_count():
    class NotOnThe13th(CronTriggerTimetable):
        def _get_next(self, current):
            tick = super()._get_next(current)
            return super()._get_next(tick) if tick.day == 13 else tick

    schedule = Schedule(NotOnThe13th("@daily", timezone="UTC"))
    assert schedule.time.timetable == "custom"
    assert times(schedule.slots("2026-01-12", "2026-01-14")) == moments("2026-01-12", "2026-01-14")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda: DagRunInfo.exact(at("2026-01-02")), "Scripted does not advance"),
        (lambda: DagRunInfo.exact(datetime(2026, 1, 2)), "has no time zone"),
        (lambda: DagRunInfo.interval(at("2026-01-03"), at("2026-01-02")), "before it starts"),
        (lambda: at("2026-01-02"), "not a DagRunInfo"),
        (lambda: 1 / 0, "Scripted failed: ZeroDivisionError"),
    ],
)
def test_a_timetable_that_misbehaves_is_named_with_its_fault(reply, cause):
    with pytest.raises(Invalid, match=cause):
        Schedule(Scripted(reply), start="2026-01-01", catchup=True).due("2026-02-01")


def test_a_timetable_cannot_name_its_runs():
    class Naming(Workdays):
        def generate_run_id(self, **_):
            return "mine"

    with pytest.raises(Invalid, match="generate_run_id is not supported"):
        Schedule(Naming())
