from urllib.parse import quote

import pytest

from tests.support.api import SALES, Api
from tidegate.model.state import asset_state_folder, task_state_folder
from tidegate.state import State

OF_TASK = "/dags/etl/dagRuns/r/taskInstances/extract/state-store"
OF_ASSET = f"/assets/{SALES.id}/state-store"
STORES = [
    (OF_TASK, "task_state_store", task_state_folder("etl", "r", "extract", -1)),
    (OF_ASSET, "asset_state_store", asset_state_folder(SALES.id)),
]


@pytest.fixture
def api():
    api = Api()
    api.deploy("etl")
    api.trigger(dag_run_id="r")
    return api


@pytest.mark.parametrize(("route", "name", "folder"), STORES)
def test_the_api_and_tasks_see_the_same_values(api, route, name, folder):
    state, key = State(folder, api.services.blobs, api.clock), "s3://a/b c/größe"
    state.put("cursor", 7)
    assert api.send("PUT", f"{route}/{quote(key, safe='')}", {"value": {"a": [0]}}) == (204, None)
    assert state.find(key).value == api.get(f"{route}/{key}")["value"] == {"a": [0]}
    assert [each["key"] for each in api.get(route)[name]] == ["cursor", key]
    assert api.get(route, limit=1, offset=1)["total_entries"] == 2

    assert api.send("DELETE", f"{route}/cursor")[0] == 204
    assert api.send("GET", f"{route}/cursor")[0] == 404
    assert api.send("DELETE", route)[0] == 204
    assert api.get(route) == {name: [], "total_entries": 0}


def test_a_changed_value_keeps_its_expiry_and_is_gone_after_it(api):
    api.send("PUT", f"{OF_TASK}/job", {"value": 1, "expires_at": "2026-03-01T13:00:00Z"})
    api.ok("PATCH", f"{OF_TASK}/job", {"value": 2})
    assert api.get(f"{OF_TASK}/job")["value"] == 2
    api.clock.sleep(3600)
    assert api.get(OF_TASK)["total_entries"] == 0


def test_all_of_a_tasks_instances_are_cleared_together_and_no_other_tasks(api):
    places = [("extract", 0), ("extract", 1), ("extract_more", 0)]
    states = [
        State(task_state_folder("etl", "r", *p), api.services.blobs, api.clock) for p in places
    ]
    for state in states:
        state.put("job", 1)
    assert api.send("DELETE", OF_TASK, all_map_indices=True)[0] == 204
    assert [bool(state.find("job")) for state in states] == [False, False, True]


@pytest.mark.parametrize(
    ("route", "value", "status"),
    [
        (f"{OF_TASK}/job", None, 422),
        (f"{OF_TASK}/{'k' * 513}", 1, 422),
        (f"{OF_TASK.replace('extract', 'gone')}/job", 1, 404),
        ("/assets/1/state-store/job", 1, 404),
    ],
)
def test_a_wrong_request_stores_nothing(api, route, value, status):
    assert api.send("PUT", route, {"value": value})[0] == status
    assert not list(api.services.blobs.keys("state/"))
