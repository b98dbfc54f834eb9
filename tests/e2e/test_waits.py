import json
import time

from tidegate_cli.client.api import route

PUSHED = ("key", "signal", "event", "asset", "run")


def wait_for_states(stack, run, state, count):
    def reached():
        tasks = stack.of_run(run, "taskInstances")["task_instances"]
        return [task["state"] for task in tasks] == [state] * count

    stack.wait_until(reached, f"{count} tasks of {run['dag_id']} to be {state}")


def make_it_all_happen(stack, run_id, date):
    stack.put("sales", f"waits/{run_id}.csv")
    stack.api.post("/signals", {"name": f"waits-{run_id}", "payload": {"rows": 3}})
    entries = [
        {"Source": "waits", "DetailType": "done", "Detail": json.dumps({"run": run})}
        for run in ("another", run_id)
    ]
    stack.client("events").put_events(Entries=entries)
    stack.emit("waits_orders")
    return stack.trigger("waits_other", logical_date=date)


def test_each_pushed_sensor_is_woken_by_its_event_or_finds_that_it_came_first(stack):
    run = stack.trigger("waits_pushed", dag_run_id="after", logical_date="2026-01-01T00:00:00Z")
    wait_for_states(stack, run, "deferred", len(PUSHED))
    make_it_all_happen(stack, "after", "2026-01-01T00:00:00Z")
    stack.wait_for_runs("waits_pushed", 1)
    assert stack.returned(run, "signal") == {"rows": 3}
    assert stack.returned(run, "event")["detail"] == {"run": "after"}

    make_it_all_happen(stack, "before", "2026-01-02T00:00:00Z")
    stack.wait_for_runs("waits_other", 2)
    stack.trigger("waits_pushed", dag_run_id="before", logical_date="2026-01-02T00:00:00Z")
    stack.wait_for_runs("waits_pushed", 2)


def test_a_task_waits_for_a_triggered_run_whose_sensors_poll(stack):
    parent = stack.trigger("waits_parent")
    [child] = stack.wait_until(lambda: stack.runs("waits_child"), "the triggered run")
    wait_for_states(stack, child, "up_for_reschedule", 2)
    wait_for_states(stack, parent, "deferred", 1)
    stack.put("sales", "polled/flag")
    stack.wait_for_runs("waits_parent", 1)
    assert stack.returned(child, "call") == 1


def test_waiting_sensors_make_no_transition_and_each_resumes_once(stack):
    run = stack.trigger("waits_crowd")
    machine = stack.client("stepfunctions")

    def histories():
        found = {}
        for each in stack.executions():
            arn = each["executionArn"]
            if "waits_crowd" in machine.describe_execution(executionArn=arn)["input"]:
                found[arn] = len(machine.get_execution_history(executionArn=arn)["events"])
        return found

    def at_rest():
        before = histories()
        wait_for_states(stack, run, "deferred", 8)
        time.sleep(3)
        return before and before == histories()

    stack.wait_until(at_rest, "three seconds with no transition", timeout=60)
    stack.api.post("/signals", {"name": "waits-crowd", "payload": {}})
    stack.wait_for_runs("waits_crowd", 1)
    for index in range(8):
        path = route("dags", "waits_crowd", "dagRuns", run["dag_run_id"], "taskInstances", "parked")
        log = json.dumps(stack.api.get(f"{path}/logs/1", map_index=index))
        assert log.count("The task succeeded") == 1


def test_a_users_own_operator_defers_to_their_own_trigger(stack):
    run = stack.trigger("waits_own")
    stack.wait_for_runs("waits_own", 1)
    assert stack.returned(run, "greet") == "Hello, tide!"
