"""A team's own tests, written for Airflow, run in a pytest of their own under the plugin."""

import subprocess
import sys

import pytest

from tests.support.projects import write

HOME = {
    "tidegate.toml": 'schedule_semantics = "airflow2"\n',
    "plugins/rates.py": """
        from airflow.hooks.base import BaseHook
        from airflow.models import Variable
        def address():
            return f"{BaseHook.get_connection('bank').host}/{Variable.get('currency')}"
    """,
    "dags/.airflowignore": "drafts\n",
    "dags/drafts/later.py": "from airflow import DAG\n1 / 0\n",
    "dags/daily.py": """
        import rates
        from airflow import DAG
        from airflow.models import Variable
        from airflow.operators.python import PythonOperator
        with DAG("daily", schedule_interval=None, tags=[Variable.get("team", "none")]) as dag:
            PythonOperator(task_id="fetch", python_callable=lambda: rates.address(), retries=0)
    """,
    "broken/loop.py": """
        from airflow import DAG
        from airflow.operators.empty import EmptyOperator
        with DAG("loop") as dag:
            a, b = EmptyOperator(task_id="a"), EmptyOperator(task_id="b")
            a >> b >> a
    """,
    "broken/typo.py": "from airflow import DAG\nDAG(typo)\n",
    "tests/test_dags.py": """
        from datetime import datetime
        from pathlib import Path
        from unittest import mock

        import daily
        import pytest
        import rates
        from airflow.exceptions import AirflowDagCycleException
        from airflow.models import Connection, DagBag, Variable
        from airflow.utils.dag_cycle_tester import check_cycle
        from tidegate.testing import run_dag

        @pytest.mark.parametrize("dag", DagBag(include_examples=False).dags.values())
        def test_integrity(dag):
            check_cycle(dag)
            assert (dag.task_ids, Path(dag.fileloc).name) == (["fetch"], "daily.py")

        def test_a_bag_sees_what_the_test_has_set(monkeypatch):
            monkeypatch.setenv("AIRFLOW_VAR_TEAM", "finance")
            bag = DagBag(dag_folder="dags/")
            assert (bag.import_errors, bag.size()) == ({}, 1)
            assert list(bag.get_dag("daily").tags) == ["finance"]

        def test_errors_are_listed_by_file():
            from airflow.dag_processing.dagbag import DagBag
            bag = DagBag("broken")
            errors = {Path(file).name: text for file, text in bag.import_errors.items()}
            assert "cycle" in errors["loop.py"] and "NameError" in errors["typo.py"]
            assert bag.dags == {}
            with pytest.raises(AirflowDagCycleException, match="has a cycle"):
                check_cycle(__import__("loop").dag)

        @mock.patch("airflow.hooks.base.BaseHook.get_connection", return_value=Connection(host="h"))
        def test_a_helper_with_airflow_patched(_):
            Variable.set("currency", "eur")
            assert rates.address() == "h/eur"
            assert daily.dag.test().xcoms["fetch"]["return_value"] == "h/eur"

        def test_a_run_with_a_helper_patched():
            with mock.patch("rates.address", return_value="patched"):
                assert run_dag(".", "daily").xcoms["fetch"]["return_value"] == "patched"

        def test_airflows_own_set_up_is_harmless():
            from airflow.configuration import conf
            from airflow.utils import db, file
            conf.load_test_config()
            db.initdb()
            assert [Path(each).name for each in file.list_py_file_paths("dags")] == ["daily.py"]

        def test_a_sensor_that_is_executed_by_hand(caplog):
            from airflow.exceptions import AirflowSensorTimeout
            from airflow.sensors.python import PythonSensor
            answers = iter([False, True, False, False, False])
            sensor = PythonSensor(task_id="s", python_callable=answers.__next__, poke_interval=0)
            sensor.execute({})
            sensor.timeout = 0
            with pytest.raises(AirflowSensorTimeout):
                sensor.execute({})
            sensor.log.info("heard")
            assert "heard" in caplog.text

        def test_a_run_is_read_as_in_airflow_2():
            from airflow.models import TaskInstance
            with mock.patch("rates.address", return_value=1):
                run = daily.dag.test(execution_date=datetime(2026, 1, 2))
            assert run.logical_date.day == 2
            assert run.get_task_instances() == [run.get_task_instance("fetch")]
            instance = run.get_task_instance("fetch")
            assert (instance.state, instance.xcom_pull(task_ids="fetch")) == ("success", 1)
            assert mock.Mock(spec=TaskInstance).task_id
    """,
}
IN_CONFTEST = {"conftest.py": 'pytest_plugins = ["tidegate.testing.fixtures"]\n'}
IN_OPTIONS = {
    "pytest.ini": "[pytest]\naddopts = -p tidegate.testing.fixtures\n",
    "tests/conftest.py": "from airflow.models import DagBag\nimport rates\n",
}


@pytest.mark.parametrize("asking", [IN_CONFTEST, pytest.param(IN_OPTIONS, marks=pytest.mark.slow)])
def test_a_teams_tests_pass(tmp_path, asking):
    write(tmp_path, HOME | asking)
    command = [sys.executable, "-P", "-m", "pytest", "-q", "-p", "no:hypothesispytest"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "8 passed" in done.stdout, done.stdout + done.stderr
    assert done.returncode == 0
