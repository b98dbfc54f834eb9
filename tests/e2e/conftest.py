"""The one stack that the end-to-end tests share.

`test_TOPIC.py` has its DAGs in `project/dags/TOPIC.py`. Only the files of the chosen tests are
deployed, so `pytest tests/e2e/test_TOPIC.py` is quick. The sweep is off: whatever happens, the
main path did it. `--endpoint-url` and `--aws-account` put it elsewhere: see docs/verification.md.
"""

import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.e2e.harness")

from tests.e2e.account import deployed_to_account  # noqa: E402
from tests.e2e.harness import EXAMPLE, GRAPHS, running_dev  # noqa: E402
from tests.e2e.schedules import recording_schedules  # noqa: E402

PROJECT = Path(__file__).with_name("project")


def pytest_collection_modifyitems(items):
    # Its DAG ticks while the other tests run.
    items.sort(key=lambda item: item.path.name == "test_every_minute.py")


@pytest.fixture(scope="session")
def shared_project(request, tmp_path_factory):
    topics = {
        item.path.stem.removeprefix("test_")
        for item in request.session.items
        if item.path.parent == PROJECT.parent
    }
    project = tmp_path_factory.mktemp("shared") / "project"
    shutil.copytree(PROJECT, project)
    for file in (project / "dags").glob("*.py"):
        if file.stem not in topics:
            file.unlink()
    shutil.copy(GRAPHS, project / "dags")
    if "example" in topics:
        shutil.copytree(EXAMPLE / "dags", project / "dags", dirs_exist_ok=True)
    return project


@pytest.fixture(scope="session")
def dev(request, shared_project):
    url = request.config.getoption("endpoint_url")
    elsewhere = ["--endpoint-url", url] if url else []
    with (
        running_dev(shared_project, "--no-sweep", *elsewhere) as dev,
        recording_schedules(dev.stack) as schedules,
    ):
        dev.schedules = schedules
        yield dev


@pytest.fixture(scope="session")
def stack(request, shared_project):
    if account := request.config.getoption("aws_account"):
        url = request.config.getoption("endpoint_url")
        with deployed_to_account(shared_project, account, url) as stack:
            yield stack
    else:
        yield request.getfixturevalue("dev").stack
