"""A project with large requirements and a short time-out, which the shared stack must not have."""

import shutil
from pathlib import Path

import pytest

from tests.e2e.harness import running_dev

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    project = tmp_path_factory.mktemp("heavy") / "project"
    shutil.copytree(Path(__file__).with_name("heavy_project"), project)
    with running_dev(project, "--no-sweep") as dev:
        # It sleeps while the other test runs.
        dev.stack.trigger("too_slow")
        yield dev.stack


def test_a_project_that_requires_pandas_and_pyarrow_writes_parquet(stack):
    run = stack.wait_for_end(stack.trigger("parquet"))

    assert run["state"] == "success", stack.log(run, "write")
    stored = stack.s3.get_object(Bucket=stack.buckets["lake"], Key="sales.parquet")
    assert stored["Body"].read(4) == b"PAR1"
    assert stack.returned(run, "total") == {"Asia": 4, "Europe": 2}


def test_a_worker_that_runs_out_of_time_keeps_its_log(stack):
    [run] = stack.wait_for_runs("too_slow", 1, "failed")

    tasks = stack.tasks(run)
    for name in ("interruptible", "stuck"):
        assert tasks[name]["state"] == "failed"
        assert "starting on the rows" in stack.log(run, name)
        assert "its worker's time is up" in tasks[name]["error"]
    assert "time.sleep(600)" in stack.log(run, "interruptible")
