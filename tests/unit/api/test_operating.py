from datetime import timedelta

import pytest

from tests.support.world import FAILURE, dag, in_turn, returning, task
from tidegate import limits
from tidegate.model.lengths import OfXCom
from tidegate.model.manifest import ParamSpec
from tidegate.model.orders import callback_log_folder

RUN = "/dags/etl/dagRuns/r"
TASKS = f"{RUN}/taskInstances"
CLEAR = "/dags/etl/clearTaskInstances"


@pytest.fixture
def api(serve):
    etl = dag(
        "etl",
        task("list"),
        task("copy", "list", expansion=OfXCom("list", "return_value"), pool="db", priority=7),
        task("sum", "copy", execution_timeout=timedelta(seconds=9), group="end"),
        graph={"params": {"size": ParamSpec(default=3)}},
    )
    api = serve(etl, pools={"db": 1}, assets=["sales"])
    api.stack.script["list"] = returning(2)
    return api


def finish(api, run_id="r", **body):
    api.trigger(dag_run_id=run_id, **body)
    api.stack.settle()
    api.stack.orders.clear()


def named(reply):
    return [(each["task_id"], each["map_index"]) for each in reply["task_instances"]]


def test_a_clear_is_a_dry_run_unless_told_otherwise(api):
    finish(api)
    assert api.ok("POST", f"{RUN}/clear", {})["total_entries"] == 4
    assert api.ok("POST", CLEAR, {"only_failed": False})["total_entries"] == 4
    assert api.get(RUN)["state"] == "success"
    cleared = api.ok("POST", f"{RUN}/clear", {"dry_run": False, "note": "again"})
    assert (cleared["state"], cleared["note"]) == ("queued", "again")
    api.stack.settle()
    assert api.stack.ran == ["list", "copy", "copy", "sum"]


def test_one_mapped_instance_is_cleared_with_its_downstream(api):
    finish(api)
    body = {"task_ids": [["copy", 1]], "include_downstream": True, "only_failed": False}
    reply = api.ok("POST", CLEAR, {**body, "dag_run_id": "r", "dry_run": False})
    assert named(reply) == [("copy", 1), ("sum", -1)]
    api.stack.settle()
    assert api.stack.ran == ["copy", "sum"]


def test_a_cleared_instance_shows_no_old_result_and_keeps_its_tries(api):
    finish(api)
    api.ok("POST", f"{RUN}/clear", {"dry_run": False})
    shown = api.get(f"{TASKS}/list")
    assert (shown["start_date"], shown["end_date"]) == (None, None)
    assert api.get(f"{TASKS}/list/xcomEntries")["xcom_entries"] == []
    assert api.get(f"{TASKS}/copy/listMapped")["task_instances"] == []
    for path in ("list", "copy/1"):
        [made] = api.get(f"{TASKS}/{path}/tries")["task_instances"]
        assert (made["try_number"], made["state"]) == (1, "success")
    assert api.send("GET", f"{TASKS}/copy/logs/1", map_index=1)[0] == 200


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"start_date": "2026-01-02", "end_date": "2026-01-03"}, ["2", "3"]),
        ({"dag_run_id": "2", "include_past": True}, ["1", "2"]),
        ({"dag_run_id": "3", "include_future": True}, ["3", "4"]),
    ],
)
def test_failed_tasks_are_cleared_across_dates(api, body, expected):
    api.stack.script["sum"] = FAILURE
    for day in "1234":
        finish(api, day, logical_date=f"2026-01-0{day}")
    api.ok("POST", CLEAR, {**body, "dry_run": False})
    api.stack.settle()
    assert sorted(order.run_id for order in api.stack.orders) == expected


def test_marking_a_failed_task_a_success_lets_its_run_go_on(api):
    api.stack.script["copy"] = in_turn({"state": "success"}, FAILURE)
    finish(api)
    body = {"new_state": "success"}
    assert named(api.ok("PATCH", f"{TASKS}/copy/dry_run", body)) == [("copy", 1)]
    assert api.get(RUN)["state"] == "failed"
    [marked] = api.ok("PATCH", f"{TASKS}/copy/1", body)["task_instances"]
    api.stack.settle()
    assert (marked["state"], api.get(RUN)["state"]) == ("success", "success")
    assert api.stack.ran == ["sum"]


def test_marking_a_run_failed_cancels_it(api):
    api.stack.tasks_take(minutes=1)
    finish(api)
    api.ok("PATCH", RUN, {"state": "failed", "note": "wrong input"}, update_mask="note")
    run = api.ok("PATCH", RUN, {"state": "failed"})
    assert (run["error"], run["note"]) == ("It was cancelled.", "wrong input")
    api.stack.pass_time(minutes=5)
    assert api.stack.ran == []


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("PATCH", RUN, {"state": "queued", "note": "x"}, 400),
        ("PATCH", f"{TASKS}/list", {"new_state": "running"}, 422),
        ("PATCH", f"{TASKS}/copy/5", {"new_state": "failed"}, 404),
        ("POST", CLEAR, {"task_ids": ["lisst"]}, 404),
        ("POST", CLEAR, {"task_ids": []}, 422),
        ("POST", CLEAR, {"only_failed": True, "only_running": True}, 422),
        ("POST", CLEAR, {"start_date": "2026-02-01", "end_date": "2026-01-01"}, 422),
        ("POST", CLEAR, {"dag_run_id": "r", "include_past": True}, 400),
    ],
)
def test_a_bad_request_changes_nothing(api, method, path, body, status):
    finish(api)
    before = api.get(RUN)
    assert api.send(method, path, body)[0] == status
    assert api.get(RUN) == before


def test_a_pool_shows_its_use_and_a_task_what_it_waits_for(api):
    api.stack.tasks_take(minutes=1)
    finish(api, "first")
    finish(api)
    api.stack.pass_time(seconds=90)
    [pool] = api.get("/pools")["pools"]
    assert (pool["occupied_slots"], pool["open_slots"], pool["scheduled_slots"]) == (1, 0, 1)
    assert api.get("/pools/db") == pool
    listed = api.get("/dags/etl/dagRuns/~/taskInstances", pool="db")["task_instances"]
    assert sum("db" in (each["waiting_for"] or "") for each in listed) == 1


def test_a_dag_shows_its_params_and_how_its_tasks_run(api):
    assert api.get("/dags/etl/details")["params"]["size"]["value"] == 3
    copy, _, total = api.get("/dags/etl/tasks")["tasks"]
    assert (copy["is_mapped"], copy["pool"], copy["priority_weight"]) == (True, "db", 7)
    assert (total["execution_timeout"]["seconds"], total["task_group_id"]) == (9, "end")


def test_the_log_of_the_callbacks_of_a_run_can_be_read(api):
    finish(api)
    api.services.blobs.put(f"{callback_log_folder('etl', 'r')}1.log", b"called\n")
    assert api.get(f"{RUN}/callbackLogs")["content"] == [{"event": "called"}]


def test_a_posted_extra_has_the_whole_limit(api):
    full = "x" * (limits.EXTRA_BYTES - len('{"a":""}'))
    assert api.emit(extra={"a": full})["extra"]["a"] == full
    body = {"asset_name": "sales", "extra": {"a": f"{full}x"}}
    assert api.send("POST", "/assets/events", body)[0] == 422


def test_a_posted_key_does_not_collide_with_that_of_a_watcher(api):
    watched = api.stack.emit("sales", dedup_key="s3://lake/a#1")
    assert api.emit(dedup_key="s3://lake/a#1")["id"] != watched
