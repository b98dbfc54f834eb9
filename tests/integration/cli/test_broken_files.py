"""What local mode registers when some files have errors, and what the API then says."""

import pytest

from tests.support.api import Api
from tests.support.projects import one_task_dag
from tidegate.control.jobs.registration import register
from tidegate.loading import load_project
from tidegate.settings import Settings
from tidegate_cli.local.broken_files import around_errors, with_errors

SETTINGS = Settings(dags_folder="airflow/dags")
HELPED = "from names import RETRIES\n" + one_task_dag("helped", "", "retries=RETRIES")


@pytest.fixture
def save(tmp_path):
    """Writes files, and gives the release that local mode goes on with."""
    releases = [None]

    def save(**files):
        (tmp_path / "airflow/dags").mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (tmp_path / f"airflow/dags/{name}.py").write_text(text)
        loaded = load_project(tmp_path, SETTINGS)
        release = loaded.release or around_errors(tmp_path, SETTINGS, [], loaded, releases[-1])
        releases.append(with_errors(release, loaded.errors))
        return releases[-1]

    return save


def retries(release):
    return {dag_id: release.graph(dag_id).tasks[0].retries for dag_id in release.manifest.dags}


def test_a_broken_file_stays_as_it_last_loaded_and_the_others_change(save):
    first = save(a=one_task_dag("a"), b=one_task_dag("b"), never=one_task_dag("never") + "(")
    assert retries(first) == {"a": 0, "b": 0}

    api = Api()
    release = save(a=one_task_dag("a", "", "retries=1 +"), b=one_task_dag("b", "", "retries=2"))
    register(api.services, release)

    assert retries(release) == {"a": 0, "b": 2}
    errors = api.get("/importErrors")["import_errors"]
    assert [(each["filename"], each["line"]) for each in errors] == [
        ("airflow/dags/a.py", 3),
        ("airflow/dags/never.py", 4),
    ]
    assert "SyntaxError" in api.get("/importErrors/1")["stack_trace"]
    assert [(dag["fileloc"], dag["has_import_errors"]) for dag in api.get("/dags")["dags"]] == [
        ("airflow/dags/a.py", True),
        ("airflow/dags/b.py", False),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("helper", ["RETRIES = (", "RENAMED = 3"])
def test_a_helper_that_breaks_a_dag_file_stays_as_it_last_loaded(save, helper):
    save(names="RETRIES = 1", helped=HELPED, other=one_task_dag("other"))

    release = save(names=helper, other=one_task_dag("other", "", "retries=2"))

    assert retries(release) == {"helped": 1, "other": 2}
    assert "airflow/dags/helped.py" in {each.file for each in release.manifest.import_errors}
