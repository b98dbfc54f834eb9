"""Airflow's configuration, its database, and the hooks that come with it, from inside a task."""

from textwrap import dedent, indent

import pytest

from tidegate.testing import run_dag

SETTINGS = """
schedule_semantics = "airflow2"
dags_folder = "pipelines"
[console]
url = "https://data.example.com"
[airflow.shop]
stores = 3
[profiles.default.environment]
AIRFLOW__CORE__DEFAULT_TASK_RETRIES = "0"
AIRFLOW__SHOP__OPEN = "True"
"""


@pytest.fixture
def run_task(tmp_path):
    def run(body, **given):
        (tmp_path / "tidegate.toml").write_text(SETTINGS)
        (tmp_path / "pipelines").mkdir()
        (tmp_path / "pipelines/d.py").write_text(
            "from airflow import DAG\nfrom airflow.decorators import task\n"
            f"def t(**context):\n{indent(dedent(body), '    ')}\n"
            "with DAG('d', schedule=None):\n    task(t)()\n"
        )
        return run_dag(tmp_path, "d", **given)

    return run


def result_of(run):
    assert not run.task_errors
    return run.xcoms["t"]["return_value"]


def test_conf_has_true_values_the_projects_options_and_airflows_defaults(run_task):
    run = run_task("""
        from pathlib import Path
        from airflow.configuration import conf
        return [
            Path(conf.get("core", "DAGS_FOLDER"), "d.py").samefile(__file__),
            conf.get("webserver", "base_url"),
            conf.getint("shop", "stores"),
            conf.getboolean("shop", "open"),
            conf.getint("core", "parallelism"),
            conf.get("shop", "name", fallback="none"),
            context["conf"].get("core", "default_timezone"),
        ]
    """)
    assert result_of(run) == [True, "https://data.example.com", 3, True, 32, "none", "UTC"]


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("from airflow.configuration import conf; conf.set('a', 'b', 'c')", "[airflow.a]"),
        ("from airflow.configuration import conf; conf.get('a', 'b')", "[airflow.a]"),
        ("from airflow.settings import Session; Session().query(1)", "no Airflow database"),
        ("from airflow.models import TaskInstance; TaskInstance(1, 2)", "no Airflow database"),
        ("from airflow.api.client.local_client import Client; Client(None)", "the HTTP API"),
    ],
)
def test_what_cannot_work_fails_with_the_alternative(run_task, body, advice):
    assert advice in run_task(body).task_errors["t"]


def test_a_session_may_be_passed_around_and_the_models_are_the_contexts_types(run_task):
    run = run_task("""
        from airflow.models import DagRun, TaskInstance
        from airflow.utils.session import provide_session
        @provide_session
        def kinds(ti, session=None):
            return [isinstance(ti, TaskInstance), isinstance(ti.get_dagrun(session), DagRun)]
        return kinds(context["ti"])
    """)
    assert result_of(run) == [True, True]


def test_a_sensor_that_a_task_executes_waits_there_and_does_not_start_the_task_again(run_task):
    run = run_task("""
        from airflow.sensors.python import PythonSensor
        answers = [True, False]
        PythonSensor(task_id="s", python_callable=answers.pop, poke_interval=0).execute(context)
        return answers
    """)
    assert result_of(run) == []


def test_the_hooks_of_airflows_core_work(run_task):
    run = run_task(
        """
        from airflow.hooks.filesystem import FSHook
        from airflow.hooks.subprocess import SubprocessHook
        ended = SubprocessHook().run_command(["sh", "-c", "echo one; echo two; exit 3"])
        return [ended.exit_code, ended.output, FSHook("share").get_path()]
        """,
        connections={"share": "fs://?path=/mnt/share"},
    )
    assert result_of(run) == [3, "two", "/mnt/share"]
