"""Showing a backfill before it starts, and while it runs."""

import math
import time
from datetime import tzinfo

from tidegate_cli.client import waiting
from tidegate_cli.client.api import Api, Body, route
from tidegate_cli.display import runs
from tidegate_cli.terminal import dates, output

# Of a long preview, this many runs are shown at each end.
_ENDS = 3
_RUNS_COMPARED = 100


def state_of(backfill: Body) -> str:
    if backfill["cancelled"]:
        return "cancelled"
    if backfill["completed_at"]:
        return "complete"
    if backfill["is_paused"]:
        return "paused"
    return "waiting for its paused DAG" if backfill.get("dag_is_paused") else "running"


def slots_done(backfill: Body) -> int:
    return int(backfill["succeeded"] + backfill["failed"] + backfill["passed_over"])


def progress_of(backfill: Body) -> str:
    counts = {
        "running": backfill["started"] - backfill["succeeded"] - backfill["failed"],
        "failed": backfill["failed"],
        "left as they were": backfill["passed_over"],
    }
    others = "".join(f", {number:,} {what}" for what, number in counts.items() if number)
    return f"{slots_done(backfill):,} of {backfill['slots']:,} done{others}"


def show_preview(dag_id: str, preview: Body, local: tzinfo, *, whole: bool) -> None:
    total, listed = preview["total_entries"], preview["backfills"]
    left = preview["slots"] - total
    output.result(
        f"{dag_id} gets {'up to ' if preview['truncated'] else ''}{output.count(total, 'run')}"
        + (f", and leaves {output.count(left, 'existing run')} alone." if left else "."),
        "bold",
    )
    rows = [
        (
            dates.show(run["logical_date"], local),
            dates.interval(run["data_interval_start"], run["data_interval_end"], local),
        )
        for run in listed
    ]
    gap = [("...", "")]
    if preview["truncated"]:
        rows = (rows if whole else rows[:_ENDS]) + gap
    elif not whole and len(rows) > 2 * _ENDS + 1:
        rows = rows[:_ENDS] + gap + rows[-_ENDS:]
    output.table((f"Logical date ({local})", "Interval"), rows)
    if total and preview["downstream"]:
        output.result("")
        output.table(
            ("DAG downstream", "Runs", "Note"),
            ((one["dag_id"], f"{one['runs']:,}", one["note"]) for one in preview["downstream"]),
        )


def warn_of_runs_between(api: Api, request: Body, preview: Body, local: tzinfo) -> None:
    """The slots are today's schedule's, and the DAG may have had another back then."""
    if preview["truncated"] or not preview["total_entries"]:
        return
    scheduled = runs.newest(
        api,
        request["dag_id"],
        _RUNS_COMPARED,
        run_type="scheduled",
        logical_date_gte=request["from_date"],
        logical_date_lte=request["to_date"],
    )
    filled = {dates.show(run["logical_date"]) for run in preview["backfills"]}
    others = [run for run in scheduled if dates.show(run["logical_date"]) not in filled]
    if len(others) > preview["slots"] - preview["total_entries"]:
        output.remark(
            "The range has scheduled runs at other times than these, such as "
            f"{dates.show(others[-1]['logical_date'], local)}, so the same data may be processed "
            "twice. The DAG's schedule has changed since.",
            "yellow",
        )


def follow(api: Api, backfill: Body, seconds: float = math.inf) -> Body:
    """Show its progress. Returns it once it is complete or cancelled, or after `seconds`."""
    looks, deadline = waiting.looks(), time.monotonic() + seconds
    with output.progress(backfill["slots"]) as report:
        while True:
            paused = " (paused)" if state_of(backfill) == "paused" else ""
            report(slots_done(backfill), progress_of(backfill) + paused)
            if backfill["completed_at"] or time.monotonic() > deadline:
                return backfill
            next(looks)
            backfill = api.get(route("backfills", backfill["id"]))
