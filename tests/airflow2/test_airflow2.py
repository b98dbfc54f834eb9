"""A project for Airflow 2, against what Airflow 2.11.2 made of it: see record.py."""

import json
from pathlib import Path

import pytest

from tests.support.projects import load, write
from tidegate.loading import load_project
from tidegate.settings import Settings, load_settings
from tidegate.testing import run_dag

PROJECT = Path(__file__).with_name("project")
EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_bytes())


@pytest.fixture(scope="module")
def loaded():
    return load_project(PROJECT, load_settings(PROJECT))


def warned(loaded, words):
    return any(words in warning.message for warning in loaded.warnings)


def test_the_graphs_are_airflows(loaded):
    graphs = {
        graph.dag_id: {task.task_id: list(task.upstream) for task in graph.tasks}
        for graph in loaded.graphs
    }
    assert not loaded.errors
    assert graphs == EXPECTED["graphs"]


@pytest.mark.parametrize("dag_id", EXPECTED["values"])
def test_the_removed_context_values_are_airflows(dag_id):
    expected = EXPECTED["values"][dag_id]

    run = run_dag(PROJECT, dag_id, logical_date=expected["ts"])

    assert run.xcoms["values"]["return_value"] == expected


@pytest.mark.parametrize("dag_id", ["no_such_day", "ended"])
def test_a_schedule_that_cannot_fire_starts_nothing_and_is_a_warning(loaded, dag_id):
    assert loaded.release.manifest.dags[dag_id].time is None
    assert warned(loaded, f"DAG {dag_id} runs only by hand.")


@pytest.mark.parametrize(
    "words",
    [
        "Task not_jinja will fail if it runs. The template",
        "Task unfinished will fail if it runs.",
        "Task uncallable needs a value for table",
        "A File in inlets has no effect",
        "airflow.models.DagModel cannot work here",
        "DAG implicit names no schedule",
    ],
)
def test_what_airflow_loads_and_cannot_work_is_a_warning(loaded, words):
    assert warned(loaded, words)


def test_a_task_for_a_pod_goes_to_a_container_of_its_size(loaded):
    [graph] = [graph for graph in loaded.graphs if graph.dag_id == "neglected"]
    assert graph.task("in_a_pod").placement.executor == "container"


def test_a_script_is_found_where_the_server_had_it_and_an_assigned_callback_is_called():
    run = run_dag(PROJECT, "scripts", logical_date="2026-03-10")

    assert run.xcoms["report"] == {"return_value": "2026-03-11", "told": True}


def test_a_query_of_the_database_fails_its_task_with_the_alternative():
    run = run_dag(PROJECT, "cleanup")

    assert set(run.task_errors) == {"DagRun", "TaskInstance", "XCom", "DagModel"}
    assert all("There is no Airflow database" in error for error in run.task_errors.values())


def test_without_the_setting_an_old_argument_is_refused_with_both_ways_out(tmp_path):
    source = 'from airflow import DAG\ndag = DAG("d", schedule_interval="@daily")'

    [error] = load(tmp_path, {"d.py": source}, Settings()).errors

    assert 'Use schedule=, or set schedule_semantics = "airflow2"' in error.message


def test_a_task_that_exits_with_0_succeeds(tmp_path):
    (tmp_path / "tidegate.toml").write_text('schedule_semantics = "airflow2"')
    source = """
        import sys
        from airflow.decorators import task
        from airflow.models import DAG
        with DAG("d", schedule=None):
            task(lambda code: sys.exit(code), task_id="t").expand(code=[0, None, 3])
    """
    write(tmp_path / "dags", {"d.py": source})

    assert list(run_dag(tmp_path, "d").tasks.values()) == ["success", "success", "failed"]


def test_a_dag_that_airflow_does_not_find_is_left_out_with_a_warning(loaded):
    assert warned(loaded, "DAG in_no_variable is left out, as it is in Airflow")


@pytest.mark.parametrize("dag_id", ["built", "copied"])
def test_a_factorys_template_is_found_beside_the_dag_file_that_calls_it(dag_id):
    assert run_dag(PROJECT, dag_id).xcoms["script"]["return_value"] == "orders"


def test_a_teams_subclasses_skip_and_read_as_they_did():
    run = run_dag(PROJECT, "subclassed", logical_date="2026-03-10")

    assert {name for name, state in run.tasks.items() if state != "success"} == {"gated", "right"}
    assert run.xcoms["read_by_date"]["return_value"] == ["north 2026-03-10", "orders"]


def test_a_runs_conf_reaches_an_operators_own_params(tmp_path):
    (tmp_path / "tidegate.toml").write_text('schedule_semantics = "airflow2"')
    source = """
        from airflow.models import DAG, BaseOperator
        class Read(BaseOperator):
            def execute(self, context):
                return [self.params[name] for name in "abc"]
        with DAG("d", schedule=None, params={"a": 0}):
            Read(task_id="t", params={"b": 0, "c": 0})
    """
    write(tmp_path / "dags", {"d.py": source})

    assert run_dag(tmp_path, "d", conf={"a": 1, "b": 2}).xcoms["t"]["return_value"] == [1, 2, 0]


def test_a_pull_looks_in_any_task_or_key_that_it_does_not_name_and_lists_only_what_it_finds(
    tmp_path,
):
    source = """
        import os
        from airflow import DAG
        from airflow.decorators import task
        @task
        def push(value, ti): ti.xcom_push("table", value)
        @task
        def pull(ti):
            return [ti.xcom_pull(key="table"), ti.xcom_pull("push", key=None), ti.xcom_pull(),
                    ti.xcom_pull(["pull", "again"], key="table"),
                    ti.xcom_pull(key="other", default=0), os.environ["AIRFLOW_CTX_EXECUTION_DATE"]]
        with DAG("d", schedule=None):
            push("first") >> push.override(task_id="again")("second") >> pull()
    """
    write(tmp_path, {"tidegate.toml": 'schedule_semantics = "airflow2"', "dags/d.py": source})

    pulled = run_dag(tmp_path, "d", logical_date="2026-03-10").xcoms["pull"]["return_value"]

    assert pulled == ["second", "first", None, ["second"], 0, "2026-03-10T00:00:00+00:00"]
