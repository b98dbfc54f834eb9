"""What `tidegate demo` does with the example, through the same API and S3 that users have."""

import csv
import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path
from typing import Any

from tidegate.errors import Refused
from tidegate_cli.client.api import Api, route
from tidegate_cli.client.target import Target
from tidegate_cli.display import backfills, runs
from tidegate_cli.terminal import output

_BUCKET = "sales"
_REPORT = "reports/sales_by_region.csv"
_PATIENCE_SECONDS = 180


@contextmanager
def example_project() -> Iterator[Path]:
    """A copy of the example, which the wheel holds and a checkout has at its top."""
    package = Path(__file__).parents[1]
    shipped = package / "example"
    source = shipped if shipped.is_dir() else package.parents[1] / "examples"
    with tempfile.TemporaryDirectory(prefix="tidegate-demo-") as folder:
        ignored = shutil.ignore_patterns(".*", "__pycache__", "cdk.out")
        yield shutil.copytree(source, Path(folder, "example"), ignore=ignored)


def give(project: Path, target: Target) -> None:
    _heading("A sales CSV lands in S3, which starts clean_sales.")
    uri = target.upload(project / "data" / "sales.csv", _BUCKET, "incoming/sales.csv")
    output.result(f"  uploaded {uri}")
    _follow(target.api, "clean_sales")

    _heading(
        "The report also needs exchange rates, so exchange_rates is triggered through the API."
    )
    run = target.api.post(route("dags", "exchange_rates", "dagRuns"), {"logical_date": None})
    _follow(target.api, "exchange_rates", run["dag_run_id"])

    _heading("With an event on both of its assets, sales_report runs.")
    _follow(target.api, "sales_report")

    bucket = target.stack.real_bucket(_BUCKET)
    _heading(f"The report, from s3://{bucket}/{_REPORT}:")
    report = target.aws.client("s3").get_object(Bucket=bucket, Key=_REPORT)["Body"].read()
    headings, *rows = csv.reader(report.decode().splitlines())
    output.table(headings, rows)

    _backfill(target.api)


def _backfill(api: Api) -> None:
    _heading("Three past days of rates are backfilled, with a request through API Gateway.")
    request = {
        "dag_id": "exchange_rates",
        "from_date": "2026-01-05",
        "to_date": "2026-01-07",
        # Old rates are no reason for a new report.
        "downstream": "none",
    }
    output.result(f"  POST /api/v2/backfills {json.dumps(request)}")
    backfill = backfills.follow(api, api.post("/backfills", request), _PATIENCE_SECONDS)
    made = runs.newest(api, "exchange_rates", backfill["slots"], run_type="backfill")
    runs.show_runs(reversed(made), UTC, "It made no run.")
    if backfill["succeeded"] != backfill["slots"]:
        raise Refused(f"The backfill did not succeed: {backfills.progress_of(backfill)}.")
    output.result(f"The backfill is complete: {backfills.progress_of(backfill)}.", "green")


def _heading(text: str) -> None:
    output.result(f"\n{text}", "bold")


def _follow(api: Api, dag_id: str, run_id: str | None = None) -> None:
    """Show a run, by default the DAG's first, until it has succeeded."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    shown: set[str] = set()
    while time.monotonic() < deadline:
        found = api.get(route("dags", dag_id, "dagRuns"))["dag_runs"]
        if run := next((run for run in found if run_id in (None, run["dag_run_id"])), None):
            for line in _story(api, run):
                if line not in shown:
                    shown.add(line)
                    output.result(f"  {line}")
            if run["state"] == "success":
                return
        time.sleep(0.2)
    raise Refused(f"{dag_id} did not finish a run within {_PATIENCE_SECONDS} seconds.")


def _story(api: Api, run: dict[str, Any]) -> Iterator[str]:
    path = route("dags", run["dag_id"], "dagRuns", run["dag_run_id"])
    yield f"run {run['dag_run_id']}"
    for event in api.get(f"{path}/upstreamAssetEvents")["asset_events"]:
        yield f"  consumes event {event['id']} on {event['uri']}"
    tasks = api.get(f"{path}/taskInstances")["task_instances"]
    for task in sorted(
        (task for task in tasks if task["start_date"]), key=lambda t: t["start_date"]
    ):
        yield f"  {task['task_id']}: {task['state']}"
        # In the example nothing should fail even once, and a retry would be minutes away.
        if task["state"] in ("failed", "up_for_retry"):
            raise Refused(f"{run['dag_id']}.{task['task_id']} failed: {task.get('error')}")
    if run["state"] == "failed":
        raise Refused(f"The run {run['dag_run_id']} of {run['dag_id']} failed.")
