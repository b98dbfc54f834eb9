"""One stack whose profiles pin old libraries, need more than a function holds, and run long."""

import shutil
from pathlib import Path

import pytest

from tests.e2e.harness import running_dev, tidegate

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    project = tmp_path_factory.mktemp("packages") / "project"
    shutil.copytree(Path(__file__).with_name("packages_project"), project)
    with running_dev(project, "--no-sweep") as dev:
        yield dev


def succeeded(stack, dag_id):
    run = stack.wait_for_end(stack.trigger(dag_id), timeout=180)
    assert run["state"] == "success", [each["error"] for each in stack.tasks(run).values()]
    return run


def test_a_teams_pins_of_our_own_libraries_win_in_its_tasks(dev):
    run = succeeded(dev.stack, "pins")
    for task_id in ("on_lambda", "in_a_container"):
        assert dev.stack.returned(run, task_id) == ["1.10.22", "2.0.7", "0.45"]


def test_they_win_in_tidegate_run_too(dev):
    done = tidegate("run", "pins", "--project", dev.project)
    assert done.returncode == 0, done.stderr
    assert "pydantic is 1.10.22" in done.stdout


def test_a_lambda_task_uses_packages_that_no_function_holds(dev):
    run = succeeded(dev.stack, "large")
    total, megabytes = dev.stack.returned(run, "total")
    assert total == 7
    assert megabytes > 250


def test_a_virtualenv_is_built_at_the_deploy_and_its_pins_win_over_the_projects(dev):
    run = succeeded(dev.stack, "virtualenv")
    assert dev.stack.returned(run, "older") == ["0.40", "1.10.22"]
    assert "that the deploy has built" in dev.stack.log(run, "older")


def test_a_try_that_runs_out_of_time_is_repeated_in_a_container_with_no_retry(dev):
    run = succeeded(dev.stack, "long")
    assert dev.stack.returned(run, "work") == 2
    assert "its worker's time is up" in dev.stack.log(run, "work", try_number=1)
