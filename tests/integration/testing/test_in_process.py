import os
from datetime import UTC, date, datetime, timedelta

import pytest

from tidegate import DAG, Asset, Variable, bucket, task
from tidegate.errors import Invalid
from tidegate.operators import BashOperator
from tidegate.testing import Simulation, load_dag, run_dag
from tidegate.testing.fixtures import tidegate_s3

__all__ = ["tidegate_s3"]

FILE = """
from datetime import datetime

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG, Asset, Variable, task
from tidegate import bucket

copied = Asset(f"s3://{bucket('lake')}/out")

with DAG("copy", schedule="@daily", start_date=datetime(2025, 1, 1), catchup=True):

    @task(outlets=[copied])
    def write(outlet_events=None):
        import os
        import boto3

        body = Variable.get("greeting") + os.environ["MARK"]
        boto3.client("s3").put_object(Bucket=bucket("lake"), Key="out", Body=body)
        outlet_events[copied].extra = {"size": len(body)}
        return __file__

    write() >> TriggerDagRunOperator(task_id="call", trigger_dag_id="called")

for name, schedule in [
    ("called", None),
    ("consumer", copied),
    ("once", "@once"),
    ("watcher", Asset(f"s3://{bucket('lake')}/in/", watch=True)),
]:
    with DAG(name, schedule=schedule, start_date=datetime(2025, 1, 1)):

        @task
        def say(dag_run=None):
            print("ran", dag_run.dag_id)

        say()
"""


@pytest.fixture
def tidegate_project(tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/all_dags.py").write_text(FILE)
    settings = 'buckets = ["lake"]\n[profiles.default.environment]\nMARK = "!"\n'
    (tmp_path / "tidegate.toml").write_text(settings)
    return tmp_path.resolve()


def test_a_projects_dag_runs_from_its_own_file_against_fake_s3(
    tidegate_project, tidegate_s3, capsys
):
    run = run_dag(
        tidegate_project, "copy", run_after="2026-01-05 12:00", variables={"greeting": "hi"}
    )
    assert run.tasks == {"write": "success", "call": "success"}
    assert run.data_interval_end == datetime(2026, 1, 5, tzinfo=UTC)
    assert run.xcoms["write"]["return_value"] == str(tidegate_project / "dags/all_dags.py")
    assert [event.extra for event in run.emitted] == [{"size": 3}]
    assert tidegate_s3.get_object(Bucket=bucket("lake"), Key="out")["Body"].read() == b"hi!"
    said = [line for line in capsys.readouterr().out.splitlines() if line.startswith("ran ")]
    assert said == ["ran called"]
    assert not {"MARK", "AIRFLOW_VAR_GREETING"} & os.environ.keys()


def test_a_project_is_simulated_with_its_real_code(tidegate_project, tidegate_s3, capsys):
    sim = Simulation(tidegate_project, now="2024-06-01", run_tasks=True)
    sim.upload(f"s3://{bucket('lake')}/in/a.csv")
    assert [run.state for run in sim.runs("watcher")] == ["success"]
    assert "ran watcher" in capsys.readouterr().out


def test_a_dag_that_imports_from_airflow_can_be_looked_at(tidegate_project):
    assert load_dag(tidegate_project, "copy").get_task("call").upstream_task_ids == {"write"}


def test_retry_delays_are_skipped_and_that_is_said(capsys):
    with DAG("flaky", schedule="@hourly") as dag:

        @task(retries=2, retry_delay=timedelta(hours=3), outlets=[Asset("a")])
        def work(ti=None, logical_date=None):
            assert ti.try_number == 3
            return logical_date.date()

        work()
    run = dag.test(logical_date=datetime(2126, 1, 1, tzinfo=UTC))
    assert (run.state, run.xcoms) == ("success", {"work": {"return_value": date(2126, 1, 1)}})
    assert len(run.emitted) == 1
    output = capsys.readouterr().out
    assert output.count("Skipping the retry delay of work") == 2
    assert output.count("try 1 of 3") == 1


def test_a_failure_is_a_result_and_calls_back(tmp_path):
    called = []
    with DAG("broken", on_failure_callback=lambda context: called.append("dag")) as dag:

        @task
        def sensor():
            raise AssertionError

        @task
        def work(dag_run=None):
            raise ValueError(Variable.get("word") + dag_run.conf["end"])

        sensor() >> work()
    path = tmp_path / "variables.json"
    path.write_text('{"word": "no"}', encoding="utf-8-sig")
    run = dag.test(run_conf={"end": "!"}, variable_file_path=path, mark_success_pattern="sens.*")
    assert (run.state, run.task_errors, called) == ("failed", {"work": "ValueError: no!"}, ["dag"])


def test_a_dag_that_check_would_refuse_does_not_run():
    with DAG("round") as dag:
        first, second = (task(lambda: None, task_id=name)() for name in "ab")
        first >> second >> first
    with pytest.raises(Invalid, match="form a cycle"):
        dag.test()


def test_values_written_in_expand_are_templates_and_those_from_an_xcom_are_not():
    with DAG("d") as dag:
        made = task(lambda: ["{" + "{ ds }}"], task_id="make")()
        pairs = task(lambda a, b: f"{a} {b}", task_id="pair").expand(a=["{{ ds }}"], b=made)
        echo = BashOperator.partial(task_id="echo")
        echoed = echo.expand_kwargs([{"bash_command": "echo {{ ds_nodash }}"}])
        task(lambda a, b: [*a, *b], task_id="all")(pairs, echoed.output)

    result = dag.test(logical_date=datetime(2026, 1, 2, tzinfo=UTC))

    assert result.xcoms["all"]["return_value"] == ["2026-01-02 {{ ds }}", "20260102"]
