"""Airflow's own client, over loopback, against the API and real workers in memory."""

from datetime import UTC, datetime

import pytest
from airflow_client import client as airflow

from tests.integration.cli.conftest import NOW, Served
from tests.support.projects import load
from tidegate_cli.serving.proxy import LoopbackServer

DAGS = """\
from airflow.sdk import DAG, Asset, AssetAlias, task

sales, rates = Asset("sales", uri="s3://lake/sales"), Asset("rates")

with DAG("etl", schedule="@daily", tags=["core"], max_active_tasks=3):

    @task(outlets=[sales, AssetAlias("files")])
    def load():
        print("loading")
        return {"rows": 3}

    load()

with DAG("report", schedule=sales & rates):
    task(lambda: None, task_id="write")()
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    loaded = load(tmp_path_factory.mktemp("project"), {"all.py": DAGS}, now=NOW)
    assert loaded.release, loaded.errors
    return loaded.release


@pytest.fixture
def client(release):
    with LoopbackServer(0) as server, server.serving(Served(release)):
        yield airflow.ApiClient(airflow.Configuration(host=server.url, access_token="any"))


def trigger(client):
    body = airflow.TriggerDAGRunPostBody(dag_run_id="r", logical_date=None, conf={"region": "eu"})
    return airflow.DagRunApi(client).trigger_dag_run("etl", body)


def asset_id(client, name):
    [asset] = airflow.AssetApi(client).get_assets(name_pattern=name).assets
    return asset.id


def test_dags_are_listed_described_and_paused(client):
    dags = airflow.DAGApi(client)
    [etl] = dags.get_dags(tags=["core"]).dags
    assert (etl.dag_id, etl.max_active_tasks) == ("etl", 3)
    assert list(dags.get_dag_details("report").asset_expression) == ["all"]
    assert [task.task_id for task in airflow.TaskApi(client).get_tasks("etl").tasks] == ["load"]
    assert dags.patch_dag("etl", airflow.DAGPatchBody(is_paused=True)).is_paused
    with pytest.raises(airflow.exceptions.NotFoundException):
        dags.get_dag("nope")


def test_a_run_is_followed_to_its_tasks_log_and_xcom(client):
    assert trigger(client).conf == {"region": "eu"}
    [run] = airflow.DagRunApi(client).get_dag_runs("~", state=["success"]).dag_runs
    tasks, xcoms = airflow.TaskInstanceApi(client), airflow.XComApi(client)
    [instance] = tasks.get_task_instances("etl", run.dag_run_id).task_instances
    assert (instance.task_id, instance.state) == ("load", "success")
    log = tasks.get_log("etl", "r", "load", 1).content.actual_instance
    assert "loading" in [line.event for line in log]
    assert xcoms.get_xcom_entries("etl", "r", "load").total_entries == 1
    entry = xcoms.get_xcom_entry_without_preload_content("etl", "load", "r", "return_value")
    assert entry.json()["value"] == {"rows": 3}
    assert xcoms.get_xcom_entry("etl", "load", "r", "return_value").actual_instance.value == {
        "rows": 3
    }


def test_a_task_is_cleared_and_runs_again(client):
    trigger(client)
    tasks = airflow.TaskInstanceApi(client)
    body = airflow.ClearTaskInstancesBody(dag_run_id="r", dry_run=False, only_failed=False)
    assert tasks.post_clear_task_instances("etl", body).total_entries == 1
    tries = tasks.get_task_instance_tries("etl", "r", "load").task_instances
    assert [one.try_number for one in tries] == [1, 2]


def test_events_are_queued_consumed_and_dropped(client):
    assets, runs = airflow.AssetApi(client), airflow.DagRunApi(client)
    sales, rates = asset_id(client, "sales"), asset_id(client, "rates")
    assert assets.materialize_asset(sales).dag_id == "etl"
    assert [one.asset_id for one in assets.get_dag_asset_queued_events("report").queued_events] == [
        sales
    ]

    event = assets.create_asset_event(airflow.CreateAssetEventsBody(asset_id=rates, extra={"n": 1}))
    [run] = runs.get_dag_runs("report").dag_runs
    upstream = runs.get_upstream_asset_events("report", run.dag_run_id).asset_events
    assert [one.name for one in upstream] == ["sales", "rates"]
    [listed] = assets.get_asset_events(asset_id=rates).asset_events
    assert (listed.id, listed.created_dagruns[0].run_id) == (event.id, run.dag_run_id)
    assert assets.get_asset(rates).last_asset_event.id == event.id
    assert [alias.name for alias in assets.get_asset_aliases().asset_aliases] == ["files"]

    assets.create_asset_event(airflow.CreateAssetEventsBody(asset_id=rates))
    assert assets.get_asset_queued_events(rates).total_entries == 1
    assert assets.get_dag_asset_queued_event("report", rates).asset_id == rates
    assets.delete_dag_asset_queued_event("report", rates)
    assert assets.get_asset_queued_events(rates).total_entries == 0


def test_a_backfill_is_previewed_and_runs_to_its_end(client):
    backfills = airflow.BackfillApi(client)
    days = [datetime(2026, 1, day, tzinfo=UTC) for day in (1, 2, 3)]
    body = airflow.BackfillPostBody(dag_id="etl", from_date=days[0], to_date=days[-1])
    assert [one.logical_date for one in backfills.create_backfill_dry_run(body).backfills] == days
    created = backfills.create_backfill(body)
    assert backfills.get_backfill(created.id).completed_at is not None
    assert [one.id for one in backfills.list_backfills("etl").backfills] == [created.id]
    with pytest.raises(airflow.exceptions.ConflictException):
        backfills.cancel_backfill(created.id)
