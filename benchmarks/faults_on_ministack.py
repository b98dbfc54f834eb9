"""The deployed stack under faults, on ministack: nothing may be lost, doubled or failed.

Each scenario starts a local mode of its own, and is judged by what the table holds at the end.

    make test-faults
"""

import argparse
import json
import os
import signal
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.e2e.harness import running_dev, wait_until
from tidegate.model.record import Index, shards
from tidegate.testing.deployment import environment
from tidegate_cli.local import sandbox

BURST = 500
# Every function's process is killed once in each wave, while that wave is at work.
WAVES, UPLOADS_PER_WAVE = 5, 6
WAIT_SECONDS = 1800

DAGS = """
import time
from datetime import timedelta

from airflow.sdk import DAG, Asset, task

# With no retries, a throttle that counted as a try would fail its run.
with DAG("burst", schedule=Asset("s3://inbox/burst/", watch=True)):
    task(lambda: None, task_id="work")()

patient = {"retries": 20, "retry_delay": timedelta(seconds=1)}
cleaned = Asset("cleaned")

with DAG("producer", schedule=Asset("s3://inbox/kills/", watch=True), default_args=patient):
    read = task(lambda: time.sleep(1), task_id="read")
    read() >> task(lambda: time.sleep(1), task_id="write", outlets=[cleaned])()

with DAG("consumer", schedule=cleaned, default_args=patient):
    task(lambda: None, task_id="work")()
"""


@contextmanager
def local_mode(settings="", **emulator):
    with tempfile.TemporaryDirectory() as folder, environment(emulator):
        project = Path(folder)
        (project / "dags").mkdir()
        (project / "dags" / "faults.py").write_text(DAGS)
        (project / "tidegate.toml").write_text(f'stack = "faults"\nbuckets = ["inbox"]\n{settings}')
        with running_dev(project) as dev:
            yield dev


def upload(stack, folder, count):
    keys = [f"{folder}/{number}.csv" for number in range(count)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: stack.put("inbox", key), keys))
    return keys


def wait_for_ended_runs(dev, count):
    """It asks the table, since the API would be throttled and killed with the rest."""
    pages = dev.stack.client("dynamodb").get_paginator("query")
    listings = [*shards("runs#success"), *shards("runs#failed")]

    def ended():
        return sum(
            page["Count"]
            for listing in listings
            for page in pages.paginate(
                TableName=dev.stack.outputs["Table"],
                IndexName=Index.BY_STATE,
                KeyConditionExpression=f"{Index.BY_STATE}pk = :listing",
                ExpressionAttributeValues={":listing": {"S": listing}},
                Select="COUNT",
            )
        )

    def explain():
        return f"{ended()} have.\n{dev.stack.function_logs(10)}"

    wait_until(lambda: time.sleep(2) or ended() >= count, f"{count} runs", WAIT_SECONDS, explain)
    # Whatever is still on its way could be a double.
    wait_until(lambda: not {"job", "strand"} & records(dev.stack).keys(), "quiet", WAIT_SECONDS)


def records(stack):
    found = defaultdict(list)
    pages = stack.client("dynamodb").get_paginator("scan")
    for item in pages.paginate(TableName=stack.outputs["Table"]).search("Items[]"):
        found[item["kind"]["S"]].append(json.loads(item["body"]["S"]))
    return found


def check_accounts(stack, keys, runs_of):
    """Each upload is one event, each event has one run to itself, and each run succeeded."""
    table = records(stack)
    uploaded = [e["extra"]["payload"]["key"] for e in table["event"] if not e["source"]]
    assert sorted(uploaded) == sorted(keys)
    states = Counter((run["dag_id"], run["state"]) for run in table["run"])
    assert states == {(dag_id, "success"): len(keys) for dag_id in runs_of}, states
    taken = sorted(run["event_ids"] for run in table["run_events"])
    assert taken == sorted([event["id"]] for event in table["event"])
    assert {delivery["state"] for delivery in table["delivery"]} == {"consumed"}
    return table


def burst():
    with local_mode(LAMBDA_ACCOUNT_CONCURRENCY="10") as dev:
        stack, began = dev.stack, time.monotonic()
        keys = upload(stack, "burst", BURST)
        wait_for_ended_runs(dev, BURST)
        seconds = time.monotonic() - began
        table = check_accounts(stack, keys, ["burst"])
        assert Counter(task["try_number"] for task in table["task_instance"]) == {1: BURST}
        states = stack.client("stepfunctions")
        throttles = sum(
            "TooManyRequests" in str(event.get("taskFailedEventDetails"))
            for execution in stack.executions()
            for event in states.get_execution_history(
                executionArn=execution["executionArn"], maxResults=1000
            )["events"]
        )
        assert throttles, "Nothing was throttled, so nothing is shown."
    return f"{BURST} uploads, {BURST} runs of one try; {throttles} throttled steps; {seconds:.0f} s"


def function_processes(dev):
    """Only those of this local mode: it runs a keeper, which runs the emulator, which runs them."""
    listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,stat=,args="], text=True)
    children = defaultdict(list)
    for line in listing.splitlines():
        pid, parent, state, command = line.split(None, 3)
        if not state.startswith("Z"):
            children[int(parent)].append((int(pid), command))
    [keeper] = [pid for pid, command in children[dev.process.pid] if "ministack" in command]
    [(emulator, _)] = children[keeper]
    return [pid for pid, _ in children[emulator]]


def kills():
    with local_mode("max_workers = 4") as dev:
        stack, began, keys, killed = dev.stack, time.monotonic(), [], 0
        for wave in range(WAVES):
            earlier = started_tries(stack)
            keys += upload(stack, f"kills/{wave}", UPLOADS_PER_WAVE)
            wait_until(lambda n=earlier: started_tries(stack) > n + 4, "work", WAIT_SECONDS)
            for process in function_processes(dev):
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
                    killed += 1
        wait_for_ended_runs(dev, 2 * len(keys))
        seconds = time.monotonic() - began
        table = check_accounts(stack, keys, ["producer", "consumer"])
        published = Counter(e["source"]["run_id"] for e in table["event"] if e["source"])
        assert list(published.values()) == [1] * len(keys)
        again = started_tries(stack) - len(table["task_instance"])
        assert again, "No kill met a task at work, so nothing is shown."
    return (
        f"{killed} processes killed; {len(keys)} uploads, {2 * len(keys)} runs; "
        f"{again} tries made again; {seconds:.0f} s"
    )


def started_tries(stack):
    return sum(task["try_number"] for task in records(stack)["task_instance"])


def main():
    scenarios = {"kills": kills, "burst": burst}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=scenarios)
    only = parser.parse_args().only
    sandbox.seal(os.environ, endpoint_url=None)
    for name in [only] if only else scenarios:
        print(f"{name}: {scenarios[name]()}", flush=True)


if __name__ == "__main__":
    main()
