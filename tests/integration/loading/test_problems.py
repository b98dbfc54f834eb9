"""One folder holds every mistake, since a check must report them all at once."""

import re
from datetime import UTC, datetime

import pytest

from tests.support.projects import IMPORTS, load, one_task_dag
from tidegate.loading import load_project
from tidegate.settings import Settings

# File: its text, the line at fault, and part of the message.
ERRORS = {
    "syntax.py": (IMPORTS + "def dag(:\n", 2, "SyntaxError"),
    "missing.py": (IMPORTS + "import no_such_dag_package\n", 2, "requirements.txt"),
    "raises.py": (one_task_dag("half") + "1 / 0\n", 4, "ZeroDivisionError"),
    "exits.py": (IMPORTS + "raise SystemExit('dag')\n", 2, "sys.exit('dag')"),
    "twin_2.py": (one_task_dag("twin"), 2, "dags/twin_1.py:2"),
    "id.py": (IMPORTS + "@dag('a b')\ndef d(): ...\nd()\n", 2, "only letters"),
    "cron.py": (one_task_dag("cron", "schedule='61 * * * *'"), 2, "61 * * * *"),
    "never.py": (one_task_dag("never", "schedule='0 0 30 2 *'"), 2, "never fires"),
    "zone.py": (
        one_task_dag("zone", "schedule=CronTriggerTimetable('@daily', timezone='Mars/Base')"),
        2,
        "Mars/Base",
    ),
    "country.py": (
        one_task_dag("c", "schedule=CalendarTimetable('@daily', timezone='UTC', holidays='XX')"),
        2,
        "XX",
    ),
    "crowd.py": (one_task_dag("crowd", "max_active_runs=1001"), 2, "limit is 1,000"),
    "broken_timetable.py": (
        IMPORTS + "from airflow.timetables.base import Timetable\nclass Broken(Timetable):\n"
        "    def next_dagrun_info(self, **_): return 1 / 0\nDAG('broken', schedule=Broken())\n",
        5,
        "ZeroDivisionError",
    ),
    "number.py": (one_task_dag("number", "schedule=5"), 2, "not 5"),
    "continuous.py": (one_task_dag("on", "schedule='@continuous'"), 2, "max_active_runs=1"),
    "default.py": (one_task_dag("past", "default_args={'run_as_user': 'x'}"), 2, "run_as_user"),
    "pool.py": (one_task_dag("pool", "", "pool='db'"), 3, "There is no pool db"),
    "slots.py": (one_task_dag("slots", "", "pool='two', pool_slots=3"), 3, "never start"),
    "param.py": (one_task_dag("param", "params={'n': Param('x', type='integer')}"), 2, "param n"),
    "unset.py": (one_task_dag("unset", "schedule='@daily', params={'n': Param()}"), 2, "a default"),
    "fast.py": (one_task_dag("fast", "fail_fast=True", "trigger_rule='all_done'"), 3, "fail_fast"),
    "extra.py": (one_task_dag("extra", "", "outlets=Asset('e', extra={1: {2}})"), 3, "JSON"),
    "watched.py": (one_task_dag("w", "", "outlets=Asset('s3://b/w', watch=True)"), 3, "twice"),
    "clash.py": (
        one_task_dag("clash", "", "outlets=[Asset('n', 's3://b/1'), Asset('n', 's3://b/2')]"),
        3,
        "clashes",
    ),
    "wide.py": (
        one_task_dag("wide", "schedule=[Asset(f'a{n}') for n in range(201)]"),
        2,
        "limit is 200",
    ),
    "unbatched.py": (
        one_task_dag(
            "unbatched",
            "schedule=AssetTriggeredTimetable(Asset('a') & Asset('b'), batch_asset_events=False)",
        ),
        2,
        "batch_asset_events",
    ),
    "cycle.py": (
        IMPORTS + "with DAG('cycle'):\n    t = task(lambda: 1, task_id='t')\n"
        "    a = t()\n    a >> t() >> a\n",
        2,
        "t >> t__1 >> t",
    ),
    "template.py": (
        IMPORTS + "with DAG('template'):\n    task(lambda day: 1, task_id='t')('{{ ds }')\n",
        3,
        "template",
    ),
    "provider.py": (
        "from airflow.providers.amazon.aws.hooks.s3 import S3Hook  # dag\n",
        1,
        "requirements.txt: apache-airflow-providers-amazon",
    ),
    "inlet.py": (IMPORTS + "@asset(schedule=None)\ndef made(nothing): ...\n", 2, "nothing"),
}
WARNINGS = {
    "lazy_helper.py": ("x = (\n", 1, "SyntaxError"),
    "in_body.py": (
        "# An Airflow DAG file\ndef f():\n    from airflow.sdk import NoSuchName\n",
        3,
        "NoSuchName",
    ),
    "uncalled.py": (IMPORTS + "@dag\ndef forgotten(): ...\n", 2, "never called"),
    "empty.py": (IMPORTS + "DAG('empty')\n", 2, "has no task"),
    "orphan.py": (one_task_dag("orphan", "schedule=Asset('nobody')"), 2, "no producer"),
    "prints.py": (one_task_dag("prints") + "print('hello')\n", 4, "'hello'"),
    "typo.py": (one_task_dag("typo", "default_args={'retires': 1}"), 2, "takes retires"),
    "window.py": (
        IMPORTS + "with DAG('window', schedule='@daily'):\n"
        "    task(lambda **context: context['data_interval_start'], task_id='t')()\n",
        3,
        "the tick before",
    ),
    "no_window.py": (
        IMPORTS + "with DAG('zero', schedule=CronTriggerTimetable('@daily', timezone='UTC')):\n"
        "    task(lambda data_interval_start, data_interval_end: 1, task_id='t')()\n",
        3,
        "interval=",
    ),
    "catchup.py": (
        one_task_dag(
            "catchup",
            "schedule='@daily', catchup=True, "
            "start_date=__import__('datetime').datetime(2026, 1, 1)",
        ),
        2,
        "starts 31 runs",
    ),
    "loop.py": (
        one_task_dag("loop", "schedule=Asset('x')", "outlets=Asset('x')"),
        2,
        "asset x -> DAG loop -> asset x",
    ),
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    files = {name: case[0] for name, case in (ERRORS | WARNINGS).items()}
    files["twin_1.py"] = one_task_dag("twin")
    return load(
        tmp_path_factory.mktemp("project"),
        files,
        Settings(pools={"two": 2}),
        now=datetime(2026, 1, 31, 9, tzinfo=UTC),
    )


@pytest.mark.parametrize("file", [*ERRORS, *WARNINGS])
def test_each_problem_is_reported_once_at_its_line(result, file):
    _, line, message = (ERRORS | WARNINGS)[file]
    problems = result.errors if file in ERRORS else result.warnings
    [problem] = [problem for problem in problems if problem.file == f"dags/{file}"]
    assert problem.line == line
    assert message in problem.message


def test_nothing_else_is_reported(result):
    assert (len(result.errors), len(result.warnings)) == (len(ERRORS), len(WARNINGS))


def test_there_is_no_release_but_the_dags_that_loaded_are_listed(result):
    assert result.release is None
    listed = {dag["dag_id"]: dag for dag in result.report()["dags"]}
    assert "half" not in listed
    assert listed["twin"] == {
        "dag_id": "twin",
        "file": "dags/twin_1.py",
        "tasks": [{"task_id": "t", "upstream": []}],
    }


def test_a_file_that_crashes_or_hangs_does_not_hide_the_others(tmp_path):
    files = {
        "a.py": IMPORTS + "import os  # dag\nos.abort()\n",
        "b.py": IMPORTS + "import time  # dag\ntime.sleep(600)\n",
        "c.py": one_task_dag("fine"),
    }
    result = load(tmp_path, files, import_seconds=1)
    crash, hang = map(str, result.errors)
    assert crash.startswith("dags/a.py:3: Importing a.py crashed Python")
    assert hang.startswith("dags/b.py:3: Importing b.py took more than")
    assert [graph.dag_id for graph in result.graphs] == ["fine"]


def test_one_check_finds_all_that_a_file_must_change_each_at_its_own_line(tmp_path):
    source = """
        from airflow.sdk import DAG, NoSuchName, task
        from airflow.providers.amazon.aws.operators.glue import GlueJobOperator
        defaults = {
            "run_as_user": "etl",
        }
        with DAG(
            "d",
            default_args=defaults,
            allowed_run_types=["manual"],
        ):
            @task.mainframe(requirements=["x"])
            def apart(): ...
            @task(
                retries=1,
                run_as_user="root",
            )
            def plain(path): ...
            GlueJobOperator(task_id="glue") >> apart() >> plain(NoSuchName("s3://b"))
    """
    result = load(tmp_path, {"d.py": source})
    assert [(e.line, re.split(" is not | needs a", e.message)[0]) for e in result.errors] == [
        (1, "airflow.sdk.NoSuchName"),
        (2, "airflow.providers.amazon.aws.operators.glue.GlueJobOperator"),
        (4, "The argument run_as_user of default_args"),
        (9, "The argument allowed_run_types of DAG"),
        (11, "@task.mainframe"),
        (15, "The argument run_as_user of a task"),
    ]
    assert (result.graphs, result.warnings) == ((), ())


def test_a_project_with_no_dags_is_told_so(tmp_path):
    assert "no dags/ folder" in load_project(tmp_path, Settings()).errors[0].message
    assert "no DAGs" in load(tmp_path, {"notes.txt": ""}).warnings[0].message


def test_a_template_in_a_file_is_read_for_intervals_and_for_removed_names(tmp_path):
    source = """
        from airflow.sdk import DAG
        from tidegate.operators import BashOperator
        with DAG("d", schedule="@daily", user_defined_macros={"prev_ds": "mine"}):
            BashOperator(task_id="a", bash_command="load.sh")
            BashOperator(task_id="b", bash_command="old.sh")
            BashOperator(task_id="c", bash_command="echo {{ prev_ds }} execution_date")
    """
    scripts = {"load.sh": "echo {{ data_interval_start }}", "old.sh": "echo {{ execution_date }}"}
    loaded = load(tmp_path, {"d.py": source, **scripts})
    [warning], [error] = loaded.warnings, loaded.errors
    assert (warning.line, "reads data_interval_start" in warning.message) == (4, True)
    assert (error.line, "removed. Use logical_date" in error.message) == (5, True)
