"""Records a stack in the middle of its work, for later versions to carry on from.

From this repository's root, with the Python of a checkout of the release, after `make setup` there:

    CHECKOUT/.venv/bin/python -m tests.upgrade.record NAME

Name it for the release, and commit `recordings/NAME`. The test finds it. Never edit a recording,
nor change what a DAG in `dags/` does.
"""

import sys
from datetime import UTC, datetime, timedelta

from tests.upgrade.stack import RECORDINGS, Stack

START = datetime(2026, 3, 3, 0, 50, tzinfo=UTC)


def trigger(stack, dag_id, run_id):
    stack.call("POST", f"/dags/{dag_id}/dagRuns", {"dag_run_id": run_id, "logical_date": None})


def step_until(stack, happened):
    while not happened():
        assert stack.step()


def record(folder):
    stack = Stack(START)
    stack.deploy()
    trigger(stack, "etl", "past")
    for dag_id in ("parked", "built_in_trigger", "own_trigger"):
        trigger(stack, dag_id, "waiting")
    stack.emit("orders", 1, dedup_key="order-1")
    stack.emit("left", 1)
    for hour in range(23):
        stack.emit("hours", hour, partition_key=f"2026-03-02T{hour:02}")
    dates = {"from_date": "2026-01-01", "to_date": "2026-01-05"}
    stack.post("/backfills", dag_id="daily", max_active_runs=2, downstream="once", **dates)
    # Two of the backfill's slots are done, two are running, and one has not begun.
    stack.run_until(START + timedelta(minutes=15))

    # A run has ended, and the stream lags with its callback.
    stream = stack.store.stream
    trigger(stack, "etl", "ended")
    step_until(stack, lambda: any(job.work.kind == "errand" for job in stream))
    lagging = list(stream)
    stream.clear()

    # Another is between its two tasks.
    trigger(stack, "etl", "halfway")
    extract = "/dags/etl/dagRuns/halfway/taskInstances/extract"
    step_until(stack, lambda: stack.get(extract)["state"] == "success")
    stream.extendleft(reversed(lagging))
    stack.write(folder)


if __name__ == "__main__":
    [name] = sys.argv[1:]
    record(RECORDINGS / name)
