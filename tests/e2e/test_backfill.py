import json
import os
import re
import subprocess

import pytest

from tests.e2e.harness import REPOSITORY, tidegate
from tidegate_cli.client.gateway import reachable_url

MODES = ("each", "once", "none")
DAYS = [f"2026-04-{day:02}" for day in range(1, 31)]


def progress(stack, backfill):
    return stack.api.get(f"/backfills/{backfill['id']}")


def start_and_pause(stack, mode):
    """Returns the backfill once it is paused and the runs that it had started have ended."""
    request = {"dag_id": f"produce_{mode}", "from_date": DAYS[0], "to_date": DAYS[-1]}
    backfill = stack.api.post("/backfills", request | {"downstream": mode, "max_active_runs": 1})
    stack.wait_until(lambda: progress(stack, backfill)["started"], "its first run")
    started = stack.api.put(f"/backfills/{backfill['id']}/pause")["started"]
    stack.wait_until(lambda: progress(stack, backfill)["succeeded"] >= started, "it to stand still")
    return backfill | {"started": started}


def days_seen(stack, runs):
    return sorted(day for run in runs for day in stack.returned(run, "days_seen"))


@pytest.mark.slow
def test_thirty_days_are_paused_resumed_and_finished_under_each_downstream_mode(dev, stack):
    backfills = {mode: start_and_pause(stack, mode) for mode in MODES}

    for mode, backfill in backfills.items():
        assert len(stack.runs(f"produce_{mode}")) == backfill["started"] < len(DAYS)
    assert stack.runs("consume_once") == []

    for backfill in backfills.values():
        stack.api.put(f"/backfills/{backfill['id']}/unpause")
    done = tidegate("backfill", "show", backfills["each"]["id"], "--wait", cwd=dev.project)

    assert "is complete: 30 of 30 done." in done.stdout, done.stderr
    for mode, backfill in backfills.items():
        stack.wait_until(lambda b=backfill: progress(stack, b)["completed_at"], "its end")
        runs = stack.wait_for_runs(f"produce_{mode}", len(DAYS))
        assert [run["logical_date"][:10] for run in runs] == DAYS
        events = stack.events(f"days_{mode}")
        assert sorted(e["source_run_id"] for e in events) == [run["dag_run_id"] for run in runs]
    assert days_seen(stack, stack.wait_for_runs("consume_each", len(DAYS))) == DAYS
    assert days_seen(stack, stack.wait_for_runs("consume_once", 1)) == DAYS
    for event in stack.events("days_none"):
        found = stack.wait_until(lambda e=event: stack.deliveries(e), "its delivery")
        assert found["consume_none"]["state"] == "dropped"
    assert stack.runs("consume_none") == []


def test_the_signed_curl_in_the_docs_starts_a_backfill(stack):
    page = (REPOSITORY / "docs/backfill.md").read_text()
    [command] = re.findall(r"^curl .*?(?=^```)", page, re.MULTILINE | re.DOTALL)
    environment = {
        "PATH": os.environ["PATH"],
        "API_URL": reachable_url(stack.outputs["ApiUrl"], stack.endpoint_url).rstrip("/"),
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
    }

    done = subprocess.run(["sh", "-c", command], env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    backfill = json.loads(done.stdout)
    assert (backfill.get("dag_id"), backfill.get("downstream")) == ("sales", "once"), backfill
    [run] = stack.wait_for_runs("sales", 1)
    assert run["backfill_id"] == backfill["id"]
