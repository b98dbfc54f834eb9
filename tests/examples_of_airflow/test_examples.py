"""Each of Airflow's example files, taken alone, has Airflow's graph and runs to its states."""

import json
import os
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from tests.examples_of_airflow.left_out import NOT_RUN
from tests.support.recorded import by_instance
from tidegate.loading import load_project
from tidegate.settings import Settings
from tidegate.testing import Simulation

pytestmark = pytest.mark.slow

# Each file that does not load, with a name that its errors must give.
REFUSED = {
    "example_asset_allow_teams": "AssetAccessControl",
    "example_custom_weight": "DecreasingPriorityStrategy",
    "example_workday_timetable": "plugins.workday",
}
RECORDED = json.loads(Path(__file__).with_name("states.json").read_text())
# A file whose DAG starts that of another file.
TRIGGERED = {"example_trigger_controller_dag": "example_trigger_target_dag"}
LONGEST_RUN_MINUTES = 10


@pytest.fixture(scope="module")
def checked(airflow, projects):
    """By the name of each file: what the check made of it, and what Airflow did."""
    packages, _ = airflow
    # Airflow's own requirements serve as the project's.
    return {
        name: (load_project(project, Settings(), [packages]), graphs)
        for name, (project, graphs) in projects.items()
    }


def test_all_but_the_listed_files_load(checked):
    assert len(checked) == 66
    assert {name for name, (result, _) in checked.items() if result.errors} == set(REFUSED)
    assert len(checked) - len(REFUSED) >= 62


def test_a_file_that_loads_has_the_tasks_and_edges_that_airflow_gives_it(checked):
    for name in checked.keys() - REFUSED.keys():
        result, expected = checked[name]
        graphs = {
            graph.dag_id: {task.task_id: list(task.upstream) for task in graph.tasks}
            for graph in result.graphs
        }
        assert graphs == expected, name


@pytest.mark.parametrize("name", REFUSED)
def test_any_other_file_is_refused_by_name_and_with_no_python_error(checked, name):
    messages = [error.message for error in checked[name][0].errors]
    assert any(REFUSED[name] in message for message in messages)
    assert not [message for message in messages if message.split()[0].endswith("Error:")]


@pytest.fixture
def no_sleep(tmp_path, monkeypatch):
    """The examples' commands sleep for over a minute between them."""
    (tmp_path / "sleep").write_text("#!/bin/sh\n")
    (tmp_path / "sleep").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)


def ended(simulation, run):
    for _ in range(LONGEST_RUN_MINUTES):
        [run] = [each for each in simulation.runs(run.dag_id) if each.run_id == run.run_id]
        if run.state in ("success", "failed"):
            break
        simulation.advance(by=timedelta(minutes=1))
    return run


@pytest.mark.usefixtures("no_sleep")
def test_a_file_that_needs_nothing_outside_runs_to_airflows_states(projects, subtests, tmp_path):
    for name in sorted(projects.keys() - REFUSED.keys() - NOT_RUN):
        project, graphs = projects[name]
        if name in TRIGGERED:
            project = shutil.copytree(project, tmp_path / name)
            shutil.copytree(projects[TRIGGERED[name]][0], project, dirs_exist_ok=True)
        simulation = Simulation(project, run_tasks=True, now=RECORDED["recorded_at"])
        for dag_id in graphs:
            with subtests.test(dag_id):
                run = simulation.trigger(dag_id, logical_date=RECORDED["logical_date"])
                run, airflow = ended(simulation, run), RECORDED["runs"][dag_id]
                assert (run.state, run.tasks) == (airflow["state"], by_instance(airflow["states"]))
