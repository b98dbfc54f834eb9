import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.e2e.harness import TIDEGATE, tidegate

pytestmark = pytest.mark.slow


@contextmanager
def worker(dev):
    command = [TIDEGATE, "worker", "--project", dev.project, "--concurrency=2", "--heartbeat=1"]
    with subprocess.Popen(command) as process:
        try:
            yield process
            # The last poll of a killed worker would take the next test's message.
            process.terminate()
            process.wait(60)
        finally:
            process.kill()


def started(stack, folder, try_number):
    """The id of the process in which that try runs."""
    file = folder / f"try-{try_number}"
    return stack.wait_until(lambda: file.exists() and file.read_text(), f"try {try_number}")


def ended(stack, run):
    def look():
        return (state := stack.of_run(run)["state"]) in ("success", "failed") and state

    return stack.wait_until(look, "the run to end")


def test_one_dag_passes_xcoms_and_publishes_assets_on_all_three_executors(dev, stack):
    with worker(dev):
        stack.trigger("three_executors")
        [run] = stack.wait_for_runs("three_executors", 1)
    first, queue_role, container_role = stack.returned(run, "in_container")
    assert first == "lambda"
    assert queue_role == container_role
    assert "WorkersProfiledefault" in queue_role
    [consumer] = stack.wait_for_runs("after_three_executors", 1)
    assert len(stack.consumed(consumer)) == 3


def test_killing_a_queue_worker_mid_task_ends_the_task_and_loses_nothing(dev, stack, tmp_path):
    published = len(stack.events("held_result"))
    run = stack.trigger("held_on_queue", conf={"folder": str(tmp_path)})
    with worker(dev) as doomed:
        process = started(stack, tmp_path, 1)
        doomed.kill()
    stack.wait_until(lambda: not Path("/proc", process).exists(), "the task to die with it")
    (tmp_path / "go").touch()
    with worker(dev):
        assert ended(stack, run) == "success"
    assert stack.returned(run, "hold") == 2
    assert len(stack.events("held_result")) == published + 1


def test_clearing_a_queue_task_kills_its_process(dev, stack, tmp_path):
    run = stack.trigger("held_on_queue", conf={"folder": str(tmp_path)})
    with worker(dev):
        process = started(stack, tmp_path, 1)
        stack.api.post(f"/dags/held_on_queue/dagRuns/{run['dag_run_id']}/clear", {"dry_run": False})
        stack.wait_until(lambda: not Path("/proc", process).exists(), "the first try to end")
        (tmp_path / "go").touch()
        assert ended(stack, run) == "success"
    assert stack.returned(run, "hold") == 2


def test_cancelling_a_run_stops_its_tasks_on_all_three_executors(dev, stack, tmp_path):
    folders = [tmp_path / executor for executor in ("lambda", "queue", "container")]
    for folder in folders:
        folder.mkdir()
    run = stack.trigger("endless_everywhere", conf={"folder": str(tmp_path)})
    with worker(dev):
        processes = [Path("/proc", started(stack, folder, 1)) for folder in folders]
        stack.api.patch(
            f"/dags/endless_everywhere/dagRuns/{run['dag_run_id']}", {"state": "failed"}
        )
        stack.wait_until(lambda: not any(map(Path.exists, processes)), "the tries to end")
    assert [(folder / "on_kill").exists() for folder in folders] == [True] * 3


def test_a_worker_that_is_told_to_stop_finishes_its_task_first(dev, stack, tmp_path):
    run = stack.trigger("held_on_queue", conf={"folder": str(tmp_path)})
    with worker(dev) as draining:
        started(stack, tmp_path, 1)
        draining.terminate()
        (tmp_path / "go").touch()
        assert draining.wait(60) == 0
    assert ended(stack, run) == "success"
    assert stack.returned(run, "hold") == 1


def test_a_container_that_dies_silently_fails_its_try(stack, tmp_path):
    stack.trigger("dying_container", conf={"folder": str(tmp_path)})
    [run] = stack.wait_for_runs("dying_container", 1, state="failed")
    assert stack.tasks(run)["die"]["try_number"] == 1
    assert (tmp_path / "started").exists()


def test_a_worker_for_a_profile_without_a_queue_names_those_that_have_one(dev):
    done = tidegate("worker", "--project", dev.project, "--profile", "gpu")
    assert done.returncode == 1
    assert "Give --profile one of: default" in done.stderr
