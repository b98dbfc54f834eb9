"""What `check` says of a home that has many troubles at once."""

import json

import pytest
from typer.testing import CliRunner

from tests.support.projects import IMPORTS, one_task_dag, write
from tidegate_cli.app import app

FILES = {
    "tidegate.toml": "start_paused = true",
    "dags/fine.py": "import apart, later\n" + one_task_dag("fine", "is_paused_upon_creation=False"),
    "plugins/alerts.py": "import no_such_chat_client\n",
    **{f"dags/uses_{n}.py": "import alerts\n" + one_task_dag(f"uses_{n}") for n in "abc"},
    "utils/dates.py": "",
    "include/training.py": "import only_in_the_virtualenv",
    "include/lazy.py": "import no_such_package",
    "plugins/later.py": "def work():\n    import include.lazy",
    "plugins/apart.py": "# For @task.virtualenv\ndef work():\n    import include.training",
    "dags/unshipped.py": "from utils import dates\n" + one_task_dag("unshipped"),
    "dags/old.py": """
        from airflow.sdk import DAG
        from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
        with DAG("old"):
            TriggerDagRunOperator(task_id="t", trigger_dag_id="fine", execution_date="{{ ds }}")
    """,
    "dags/query.py": """
        from airflow.sdk import DAG, BaseOperator
        class Query(BaseOperator):
            def __init__(self, *, location, **kwargs):
                super().__init__(**kwargs)
                self.location = location
            def execute(self, context): ...
        with DAG("query"): Query(task_id="t", location="us-east-1", pool="nope")
    """,
    "dags/disk.py": IMPORTS
    + """from airflow.providers.standard.operators.bash import BashOperator
FILE, SCRIPT = "/tmp/sales.csv", "/opt/airflow/dags/run.sh"
def scratch(): open("/tmp/scratch", "w")
@task
def download():
    path = f"/tmp/{1}.json"
    return path
with DAG("disk"):
    task(lambda: open(FILE, "w"), task_id="write")() >> BashOperator(
        task_id="read", bash_command="wc /tmp/sales.csv")
    download() >> task(scratch, task_id="a")() >> task(scratch, task_id="b")()
""",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("home")
    write(project, FILES)
    return project


def check(project, *options):
    done = CliRunner().invoke(app, ["check", "--project", str(project), *options])
    assert done.exit_code == 1
    return done.stdout


@pytest.fixture(scope="module")
def report(project):
    return json.loads(check(project, "--json"))


def said(problems, file):
    return [problem["message"] for problem in problems if problem["file"] == file]


def test_each_dag_file_is_either_listed_or_failed(report):
    listed = {dag["file"] for dag in report["dags"]}
    failed = {error["file"] for error in report["errors"]} - {"plugins/alerts.py"}
    assert listed >= {"dags/fine.py", "dags/disk.py"}
    assert sorted([*listed, *failed]) == sorted(name for name in FILES if name.startswith("dags/"))


@pytest.mark.parametrize(
    ("file", "advice"),
    [
        ("dags/uses_b.py", "In plugins/alerts.py:1: ModuleNotFoundError"),
        ("dags/unshipped.py", 'Add "utils" to include'),
        ("dags/old.py", "Use logical_date="),
        ("dags/fine.py", "starts in spite of start_paused"),
        ("dags/query.py", "nope"),
    ],
)
def test_a_file_is_told_its_own_cause(report, file, advice):
    [message] = said(report["errors"] + report["warnings"], file)
    assert advice in message


def test_paths_that_worked_on_one_airflow_worker_are_warned_of(report):
    assert sorted(message[:46] for message in said(report["warnings"], "dags/disk.py")) == [
        "A worker has no /opt/airflow. Start the path f",
        "Task download returns a path in /tmp, but task",
        "Task write and task read both use /tmp/sales.c",
    ]


def test_a_package_that_only_a_task_imports_is_missed_unless_that_task_has_its_own(report):
    [message] = said(report["warnings"], "include/lazy.py")
    assert "There is no module no_such_package" in message
    assert said(report["warnings"], "include/training.py") == []


def test_the_cause_with_the_most_files_comes_first_and_the_count_last(project):
    lines = check(project).splitlines()
    first = next(number for number, line in enumerate(lines) if line.startswith("error"))
    assert lines[first].startswith("error in 3 files: ModuleNotFoundError")
    assert "dags/uses_a.py:1  in plugins/alerts.py:1" in "\n".join(lines[first:])
    assert lines[-1] == "2 of 8 DAG files are ready"
