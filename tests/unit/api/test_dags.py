import pytest

from tidegate.model.dags import DagState
from tidegate.ports import Delete


def ids(page):
    return [dag["dag_id"] for dag in page["dags"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"order_by": "-dag_id"}, ["report", "joined", "etl"]),
        ({"tags": ["daily", "core"]}, ["etl", "report"]),
        ({"tags": ["daily", "core"], "tags_match_mode": "all"}, ["etl"]),
        ({"has_asset_schedule": "true", "offset": 1}, ["report"]),
    ],
)
def test_dags_are_filtered_and_ordered(api, query, expected):
    assert ids(api.get("/dags", **query)) == expected


def test_a_paused_dag_holds_its_run_until_it_is_unpaused(api):
    assert api.ok("PATCH", "/dags/etl", {"is_paused": True}, update_mask="is_paused")["is_paused"]
    api.trigger(dag_run_id="r")
    api.stack.settle()
    assert api.get("/dags/etl/dagRuns/r")["state"] == "queued"
    api.ok("PATCH", "/dags/etl", {"is_paused": False})
    api.stack.settle()
    assert api.get("/dags/etl/dagRuns/r")["state"] == "success"


def test_dags_are_paused_by_a_pattern_and_never_without_one(api):
    assert api.send("PATCH", "/dags", {"is_paused": True})[0] == 400
    api.ok("PATCH", "/dags", {"is_paused": True}, dag_id_pattern="o")
    assert ids(api.get("/dags", paused="true")) == ["joined", "report"]


def test_a_retired_dag_is_stale_and_keeps_its_runs(api):
    api.trigger()
    api.deploy("report")
    assert ids(api.get("/dags")) == ["report"]
    assert ids(api.get("/dags", exclude_stale="false")) == ["etl", "joined", "report"]
    assert api.get("/dags/etl")["is_stale"]
    assert api.get("/dags/etl/dagRuns")["total_entries"] == 1
    assert api.send("POST", "/dags/etl/dagRuns", {"logical_date": None})[0] == 400


def test_a_dag_is_listed_before_it_has_a_state(api):
    api.stack.store.commit([Delete(api.stack.store.get(DagState.at("etl")))])
    assert "etl" in ids(api.get("/dags", paused="false"))


def test_details_and_tasks_describe_the_dag(api):
    parts = api.get("/dags/joined/details")["asset_expression"]["all"]
    assert [part["asset"]["name"] for part in parts] == ["sales", "rates"]
    extract, load = api.get("/dags/etl/tasks")["tasks"]
    assert (extract["downstream_task_ids"], extract["retry_delay"]["seconds"]) == (["load"], 300)
    assert api.get("/dags/etl/tasks/load") == load


def test_the_scheduler_is_unhealthy_while_work_lies_undone(api):
    api.emit()
    api.clock.sleep(3600)
    assert api.get("/monitor/health")["scheduler"]["status"] == "unhealthy"
    api.stack.settle()
    assert api.get("/monitor/health")["scheduler"]["status"] == "healthy"


def test_the_openapi_document_lists_routes_with_their_parameters(api):
    runs = api.get("/openapi.json")["paths"]["/api/v2/dags/{dag_id}/dagRuns"]["get"]
    assert {"dag_id", "state", "run_after_gte"} <= {one["name"] for one in runs["parameters"]}
