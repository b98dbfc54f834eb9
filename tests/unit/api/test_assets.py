from datetime import timedelta

import pytest


def test_an_event_is_followed_to_each_of_its_consumers(api):
    event = api.emit(extra={"rows": 3})
    assert event["extra"] == {"rows": 3, "from_rest_api": True}
    api.stack.settle()

    [run] = api.get("/dags/report/dagRuns")["dag_runs"]
    same = {"event_id": event["id"], "reason": None, "partition_key": None, "earlier": []}
    assert api.get(f"/assets/events/{event['id']}/deliveries")["deliveries"] == [
        {"dag_id": "joined", "state": "pending", "run_id": None, **same},
        {"dag_id": "report", "state": "consumed", "run_id": run["dag_run_id"], **same},
    ]
    event = api.get(f"/assets/events/{event['id']}")
    assert [created["run_id"] for created in event["created_dagruns"]] == [run["dag_run_id"]]
    upstream = api.get(f"/dags/report/dagRuns/{run['dag_run_id']}/upstreamAssetEvents")
    assert upstream["asset_events"] == [event]


def test_a_repeat_returns_the_first_event_however_it_names_the_asset(api):
    first = api.emit(dedup_key="k")
    for named in ({"asset_id": first["asset_id"]}, {"asset_uri": "S3://lake/sales/"}):
        assert api.ok("POST", "/assets/events", {**named, "dedup_key": "k"}) == first


def test_the_same_dedup_key_for_another_partition_is_no_repeat(api):
    us, eu, again = (api.emit(dedup_key="k", partition_key=key) for key in ("us", "eu", "us"))
    assert (eu["partition_key"], again["id"]) == ("eu", us["id"])


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({}, 422),
        ({"asset_name": "sales", "asset_id": 1}, 422),
        ({"asset_name": "sales", "partition_key": " "}, 422),
        ({"asset_name": "sales", "extra": {"password": "hunter2"}}, 422),
        ({"asset_uri": "postgres://me:secret@db/t"}, 422),
        ({"asset_name": "sale"}, 404),
        ({"asset_id": 1}, 404),
    ],
)
def test_a_bad_event_is_not_recorded(api, body, status):
    assert api.send("POST", "/assets/events", body)[0] == status
    assert api.get("/assets/events")["total_entries"] == 0


def test_events_are_filtered_by_asset_source_and_time(api):
    posted = [api.emit("rates"), api.emit("rates")]
    api.stack.run_until(api.clock.now() + timedelta(hours=1))
    api.trigger()
    api.stack.settle()

    def names(**query):
        return [event["name"] for event in api.get("/assets/events", **query)["asset_events"]]

    assert names(order_by="-timestamp") == ["sales", "rates", "rates"]
    assert names(asset_id=posted[0]["asset_id"]) == ["rates", "rates"]
    assert names(timestamp_lte=posted[0]["timestamp"]) == ["rates", "rates"]
    assert names(timestamp_gt=posted[0]["timestamp"], timestamp_lt="9999-12-31") == ["sales"]
    assert names(source_dag_id="etl", source_task_id="load") == ["sales"]


def test_an_asset_shows_who_uses_it_and_stays_once_retired(api):
    event = api.emit()
    [asset] = api.get("/assets", dag_ids="etl")["assets"]
    assert [dag["dag_id"] for dag in asset["scheduled_dags"]] == ["joined", "report"]
    assert [task["task_id"] for task in asset["producing_tasks"]] == ["load"]
    assert [watcher["name"] for watcher in asset["watchers"]] == ["uploads"]

    api.deploy(assets=())

    assert api.get("/assets")["assets"] == []
    assert api.get("/assets", only_active="false")["total_entries"] == 2
    assert api.get(f"/assets/{asset['id']}")["last_asset_event"]["id"] == event["id"]
