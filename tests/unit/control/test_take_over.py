"""A DAG that another scheduler has run goes on with the next tick, whenever it is handed over."""

from datetime import timedelta

import pytest

from tests.support.world import START, World, dag
from tidegate.control.runs.take_over import take_over
from tidegate.errors import Invalid, Refused
from tidegate.timetables.resolve import resolve_schedule

HOUR = timedelta(hours=1)
ON_THE_HOUR = START.replace(minute=0, second=0)


def paused(schedule, semantics="airflow2", catchup=False):
    time = resolve_schedule(
        schedule,
        timezone="UTC",
        semantics=semantics,
        start_date=ON_THE_HOUR - 100 * HOUR,
        end_date=None,
        catchup=catchup,
        catchup_from=None,
    ).time
    return World(dag("d", time=time, start_paused=True))


@pytest.mark.parametrize("semantics", ["airflow2", "airflow3", "tidegate"])
@pytest.mark.parametrize("catchup", [False, True])
@pytest.mark.parametrize("missed", [0, 1])
@pytest.mark.parametrize(("schedule", "minute"), [("@hourly", 0), (HOUR, 7)])
def test_no_tick_is_lost_or_doubled(schedule, minute, missed, catchup, semantics):
    world = paused(schedule, semantics, catchup)
    world.run_until(ON_THE_HOUR + HOUR / 2)
    last_tick = ON_THE_HOUR + timedelta(minutes=minute) - missed * HOUR

    take_over(world.services, "d", last_tick - HOUR if semantics == "airflow2" else last_tick)
    world.pass_time(hours=2)

    expected = [last_tick + n * HOUR for n in range(1, 3 + missed)]
    assert [run.run_after for run in world.runs("d")] == expected


def test_a_dag_that_has_had_its_one_run_does_not_run_again():
    world = paused("@once")
    take_over(world.services, "d", ON_THE_HOUR - 100 * HOUR)
    world.pass_time(hours=1)
    assert world.runs("d") == []


def test_a_date_that_is_no_past_tick_and_a_dag_that_is_active_are_refused():
    world = paused("@hourly")
    for date in (ON_THE_HOUR - HOUR / 2, ON_THE_HOUR):
        with pytest.raises(Invalid, match="schedule_semantics"):
            take_over(world.services, "d", date)
    take_over(world.services, "d", ON_THE_HOUR - HOUR)
    with pytest.raises(Refused, match="not paused"):
        take_over(world.services, "d", ON_THE_HOUR - HOUR)
