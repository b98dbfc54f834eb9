from datetime import timedelta

import boto3
import pytest
from moto import mock_aws

from tests.support.world import FAILURE, SUCCESS, World, all_of, asset, dag, task
from tidegate.model.manifest import AssetSpec, S3Watcher
from tidegate.model.topics import Signal
from tidegate_cli.client.api import Api
from tidegate_cli.client.gateway import Gateway
from tidegate_cli.client.reconciling import reconcile
from tidegate_cli.display import assets

WATCHERS = (
    S3Watcher(name="csv", bucket="lake", key="raw/*.csv"),
    S3Watcher(name="first", bucket="lake", key="raw/1.csv"),
)


@pytest.fixture
def world(dev):
    dev.stack = World(
        dag("etl", task("load", outlets=["sales"])),
        dag("report", on=all_of("sales", "rates")),
        assets=[
            AssetSpec(ref=asset("rates")),
            AssetSpec(ref=asset("raw"), watchers=WATCHERS),
            AssetSpec(ref=asset("checked"), checks_file="dags.py"),
            AssetSpec(ref=asset("guarded"), publishers=("arn:aws:iam::*:role/erp",)),
        ],
    )
    return dev.stack


def test_why_draws_the_condition_and_then_the_causes_of_the_run(tidegate, world):
    tidegate("events emit rates")
    assert tidegate("why report").out.splitlines() == [
        "report waits for sales.",
        "",
        "[ ] all of",
        "|- [ ] sales",
        "`- [x] rates",
        "",
        "- sales has no new event. Its producer etl (task load) has never run.",
    ]
    assert tidegate("assets materialize sales --wait --json").json["state"] == "success"
    summary, _, *tree = tidegate("why report latest").out.splitlines()
    assert "goes back to a request to materialize" in summary
    assert [line[:9] for line in tree] == ["Run asset", "|- Event ", "|  `- Run", "`- Event "]


def test_a_failed_run_and_a_dropped_event_are_replayed_once(tidegate, world):
    world.script["work"] = FAILURE
    world.emit("sales")
    world.emit("rates")
    world.script["work"] = SUCCESS
    assert tidegate("runs replay report latest").rows == ["Replayed 2 events to report."]
    assert world.states("report") == ["failed", "success"]

    world.pause("report")
    dropped = world.emit("rates")
    assert tidegate("events replay --dag report", dropped).code == 0
    assert tidegate("events show", dropped).rows[-2:] == [
        "report dropped The DAG was paused.",
        "report pending",
    ]
    assert tidegate("events replay", dropped).code == 1


def test_a_quarantined_event_is_found_released_and_retracted(tidegate, world):
    world.worker_calls["check"] = lambda order: {"failure": "no rows"}
    tidegate("events emit checked --partition-key eu")
    [event] = tidegate("events list --status quarantined --json").json["asset_events"]
    assert event["partition_key"] == "eu"
    assert tidegate("events release --json", event["id"]).json["status"] == "valid"
    assert tidegate("events retract --reason wrong --json", event["id"]).json["reason"] == "wrong"


def test_a_refusal_names_the_publishers_and_a_role_cannot_be_tried_on_a_stack(tidegate, world):
    refused = tidegate("events emit guarded")
    assert (refused.code, "role/erp" in refused.error) == (1, True)
    assert tidegate("events emit guarded --as-role erp --stack prod").code == 2


def test_a_signal_is_sent_with_its_payload(tidegate, world):
    assert tidegate("signal done --payload", '{"rows": 3}').code == 0
    assert [(one.name, one.payload) for one in world.all(Signal)] == [("done", {"rows": 3})]


def test_reconcile_compares_objects_and_events_both_ways(world, server):
    api = Api(Gateway(server.url))
    raw = assets.find(api, "raw")
    # The emulator dates objects by the real clock.
    world.clock.sleep(timedelta(days=36_500).total_seconds())
    with mock_aws():
        s3 = boto3.client("s3", region_name="us-east-1")
        s3.create_bucket(Bucket="lake")
        for key in ("raw/1.csv", "raw/2.csv", "raw/3.csv", "raw/notes.txt"):
            s3.put_object(Bucket="lake", Key=key, Body=b"1")

        def compare(emit=False):
            found = reconcile(api, s3, str, raw, emit=emit)
            kinds = (found.missing, found.changed, found.gone)
            return [[one["key"].removeprefix("raw/") for one in kind] for kind in kinds]

        assert compare() == compare(emit=True) == [["1.csv", "2.csv", "3.csv"], [], []]
        assert compare() == [[], [], []]
        s3.put_object(Bucket="lake", Key="raw/2.csv", Body=b"2")
        s3.delete_object(Bucket="lake", Key="raw/3.csv")
        assert compare() == [["2.csv"], ["2.csv"], ["3.csv"]]
        api.post(f"/assets/events/{world.events('raw')[2].id}/retract", {"reason": "Deleted."})
        assert compare(emit=True) == [["2.csv"], ["2.csv"], []]
        assert compare() == [[], [], []]
