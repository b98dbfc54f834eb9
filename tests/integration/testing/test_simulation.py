from datetime import UTC, datetime, timedelta

import pytest

from tidegate import DAG, Asset, task
from tidegate.errors import Invalid, NotFound
from tidegate.testing import Simulation

FILES = Asset(name="files", uri="s3://lake/in/", watch=True)
SALES, RATES = Asset("sales"), Asset("rates")


def one_task(dag_id, schedule, **arguments):
    with DAG(dag_id, schedule=schedule) as dag:

        @task(**arguments)
        def work():
            raise AssertionError("It ran.")

        work()
    return dag


@pytest.fixture
def sim():
    dags = [
        one_task("clean", FILES, outlets=[SALES], retries=1),
        one_task("rates", "0 6 * * *", outlets=[RATES]),
        one_task("report", SALES & RATES),
    ]
    return Simulation(dags, now="2026-03-02 07:00")


def test_an_upload_and_a_tick_together_start_the_dag_that_needs_both(sim):
    sim.advance(to="2026-03-03 05:59")
    before = len(sim.runs("rates"))
    assert sim.upload("s3://lake/other/a.csv") == []
    [event] = sim.upload("s3://lake/in/a.csv")
    assert sim.runs("clean")[0].consumed == [event]
    sim.advance(by=timedelta(minutes=1))
    [tick] = sim.runs("rates")[before:]
    assert tick.run_after == datetime(2026, 3, 3, 6, tzinfo=UTC)
    [report] = sim.runs("report")
    assert {event.asset for event in report.consumed} == {"sales", "rates"}


def test_a_failed_task_publishes_nothing_until_its_retry_succeeds(sim):
    sim.fail("clean", "work", times=1)
    sim.emit(FILES)
    assert sim.runs("clean")[0].tasks == {"work": "up_for_retry"}
    assert sim.events(SALES) == []
    sim.advance(by=timedelta(minutes=5))
    assert sim.runs("clean")[0].emitted == sim.events("sales") != []


def test_a_skipped_task_publishes_nothing(sim):
    sim.skip("clean", "work")
    assert [sim.trigger("clean").tasks for _ in range(2)] == [{"work": "skipped"}] * 2
    assert sim.events(SALES) == []


def test_a_paused_dag_misses_an_event(sim):
    sim.pause("clean")
    sim.emit("files", {"n": 1})
    sim.unpause("clean")
    sim.emit("s3://lake/in/", {"n": 2})
    assert [run.consumed[0].extra for run in sim.runs("clean")] == [{"n": 2}]


def test_a_misspelt_name_is_an_error_and_not_an_empty_list(sim):
    for call in (lambda: sim.runs("claen"), lambda: sim.events("sale")):
        with pytest.raises(NotFound, match="Did you mean"):
            call()
    with pytest.raises(Invalid, match="cannot go back"):
        sim.advance(to="2020-01-01")


def test_tasks_run_when_asked_and_take_the_time_that_they_are_given():
    dag = one_task("a", None)
    sim = Simulation(dag, run_tasks=True, task_duration=timedelta(hours=1))
    assert sim.trigger("a").state == "running"
    sim.advance(by=timedelta(hours=1))
    assert sim.runs("a")[0].task_errors == {"work": "AssertionError: It ran."}


def test_a_task_that_is_mapped_over_an_assumed_result_has_one_instance():
    with DAG("a") as dag:

        @task
        def names(): ...

        @task
        def copy(name): ...

        copy.expand(name=names())
    assert Simulation(dag).trigger("a").tasks == {"names": "success", "copy[0]": "success"}


def test_a_continuous_dag_runs_again_as_each_run_ends():
    with DAG("a", schedule="@continuous", max_active_runs=1) as dag:
        task(lambda: None, task_id="work")()
    sim = Simulation(dag, now="2026-01-01", task_duration=timedelta(minutes=1))
    sim.advance(by=timedelta(seconds=150))
    assert [run.state for run in sim.runs("a")] == ["success", "success", "running"]
    assert len(Simulation(dag, now="2026-01-01").runs("a")) == 1
