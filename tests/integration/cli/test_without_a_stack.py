import json
import shlex
import sys

OWN_TIMETABLE = """\
import pendulum
from tidegate import DAG, task
from tidegate.timetables import DagRunInfo, DataInterval, Timetable


class EveryTenDays(Timetable):
    def infer_manual_data_interval(self, *, run_after):
        return DataInterval(run_after.subtract(days=10), run_after)

    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        print("asked")
        last = last_automated_data_interval
        start = last.end if last else restriction.earliest
        return DagRunInfo.interval(start, start.add(days=10))


with DAG("own", schedule=EveryTenDays(), start_date=pendulum.datetime(2100, 1, 1, tz="Asia/Seoul")):
    task(lambda: 1, task_id="work")()
"""


def test_init_names_the_stack_and_this_python_and_never_overwrites(tidegate, tmp_path):
    project = tmp_path / "2026 Sales_DAGs"

    assert tidegate("init", project.name).code == 0

    assert 'stack = "tidegate-2026-sales-dags"' in (project / "tidegate.toml").read_text()
    app = json.loads((project / "cdk.json").read_text())["app"]
    assert shlex.split(app) == [sys.executable, "-m", "tidegate_infra"]
    (project / "dags/orders.py").unlink()
    again = tidegate("init", project)
    assert (again.code, "already has tidegate.toml, cdk.json" in again.error) == (1, True)
    assert not (project / "dags/orders.py").exists()


def test_init_in_an_airflow_home_adds_no_dag_and_starts_the_teams_paused(tidegate, tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/old.py").write_text("from airflow import DAG\nDAG('old', concurrency=2)\n")

    assert tidegate("init --airflow 2").code == 0

    assert [file.name for file in (tmp_path / "dags").iterdir()] == ["old.py"]
    assert "start_paused = true" in (tmp_path / "tidegate.toml").read_text()
    assert tidegate("check --json").json["errors"] == []


def test_next_reads_the_files_and_evaluates_a_custom_timetable(tidegate, tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/own.py").write_text(OWN_TIMETABLE)

    done = tidegate("next own -n 2 --json")

    assert done.err.startswith(f"Using the files in {tmp_path}")
    assert done.json["timezone"] == "Asia/Seoul"
    assert [(run["data_interval_start"], run["run_after"]) for run in done.json["next_runs"]] == [
        ("2099-12-31T15:00:00Z", "2100-01-10T15:00:00Z"),
        ("2100-01-10T15:00:00Z", "2100-01-20T15:00:00Z"),
    ]


def test_the_project_that_init_writes_runs_in_this_process(tidegate):
    tidegate("init")

    result = tidegate("run count_orders --logical-date 2026-01-31 --json").json

    assert (result["state"], result["logical_date"]) == ("success", "2026-01-31T00:00:00+00:00")
    assert [event["asset"] for event in result["emitted"]] == ["orders"]


def test_check_warns_of_more_memory_than_a_new_account_allows(tidegate, tmp_path):
    tidegate("init")
    (tmp_path / "tidegate.toml").write_text("[profiles.big]\nmemory = 4096\n")

    [warning] = tidegate("check --json").json["warnings"]

    assert (warning["file"], warning["line"]) == ("tidegate.toml", 2)
    assert "3,008 MB" in warning["message"]
