"""Each sample of Python, in the project that its page takes for granted."""

import subprocess
import sys
from datetime import timedelta
from textwrap import indent

import pytest

from tests.docs.pages import python_at, samples
from tidegate.loading import load_project
from tidegate.settings import load_settings
from tidegate.testing import Simulation, run_dag

IMPORTS = """
from datetime import date, datetime, timedelta

import boto3
import tidegate
from tidegate import *
from tidegate.operators import *
from tidegate.sensors import *
from tidegate.timetables import *
from tidegate.triggers import *
"""
# For each place, the DAG file around its sample, which stands at `...`.
WHOLE = "..."
IN_A_DAG = "with DAG('sample'):\n    ..."
IN_A_TASK = """
orders = Asset("orders")
with DAG("sample"):
    @task(inlets=[orders])
    def work(inlet_events, logical_date):
        ...
    work()
"""
DAG_FILES = {
    "README#your-own-dags": WHOLE,
    "assets#assets": WHOLE,
    "assets#reading-events": IN_A_TASK,
    "assets#watchers": WHOLE,
    "assets#partitions": WHOLE,
    "assets#what-counts-as-a-valid-update": WHOLE,
    "assets#who-may-create-events": WHOLE,
    "deploying#1-make-a-project": WHOLE,
    "deploying#buckets": IN_A_TASK,
    "executors#choosing": "...\nwith DAG('sample'):\n    train() >> infer()",
    "hosting#who-may-do-what": WHOLE,
    "mapping#mapping": WHOLE,
    "mapping#mapping-a-group": WHOLE,
    "packages#a-virtualenv-for-one-task": "...\nwith DAG('sample'):\n    is_holiday()",
    "questions#asking-a-person": WHOLE,
    "runs#cleaning-up-however-a-run-ends": WHOLE,
    "runs#being-told-that-a-run-is-late": WHOLE,
    "runs#clearing-across-dags": WHOLE,
    "schedules#holidays": "DAG('sample', schedule=\n...\n)",
    "schedules#your-own-timetable": """...
DAG("sample", schedule=EveryTenDays(), start_date=datetime(2026, 1, 1), catchup=True)
""",
    "tasks#tasks": WHOLE,
    "tasks#reading-other-tasks-and-runs": WHOLE,
    "tasks#keeping-state": WHOLE,
    "tasks#templates": "with DAG('sample', params={'table': 't'}):\n    ...",
    "tasks#params": WHOLE,
    "waits#keys-in-s3": IN_A_DAG,
    "waits#events-and-signals": IN_A_DAG,
    "waits#a-job-in-aws": IN_A_DAG,
}
TESTS = tuple(
    f"testing#{part}"
    for part in ("your-airflow-tests", "simulating-a-schedule", "running-one-dag", "fake-s3")
)
UNDER_TEST = """
from airflow.sdk import DAG, Asset, Variable, task

with DAG("report", schedule=Asset("sales") & Asset("rates")):
    task(lambda: None, task_id="write")()

with DAG("sales_report", schedule="@daily"):
    task(lambda: Variable.get("region"), task_id="read")()

with DAG("clean", schedule=Asset("s3://lake/in/", watch=True)):
    task(lambda: None, task_id="clean")()
"""
# tests/infra has it, where the CDK is started anyway.
CONSTRUCT = "deploying#in-your-own-cdk-app"
# tests/providers has it, where they are installed.
PROVIDERS = "providers#providers"
TUTORIAL = "tutorial#2-copy-your-airflow-home"


def write_project(project, dag_file):
    (project / "dags").mkdir(parents=True)
    (project / "dags/sample.py").write_text(dag_file)
    (project / "tidegate.toml").write_text('buckets = ["sales", "lake"]\n')
    return project


def project_of(place, folder):
    [sample] = python_at(place)
    before, _, after = DAG_FILES[place].partition("...")
    above, _, margin = before.rpartition("\n")
    return write_project(folder, "\n".join([IMPORTS, above, indent(sample, margin), after]))


def test_no_sample_is_left_out():
    assert {sample.place for sample in samples("python")} == {
        *DAG_FILES,
        *TESTS,
        CONSTRUCT,
        PROVIDERS,
        TUTORIAL,
    }


@pytest.mark.parametrize("place", DAG_FILES)
def test_a_sample_passes_check(place, tmp_path):
    project = project_of(place, tmp_path)
    assert list(load_project(project, load_settings(project)).errors) == []


@pytest.mark.parametrize(
    ("place", "upload", "dag_id"),
    [
        ("README#your-own-dags", "s3://sales/incoming/a.csv", "clean_sales"),
        ("assets#assets", "s3://landing/orders/a.csv", "clean"),
    ],
)
def test_an_upload_runs_the_opening_sample(place, upload, dag_id, tmp_path):
    simulation = Simulation(project_of(place, tmp_path), run_tasks=True)
    simulation.upload(upload)
    assert [(run.state, len(run.emitted)) for run in simulation.runs(dag_id)] == [("success", 1)]


def test_the_tutorials_home_fails_as_it_says(tmp_path):
    for name, text in zip(("plugins/prices.py", "dags/sales.py"), python_at(TUTORIAL), strict=True):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    (tmp_path / "tidegate.toml").write_text('schedule_semantics = "airflow2"\n')

    result = run_dag(tmp_path, "sales")

    assert "ZeroDivisionError" in result.task_errors["report"]


def test_the_query_of_an_inlet_runs(tmp_path):
    simulation = Simulation(project_of("assets#reading-events", tmp_path), run_tasks=True)
    assert simulation.trigger("sample", logical_date="2026-03-02").state == "success"


def test_the_rollup_waits_for_its_last_hour_and_runs_again_for_a_correction(tmp_path):
    simulation = Simulation(project_of("assets#partitions", tmp_path))
    counts = []
    for hour in [*range(23, -1, -1), 5]:
        simulation.upload(f"s3://landing/hourly/2026-03-01T{hour:02}.csv")
        counts.append(len(simulation.runs("daily")))
    assert counts == [0] * 23 + [1, 2]


def test_the_mapped_files_are_added_up(tmp_path):
    run = Simulation(project_of("mapping#mapping", tmp_path), run_tasks=True).trigger("load_files")
    assert run.xcoms["total"]["return_value"] == 16


def test_the_timetable_runs_every_ten_days(tmp_path):
    simulation = Simulation(project_of("schedules#your-own-timetable", tmp_path), now="2026-01-01")
    simulation.advance(by=timedelta(days=25))
    assert [run.run_after.day for run in simulation.runs("sample")] == [11, 21]


def test_the_sample_tests_pass(tmp_path):
    project = write_project(tmp_path, UNDER_TEST)
    *tests, conftest, faking = (text for place in TESTS for text in python_at(place))
    (project / "conftest.py").write_text(conftest)
    (project / "test_samples.py").write_text("\n".join([*tests, faking]))

    command = [sys.executable, "-m", "pytest"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)

    assert " 4 passed" in done.stdout, done.stdout
