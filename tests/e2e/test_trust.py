import json

import pytest

from tests.e2e.harness import tidegate
from tidegate_cli.client.api import route
from tidegate_cli.client.gateway import Gateway, Request


def test_an_event_that_fails_its_check_starts_nothing_until_it_is_released(dev, stack):
    bad = stack.emit("checked", rows=0)
    good = stack.emit("checked", rows=5)

    def quarantined():
        return [event for event in stack.events("checked") if event["status"] == "quarantined"]

    [held] = stack.wait_until(quarantined, "the check")
    assert (held["id"], held["reason"]) == (bad["id"], "The check has_rows returned False.")
    [first] = stack.wait_for_runs("after_check", 1)
    assert [event["id"] for event in stack.consumed(first)] == [good["id"]]

    assert tidegate("events", "release", bad["id"], cwd=dev.project).returncode == 0
    runs = stack.wait_for_runs("after_check", 2)
    assert {event["id"] for run in runs for event in stack.consumed(run)} == {bad["id"], good["id"]}


@pytest.mark.slow
def test_two_hundred_part_files_within_a_quiet_period_give_one_run(stack):
    for number in range(200):
        stack.put("landing", f"parts/part-{number:05}.parquet")

    [run] = stack.wait_for_runs("after_parts", 1, timeout=180)
    assert stack.returned(run, "count") == 200


def test_a_dropped_event_is_replayed_once(dev, stack):
    event = stack.emit("missed")
    stack.wait_until(
        lambda: stack.deliveries(event)["was_paused"]["state"] != "pending", "the drop"
    )
    delivery = stack.deliveries(event)["was_paused"]
    assert (delivery["state"], delivery["reason"]) == ("dropped", "The DAG was paused.")
    stack.api.patch(route("dags", "was_paused"), {"is_paused": False})

    first, second = (tidegate("events", "replay", event["id"], cwd=dev.project) for _ in range(2))

    assert (first.returncode, second.returncode) == (0, 1)
    [run] = stack.wait_for_runs("was_paused", 1)
    assert stack.deliveries(event)["was_paused"]["run_id"] == run["dag_run_id"]


def test_reconcile_delivers_an_upload_that_was_made_while_the_rule_was_disabled(dev, stack):
    bus = stack.client("events")
    rules = bus.list_rules()["Rules"]
    [rule] = [rule["Name"] for rule in rules if "unheard" in rule.get("EventPattern", "")]
    bus.disable_rule(Name=rule)
    stack.put("unheard", "in/lost.csv")
    lost = reconcile(dev)
    bus.enable_rule(Name=rule)
    assert (lost, stack.events("unheard")) == (["in/lost.csv"], [])

    assert reconcile(dev, "--emit") == ["in/lost.csv"]

    [run] = stack.wait_for_runs("after_reconcile", 1)
    assert stack.consumed(run)[0]["extra"]["payload"]["key"] == "in/lost.csv"
    assert reconcile(dev, "--emit") == []


def reconcile(dev, *options):
    done = tidegate("assets", "reconcile", "unheard", "--json", *options, cwd=dev.project)
    return [missing["key"] for missing in json.loads(done.stdout)["missing"]]


def test_a_caller_outside_the_publishers_gets_403_and_causes_nothing(dev, stack):
    body, headers = b'{"asset_name": "ledger"}', {"Content-Type": "application/json"}

    reply = Gateway(dev.api_url).send(Request("POST", "/api/v2/assets/events", headers, body))

    assert reply.status == 403
    assert b"role/erp" in reply.body
    assert (stack.events("ledger"), stack.runs("guarded")) == ([], [])


def test_an_alias_carries_an_asset_that_no_file_names(stack):
    stack.trigger("export")

    [run] = stack.wait_for_runs("after_export", 1)
    assert stack.returned(run, "read") == [["s3://elsewhere/march.csv", {"rows": 3}]]
