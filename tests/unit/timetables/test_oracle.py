"""450 schedules as Airflow 3.4.1 computed them. A run is [run_after, interval start, end]."""

import json
from datetime import timedelta
from pathlib import Path

import pendulum

from tests.unit.timetables.asking import Schedule, moments
from tidegate import timetables

ORACLE = Path(__file__).parents[2] / "oracle" / "timetables.jsonl"


def cases():
    lines = ORACLE.read_text().splitlines()
    assert len(lines) == 450
    for case in map(json.loads, lines):
        kind = getattr(timetables, case["timetable"])
        if "cron" in case:
            timetable = kind(case["cron"], timezone=case["timezone"])
        else:
            timetable = kind(timedelta(seconds=case["seconds"]))
        yield case, timetable, [moments(*run) for run in case["runs"]]


def rows(ticks):
    return [[tick.run_after, tick.interval_start, tick.interval_end] for tick in ticks]


def test_a_catchup_gives_airflows_runs():
    for case, timetable, runs in cases():
        schedule = Schedule(timetable, start=case["start"], catchup=True)
        assert rows(schedule.due("2100-01-01", limit=len(runs)).ticks) == runs, case


def test_a_backfill_run_backwards_gives_airflows_runs_in_reverse():
    for case, timetable, runs in cases():
        slots = Schedule(timetable).slots(case["start"], case["runs"][-1][1], backwards=True)
        assert rows(slots) == runs[::-1], case


def test_next_dagrun_info_gives_airflows_runs():
    for case, timetable, runs in cases():
        restriction = timetables.TimeRestriction(pendulum.parse(case["start"]), None, True)
        last = None
        for run in runs:
            info = timetable.next_dagrun_info(
                last_automated_data_interval=last, restriction=restriction
            )
            last = info.data_interval
            assert [info.run_after, *last] == run, case
