from datetime import timedelta

import pytest

from tests.support.world import FAILURE, SUCCESS, all_of, asset, dag, task
from tidegate.model.conditions import OnAsset
from tidegate.model.manifest import AliasSpec, AssetSpec, S3Watcher, TaskRef, alias_id

ORDERS = f"/assets/{asset('orders').id}"
ERP = "arn:aws:sts::123456789012:assumed-role/erp/job-7"
WATCHED = (S3Watcher(name="uploads", bucket="lake", key="orders"),)
LISTED = [{"bucket": "lake", "key": key, "etag": '"e1"'} for key in ("orders/1.csv", "other")]


def orders(**settings):
    return [AssetSpec(ref=asset("orders"), **settings)]


def fate(api, event):
    found = api.get(f"/assets/events/{event['id']}/deliveries")["deliveries"]
    return [(one["state"], one["reason"]) for one in found]


@pytest.fixture
def checked(serve):
    api = serve(dag("report", on="orders"), assets=orders(checks_file="dags.py"))
    api.stack.worker_calls["check"] = lambda order: {"failure": "It has no rows."}
    return api


def test_a_quarantined_event_is_pending_until_it_is_released(checked):
    api, event = checked, checked.emit("orders")
    assert fate(api, event) == [("pending", "The event is being checked.")]
    api.stack.settle()
    assert fate(api, event) == [("pending", "The event is quarantined: It has no rows.")]
    [held] = api.get("/assets/events", status="quarantined")["asset_events"]
    assert (held["id"], held["reason"]) == (event["id"], "It has no rows.")

    released = api.ok("POST", f"/assets/events/{event['id']}/release")
    assert released["decided_by"] == "arn:aws:iam::123456789012:role/analyst"
    assert fate(api, event) == [("pending", "The event is on its way.")]
    api.stack.settle()
    assert fate(api, event) == [("consumed", None)]
    assert api.get("/assets/events", status="quarantined")["asset_events"] == []
    assert api.send("POST", f"/assets/events/{event['id']}/release")[0] == 409


def test_a_retracted_event_is_dropped_with_the_reason_given(checked):
    api, event = checked, checked.emit("orders")
    path = f"/assets/events/{event['id']}/retract"
    assert api.send("POST", path, {"reason": " "})[0] == 422
    assert api.ok("POST", path, {"reason": "Wrong day."})["status"] == "retracted"
    api.stack.settle()
    assert fate(api, event) == [("dropped", "The event was retracted: Wrong day.")]
    assert api.get("/assets/events", status="retracted")["total_entries"] == 1


def test_a_dag_deployed_after_an_event_is_owed_nothing_until_a_replay_names_it(serve):
    api = serve(assets=orders())
    event = api.emit("orders")
    api.stack.pass_time(minutes=1)
    api.stack.deploy(dag("report", on="orders"), assets=orders())
    assert fate(api, event) == []
    api.ok("POST", f"/assets/events/{event['id']}/replay", {"dag_id": "report"})
    api.stack.settle()
    assert fate(api, event) == [("consumed", None)]


def test_a_failed_runs_events_are_replayed_once_and_keep_their_history(serve):
    api = serve(dag("report", on="orders"), assets=orders())
    api.stack.script["work"] = FAILURE
    event = api.emit("orders")
    api.stack.settle()
    [failed] = api.get("/dags/~/dagRuns", state="failed")["dag_runs"]
    api.stack.script["work"] = SUCCESS

    path = f"/dags/report/dagRuns/{failed['dag_run_id']}/replay"
    [delivery] = api.ok("POST", path)["deliveries"]
    api.stack.settle()
    assert [past["run_id"] for past in delivery["earlier"]] == [failed["dag_run_id"]]
    runs = api.get(f"/assets/events/{event['id']}")["created_dagruns"]
    assert [run["state"] for run in runs] == ["failed", "success"]
    assert api.send("POST", path)[0] == 409


def test_queued_events_are_listed_by_asset_and_can_be_dropped_and_replayed(serve):
    api = serve(dag("report", on=all_of("orders", "rates")), assets=["orders", "rates"])
    first = api.emit("orders")
    api.stack.pass_time(minutes=1)
    second = api.emit("orders")
    api.stack.settle()
    for path in (ORDERS, "/dags/report/assets"):
        [queued] = api.get(f"{path}/queuedEvents")["queued_events"]
        assert (queued["dag_id"], queued["created_at"]) == ("report", first["timestamp"])
    assert api.get(f"/dags/report{ORDERS}/queuedEvents") == queued

    path = f"{ORDERS}/queuedEvents"
    assert api.send("DELETE", path, before=second["timestamp"]) == (204, None)
    assert api.send("DELETE", path, before=second["timestamp"])[0] == 404
    assert [fate(api, event)[0][0] for event in (first, second)] == ["dropped", "pending"]
    api.ok("POST", f"/assets/events/{first['id']}/replay")
    assert fate(api, first) == [("pending", None)]


def test_materialize_runs_the_producer_with_or_without_a_body(serve):
    api = serve(dag("etl", task("load", outlets=["orders"])))
    assert api.ok("POST", f"{ORDERS}/materialize")["run_type"] == "asset_materialization"
    api.stack.pass_time(minutes=1)
    run = api.ok("POST", f"{ORDERS}/materialize", {"partition_key": "eu"})
    assert (run["dag_id"], run["partition_key"]) == ("etl", "eu")


def test_reconcile_emits_once_for_a_watched_object_with_no_event(serve):
    api = serve(dag("report", on="orders"), assets=orders(watchers=WATCHED))

    def missing(emit):
        found = api.ok("POST", f"{ORDERS}/reconcile", {"objects": LISTED, "emit": emit})["missing"]
        return [(one["key"], one["event_id"] is not None) for one in found]

    assert missing(emit=False) == [("orders/1.csv", False)]
    assert missing(emit=True) == [("orders/1.csv", True)]
    assert missing(emit=True) == []
    [event] = api.get("/assets/events")["asset_events"]
    assert event["object_version"] == "e1"


def test_a_caller_outside_publishers_gets_403_and_causes_nothing(serve):
    guarded = orders(
        publishers=("arn:aws:iam::*:role/erp",),
        watchers=WATCHED,
        producers=(TaskRef(dag_id="etl", task_id="work"),),
    )
    api = serve(dag("etl"), dag("report", on="orders"), assets=guarded)
    api.stack.script["work"] = FAILURE
    outsider, api.caller = api.caller, ERP
    event = api.emit("orders")
    assert event["created_by"] == "arn:aws:iam::123456789012:role/erp"
    api.stack.settle()
    [run] = api.stack.runs("report")

    api.caller, before = outsider, dict(api.stack.store.records)
    for path, body in [
        ("/assets/events", {"asset_name": "orders"}),
        (f"/assets/events/{event['id']}/release", None),
        (f"/assets/events/{event['id']}/retract", {"reason": "No."}),
        (f"/assets/events/{event['id']}/replay", None),
        (f"/dags/report/dagRuns/{run.run_id}/replay", None),
        (f"{ORDERS}/materialize", None),
        (f"{ORDERS}/reconcile", {"objects": LISTED, "emit": True}),
    ]:
        status, reply = api.send("POST", path, body)
        assert (status, "role/analyst is not among" in reply["detail"]) == (403, True), path
    assert api.send("POST", f"{ORDERS}/reconcile", {"objects": LISTED})[0] == 200
    assert api.stack.store.records == before


@pytest.mark.parametrize(
    ("pattern", "caller", "status"),
    [
        ("arn:aws:iam::123456789012:role/er*", ERP, 200),
        ("arn:aws:iam::123456789012:*", ERP, 200),
        ("arn:aws:iam::*:role/service-role/erp", ERP, 200),
        ("arn:aws:sts::*:assumed-role/erp/*", ERP, 200),
        ("arn:aws:iam::*:user/ops/*", "arn:aws:iam::123456789012:user/ops/kim", 200),
        ("arn:aws:iam::999999999999:role/erp", ERP, 403),
        ("arn:aws:iam::*:role/team/*", ERP, 403),
        ("arn:aws:iam::*:role/job-7", ERP, 403),
        ("arn:aws:iam::*:role/erp", "arn:aws:iam::123456789012:user/x:role/erp", 403),
        ("*", None, 403),
    ],
)
def test_publishers_are_matched_on_account_and_role(serve, pattern, caller, status):
    api = serve(assets=orders(publishers=(pattern,)))
    api.caller = caller
    assert api.send("POST", "/assets/events", {"asset_name": "orders"})[0] == status


def test_an_asset_is_late_until_an_event_comes(serve):
    api = serve(assets=orders(freshness=timedelta(hours=1)))
    assert api.get(ORDERS)["freshness"]["late"] is False
    api.stack.pass_time(hours=2)
    assert api.get(ORDERS)["freshness"]["late"] is True
    api.stack.emit("orders")
    assert api.get(ORDERS)["freshness"] == {
        "seconds": 3600,
        "due_at": "2026-03-02T03:00:30Z",
        "late": False,
    }


def test_an_asset_that_came_through_an_alias_shows_the_alias_and_its_consumers(serve):
    api = serve(dag("report", on=OnAsset(alias_id("files"))), aliases=(AliasSpec(name="files"),))
    api.stack.emit("orders", aliases=("files",))
    [alias] = api.get("/assets/aliases", name_pattern="fil")["asset_aliases"]
    [found] = api.get("/assets")["assets"]
    assert found["aliases"] == [alias] == [api.get(f"/assets/aliases/{alias['id']}")]
    assert [one["dag_id"] for one in found["scheduled_dags"]] == ["report"]
    assert api.get("/dags/report/details")["asset_expression"]["alias"]["name"] == "files"


def test_a_signal_records_its_sender_and_may_not_take_a_reserved_name(api):
    sent = api.ok("POST", "/signals", {"name": "export done", "payload": {"rows": 3}})
    assert (sent["payload"], sent["sent_by"].endswith("role/analyst")) == ({"rows": 3}, True)
    for name in ("@events#1", " "):
        assert api.send("POST", "/signals", {"name": name})[0] == 422
