"""Values that stand for "never" or "always", and file names that are not UTF-8, hold nothing up."""

from datetime import datetime, timedelta

import pytest

from tidegate import DAG, Asset, Metadata, task
from tidegate.testing import Simulation
from tidegate.timetables import AssetTriggeredTimetable

NEVER = timedelta.max
LATIN_1 = b"caf\xe9".decode(errors="surrogateescape")
A = Asset("a")


def simulation(**arguments):
    with DAG("d", **arguments) as dag:
        task(lambda: None, task_id="t")()
    return Simulation(dag, now="2026-03-02 07:00")


def states(sim):
    return [run.state for run in sim.runs("d")]


@pytest.mark.parametrize("schedule", ["@daily", timedelta(days=1)], ids=["cron", "step"])
def test_a_dag_from_the_first_date_to_the_last_ticks(schedule):
    sim = simulation(schedule=schedule, start_date=datetime.min, end_date=datetime.max)
    before = len(states(sim))
    sim.advance(by=timedelta(days=2))
    assert states(sim)[before:] == ["success", "success"]


def test_time_outs_and_delays_that_never_end():
    arguments = {"retries": 1, "retry_delay": NEVER, "execution_timeout": NEVER}
    sim = simulation(dagrun_timeout=NEVER, default_args=arguments)
    assert sim.trigger("d").state == "success"
    sim.fail("d", "t")
    assert sim.trigger("d").tasks == {"t": "up_for_retry"}


def test_events_that_never_grow_old():
    sim = simulation(schedule=A.within(NEVER) & Asset("b", freshness=NEVER))
    sim.emit("a")
    sim.emit("b")
    sim.advance(by=timedelta(days=1))
    assert (states(sim), sim.alerts()) == (["success"], [])


def test_a_quiet_period_that_never_ends():
    sim = simulation(schedule=AssetTriggeredTimetable(A, quiet_period=NEVER))
    sim.emit("a")
    sim.advance(by=timedelta(days=1))
    assert (states(sim), sim.alerts()) == ([], [])


def test_a_name_that_is_not_utf_8_fails_only_the_task_that_must_store_it():
    with DAG("d") as dag:

        @task(outlets=[A])
        def partition(outlet_events):
            outlet_events[A].add_partitions([LATIN_1])

        @task(outlets=[A])
        def dedup():
            yield Metadata(A, {}, dedup_key=LATIN_1)

        names = task(lambda: [LATIN_1], task_id="names")()
        named = task(
            lambda name: 1, task_id="named", map_index_template="{{ task.op_kwargs.name }}"
        )
        named.expand(name=names)
        partition(), dedup()

    run = Simulation(dag, run_tasks=True).trigger("d")

    assert run.tasks["named[0]"] == "success"
    assert {name for name, error in run.task_errors.items() if "not UTF-8" in error} == {
        "partition",
        "dedup",
    }
