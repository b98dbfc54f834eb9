"""Parks many sensors on the emulator, shows that nothing runs meanwhile, and wakes them all.

    .venv/bin/python -m benchmarks.waiting_sensors [COUNT]

It exits 1 if anything ran while they waited, or if any sensor did not finish exactly once.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.e2e.harness import unwatched_dev, wait_until
from tidegate_cli.local import sandbox

QUIET_SECONDS = 30
PATIENCE_SECONDS = 3600
# One run holds few enough that their steps do not all contend for its progress.
SENSORS_PER_RUN = 50
SETTINGS = 'stack = "waiting"\nbuckets = ["marks"]\nmax_workers = 4\n'
DAGS = """
import uuid

import boto3
from tidegate import DAG, bucket
from tidegate.sensors import SignalSensor

def mark(context, result):
    key = f"{context['run_id']}.{context['ti'].task_id}/{uuid.uuid4()}"
    boto3.client("s3").put_object(Bucket=bucket("marks"), Key=key)

with DAG("waiting", max_active_runs=1000, max_active_tasks=1):
    for number in range(SENSORS_PER_RUN):
        SignalSensor(task_id=f"sensor_{number}", name="go", post_execute=mark)
"""


def invocations(stack):
    """Of all of the stack's functions but the API, which this script calls."""
    logs = stack.client("logs")
    groups = [each["logGroupName"] for each in logs.describe_log_groups()["logGroups"]]
    pages = logs.get_paginator("filter_log_events")
    return sum(
        message.startswith("START ")
        for group in groups
        if "api" not in group.lower()
        for message in pages.paginate(logGroupName=group).search("events[].message")
    )


def history_events(stack):
    pages = stack.client("stepfunctions").get_paginator("get_execution_history")
    return sum(
        len(page["events"])
        for each in stack.executions()
        for page in pages.paginate(executionArn=each["executionArn"])
    )


def count(stack, state):
    path = "/dags/waiting/dagRuns/~/taskInstances"
    return stack.api.get(path, state=state, limit=1)["total_entries"]


def seconds_until(look, what):
    started = time.monotonic()
    wait_until(lambda: look() or time.sleep(5), what, PATIENCE_SECONDS)
    return time.monotonic() - started


def has_come_to_rest(stack, sensors):
    """Each sensor looks once more after it has subscribed."""
    if count(stack, "deferred") < sensors:
        return False
    before = invocations(stack)
    time.sleep(5)
    return invocations(stack) == before


def measure(stack, runs):
    sensors = runs * SENSORS_PER_RUN
    for number in range(runs):
        stack.trigger("waiting", dag_run_id=f"run{number}")
    took = seconds_until(lambda: has_come_to_rest(stack, sensors), "the sensors to park")
    before = invocations(stack), history_events(stack)
    print(
        f"{sensors:,} waiting after {took:.0f} s: {before[0]:,} invocations, {before[1]:,} events"
    )

    time.sleep(QUIET_SECONDS)
    invoked, moved = invocations(stack) - before[0], history_events(stack) - before[1]
    print(f"In {QUIET_SECONDS} s of waiting: {invoked} invocations, {moved} history events")

    stack.api.post("/signals", {"name": "go", "payload": {}})
    took = seconds_until(lambda: count(stack, "success") >= sensors, "the sensors to finish")
    pages = stack.s3.get_paginator("list_objects_v2").paginate(Bucket=stack.buckets["marks"])
    finishes = Counter(key.partition("/")[0] for key in pages.search("Contents[].Key"))
    once = sum(times == 1 for times in finishes.values())
    print(f"Woken in {took:.0f} s: {once:,} of {sensors:,} finished exactly once")
    return all(before) and (invoked, moved, once) == (0, 0, sensors)


def main(sensors=1000):
    sandbox.seal(os.environ, endpoint_url=None)
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        (project / "dags").mkdir()
        (project / "tidegate.toml").write_text(SETTINGS)
        dags = DAGS.replace("SENSORS_PER_RUN", str(SENSORS_PER_RUN))
        (project / "dags" / "waiting.py").write_text(dags)
        with unwatched_dev(project, "--no-sweep") as dev:
            return measure(dev.stack, runs=-(-sensors // SENSORS_PER_RUN))


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
