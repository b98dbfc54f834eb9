"""What a release left half done, this version finishes. `record.py` says what that was."""

from datetime import UTC, datetime

import pytest

from tests.upgrade.stack import RECORDINGS, Stack

ALL_WAITS_OVER = datetime(2026, 3, 3, 3, 30, tzinfo=UTC)
DAYS = [f"2026-01-0{day}" for day in range(1, 6)]


@pytest.fixture(params=sorted(RECORDINGS.iterdir()), ids=lambda folder: folder.name)
def recording(request):
    return request.param


@pytest.fixture(params=["as_stored", "deployed_again"])
def stack(request, recording):
    stack = Stack.read(recording)
    if request.param == "deployed_again":
        stack.deploy()
    yield stack
    assert stack.alerts.sent == []


def runs(stack, dag_id):
    return stack.get(f"/dags/{dag_id}/dagRuns")["dag_runs"]


def only_run(stack, dag_id):
    """Its path, given that it succeeded."""
    [run] = runs(stack, dag_id)
    assert run["state"] == "success"
    return f"/dags/{dag_id}/dagRuns/{run['dag_run_id']}"


def tries(stack, run):
    found = stack.get(f"{run}/taskInstances")["task_instances"]
    return {each["task_id"]: (each["state"], each["try_number"]) for each in found}


def xcom(stack, run, task_id, key="return_value"):
    return stack.get(f"{run}/taskInstances/{task_id}/xcomEntries/{key}")["value"]


def log(stack, run, task_id):
    return str(stack.get(f"{run}/taskInstances/{task_id}/logs/1")["content"])


def consumed(stack, run):
    events = stack.get(f"{run}/upstreamAssetEvents")["asset_events"]
    return sorted(event["extra"]["n"] for event in events)


def test_a_past_run_reads_with_its_logs_and_xcoms(stack):
    run = "/dags/etl/dagRuns/past"
    assert {each["dag_run_id"] for each in runs(stack, "etl")} == {"past", "ended", "halfway"}
    assert stack.get(run)["state"] == "success"
    assert tries(stack, run) == {"extract": ("success", 1), "load": ("success", 1)}
    assert "Extracted 3 rows" in log(stack, run, "extract")
    assert "Called back for past" in str(stack.get(f"{run}/callbackLogs"))
    assert xcom(stack, run, "extract")["rows"] == 3
    assert xcom(stack, run, "extract", "long") == "tide" * 1100
    assert xcom(stack, run, "load") == [3, 2026, 4400]


def test_a_run_between_two_tasks_goes_on_with_the_stored_xcoms(stack):
    run = "/dags/etl/dagRuns/halfway"
    assert stack.get(run)["state"] == "running"
    stack.settle()
    assert stack.get(run)["state"] == "success"
    assert xcom(stack, run, "load") == [3, 2026, 4400]
    assert log(stack, run, "extract").count("Extracted 3 rows") == 1


def test_a_pending_callback_is_called_once(stack):
    path = "/dags/etl/dagRuns/ended/callbackLogs"
    assert "Called back" not in str(stack.get(path))
    stack.run_until(ALL_WAITS_OVER)
    assert str(stack.get(path)).count("Called back for ended") == 1


def test_a_repeated_dedup_key_gives_the_first_event_and_no_run(stack):
    [first] = stack.get(f"{only_run(stack, 'orders')}/upstreamAssetEvents")["asset_events"]
    repeat = stack.emit("orders", 2, dedup_key="order-1")
    assert (repeat["id"], repeat["extra"]["n"]) == (first["id"], 1)
    assert len(runs(stack, "orders")) == 1

    stack.emit("orders", 3, dedup_key="order-2")
    assert len(runs(stack, "orders")) == 2


def test_the_other_half_of_an_and_gives_one_run_with_both_events(stack):
    stack.settle()
    assert runs(stack, "both") == []
    stack.emit("right", 2)
    # The stored half is used up, so this one waits for another.
    stack.emit("right", 3)
    run = only_run(stack, "both")
    assert consumed(stack, run) == xcom(stack, run, "seen") == [1, 2]


def test_the_last_hour_of_a_day_gives_one_rollup_of_all_its_hours(stack):
    stack.settle()
    assert runs(stack, "rollup") == []
    stack.emit("hours", 23, partition_key="2026-03-02T23")
    stack.run_until(ALL_WAITS_OVER)
    run = only_run(stack, "rollup")
    assert stack.get(run)["partition_key"] == "2026-03-02"
    assert consumed(stack, run) == xcom(stack, run, "seen") == list(range(24))


def test_a_waiting_sensor_is_woken_by_its_signal(stack):
    stack.run_until(ALL_WAITS_OVER)
    assert tries(stack, "/dags/parked/dagRuns/waiting")["wait"] == ("deferred", 1)
    stack.post("/signals", name="go", payload={"rows": 3})
    run = only_run(stack, "parked")
    assert tries(stack, run) == {"wait": ("success", 1), "after": ("success", 1)}
    assert xcom(stack, run, "after") == {"rows": 3}


@pytest.mark.parametrize(
    ("dag_id", "result"),
    [("built_in_trigger", "2026-03-03T01:50:00+00:00"), ("own_trigger", "Hello, tide!")],
)
def test_a_deferred_task_resumes_when_it_was_going_to(stack, dag_id, result):
    stack.run_until(datetime(2026, 3, 3, 1, 49, tzinfo=UTC))
    assert tries(stack, f"/dags/{dag_id}/dagRuns/waiting")["wait"] == ("deferred", 1)
    stack.run_until(datetime(2026, 3, 3, 1, 51, tzinfo=UTC))
    run = only_run(stack, dag_id)
    assert tries(stack, run) == {"wait": ("success", 1), "after": ("success", 1)}
    assert xcom(stack, run, "after") == result


def test_a_backfill_completes_with_each_slot_once(stack):
    def progress():
        [backfill] = stack.get("/backfills", dag_id="daily")["backfills"]
        found = stack.get(f"/backfills/{backfill['id']}")
        return found["slots"], found["started"], found["succeeded"], bool(found["completed_at"])

    assert progress() == (5, 4, 2, False)
    stack.run_until(ALL_WAITS_OVER)
    assert progress() == (5, 5, 5, True)
    made = sorted((run["logical_date"][:10], run["state"]) for run in runs(stack, "daily"))
    assert made == [(day, "success") for day in DAYS]
    assert xcom(stack, only_run(stack, "after_backfill"), "dates") == DAYS


def test_a_schedule_misses_no_tick_and_repeats_none(stack):
    stack.run_until(ALL_WAITS_OVER)
    made = sorted((run["logical_date"], run["state"]) for run in runs(stack, "hourly"))
    assert made == [(f"2026-03-03T0{hour}:00:00Z", "success") for hour in (1, 2, 3)]
