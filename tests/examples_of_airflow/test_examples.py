"""Each of Airflow's example files, checked alone, has Airflow's graph or is refused by name."""

import shutil

import pytest

from tidegate.loading import load_project
from tidegate.settings import Settings

pytestmark = pytest.mark.slow

# Each file that does not load, with a name that its errors must give.
REFUSED = {
    "example_asset_allow_teams": "AssetAccessControl",
    "example_custom_weight": "weight_rule",
    "example_hitl_operator": "HITLOperator",
    "example_hitl_request_input": "request_input",
    "example_workday_timetable": "plugins.workday",
}


@pytest.fixture(scope="module")
def checked(airflow, tmp_path_factory):
    """By the name of each file: what the check made of it, and what Airflow did."""
    packages, graphs = airflow
    results = {}
    for file, expected in graphs.items():
        source, project = packages / file, tmp_path_factory.mktemp("example")
        (project / "dags").mkdir()
        shutil.copy(source, project / "dags")
        if source.with_name("sql").is_dir():
            shutil.copytree(source.with_name("sql"), project / "dags" / "sql")
        # Airflow's own requirements serve as the project's.
        results[source.stem] = load_project(project, Settings(), [packages]), expected
    return results


def test_all_but_the_listed_files_load(checked):
    assert len(checked) == 66
    assert {name for name, (result, _) in checked.items() if result.errors} == set(REFUSED)
    assert len(checked) - len(REFUSED) >= 55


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
