"""Clearing, marking and cancelling, through Airflow's routes."""

from tidegate_cli.client.api import run_route

TASKS = ("extract", "transform", "load")


def tries_when_it_ends(stack, run, state):
    assert stack.wait_for_end(run)["state"] == state
    tasks = stack.tasks(run)
    return [tasks[name]["try_number"] for name in TASKS]


def test_a_task_is_cleared_with_its_downstream_and_then_the_whole_run(stack):
    run = stack.trigger("mended")
    assert tries_when_it_ends(stack, run, "failed") == [1, 1, 0]

    chosen = {"dag_run_id": run["dag_run_id"], "task_ids": ["transform"]}
    stack.api.post(
        "/dags/mended/clearTaskInstances", chosen | {"include_downstream": True, "dry_run": False}
    )
    assert tries_when_it_ends(stack, run, "success") == [1, 2, 1]

    stack.api.post(run_route(run, "clear"), {"dry_run": False})
    assert tries_when_it_ends(stack, run, "success") == [2, 3, 2]
    assert stack.returned(run, "load") == 2
    assert "ValueError: Not yet" in stack.log(run, "transform", 1)


def test_marking_a_failed_task_a_success_lets_the_run_go_on(stack):
    run = stack.wait_for_end(stack.trigger("mended"))

    stack.api.patch(run_route(run, "taskInstances", "transform"), {"new_state": "success"})

    assert tries_when_it_ends(stack, run, "success") == [1, 1, 1]


def test_cancelling_a_run_ends_its_execution_and_skips_what_is_left(stack):
    run = stack.trigger("held_up")
    stack.wait_until(
        lambda: stack.tasks(run).get("transform", {}).get("state") == "up_for_retry", "the delay"
    )
    assert stack.running_executions("held_up")

    cancelled = stack.api.patch(run_route(run), {"state": "failed"})

    assert (cancelled["state"], cancelled["error"]) == ("failed", "It was cancelled.")
    assert [stack.tasks(run)[name]["state"] for name in TASKS] == ["success", "failed", "skipped"]
    stack.wait_until(lambda: not stack.running_executions("held_up"), "its execution to stop")
