"""`tidegate backfill`"""

import sys
from datetime import tzinfo
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

import typer

from tidegate import limits
from tidegate.errors import Invalid
from tidegate_cli.arguments import groups, options
from tidegate_cli.client import connect
from tidegate_cli.client.api import Api, Body, route
from tidegate_cli.display import backfills
from tidegate_cli.terminal import dates, inputs, output


class _BackfillGroup(groups.ListingGroup):
    """`tidegate backfill DAG_ID --from ...` means `create`."""

    def implied(self, args: list[str]) -> list[str]:
        if any(word.partition("=")[0] in ("--from", "--to") for word in args):
            return ["create"]
        misspelt = args and get_close_matches(args[0], self.commands)
        return super().implied(args) or ([] if misspelt else ["create"])


app = groups.group("Run a DAG for past dates, and follow or stop that.", _BackfillGroup)

BackfillId = Annotated[int, typer.Argument(metavar="BACKFILL_ID", min=0)]


@app.command()
def create(
    dag_id: options.DagId,
    first: Annotated[
        str,
        typer.Option("--from", metavar="DATE", help="With no offset it is in the DAG's zone."),
    ],
    last: Annotated[
        str, typer.Option("--to", metavar="DATE", help="Included. A date alone covers its day.")
    ],
    downstream: Annotated[
        Literal["each", "once", "none"],
        typer.Option(help="Consumers run for each run, once at the end, or not at all."),
    ] = "each",
    reprocess: Annotated[
        Literal["none", "failed", "completed"],
        typer.Option(help="Which existing runs are run again. `completed` includes failed ones."),
    ] = "none",
    backwards: Annotated[bool, typer.Option("--backwards", help="The newest date first.")] = False,
    max_active_runs: Annotated[
        int,
        typer.Option(metavar="N", min=1, max=limits.ACTIVE_RUNS_PER_DAG, help="Runs at a time."),
    ] = 10,
    conf: options.Conf = None,
    dry_run: options.DryRun = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask on a terminal.")] = False,
    wait: options.Wait = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Preview a backfill, and start it. The word `create` may be left out."""
    run_conf = inputs.json_object(conf, "--conf")
    with connect.to_api(project, stack) as api:
        dag = api.get(route("dags", dag_id, "details"))
        local = dates.zone(dag["timezone"])
        body = {
            "dag_id": dag_id,
            **_range(first, last, local),
            "downstream": downstream,
            "reprocess_behavior": reprocess,
            "run_backwards": backwards,
            "max_active_runs": max_active_runs,
            "dag_run_conf": run_conf,
        }
        preview = api.post("/backfills/dry_run", body)
        if not as_json:
            backfills.show_preview(dag_id, preview, local, whole=dry_run)
        if preview["slots"] and not preview["total_entries"]:
            output.remark("Every date has a run: --reprocess runs them again.", "yellow")
        backfills.warn_of_runs_between(api, body, preview, local)
        if dry_run:
            if as_json:
                output.as_json(preview)
            return
        if preview["total_entries"] and not (yes or as_json) and sys.stdin.isatty():
            typer.confirm("Start the backfill?", abort=True, err=True)
        backfill = api.post("/backfills", body)
        if dag["is_paused"]:
            output.remark(f"No run starts until `tidegate dags unpause {dag_id}`.", "yellow")
        if not as_json:
            output.result(f"\nStarted backfill {backfill['id']}.")
        if wait:
            _wait_and_report(api, backfill, as_json)
        elif as_json:
            output.as_json(backfill)
        else:
            output.remark(f"`tidegate backfill show {backfill['id']} --wait` follows it.", "dim")


def _range(first: str, last: str, local: tzinfo) -> dict[str, str]:
    start, end = dates.parse(first, local), dates.parse(last, local, end=True)
    if start > end:
        raise Invalid(f"--from {first} is after --to {last}.")
    return {"from_date": start.isoformat(), "to_date": end.isoformat()}


@app.command("list")
def list_backfills(
    dag_id: options.AnyDagId = None,
    limit: options.Limit = 20,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """List backfills, the newest first."""
    with connect.to_api(project, stack) as api:
        found = api.entries("/backfills", "backfills", limit, dag_id=dag_id, order_by="-id")
        if as_json:
            output.as_json({"backfills": found})
            return
        zones = {dag: api.zone_of(dag) for dag in {one["dag_id"] for one in found}}
    output.table(
        ("Backfill", "DAG", "State", "Range (DAG's zone)", "Progress"),
        (
            (
                one["id"],
                one["dag_id"],
                output.state(backfills.state_of(one)),
                dates.interval(one["from_date"], one["to_date"], zones[one["dag_id"]]),
                backfills.progress_of(one),
            )
            for one in found
        ),
        "There are no backfills.",
    )


@app.command()
def show(
    backfill_id: BackfillId,
    wait: options.Wait = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Show a backfill and its progress."""
    with connect.to_api(project, stack) as api:
        backfill = api.get(route("backfills", backfill_id))
        if wait:
            _wait_and_report(api, backfill, as_json)
            return
        local = api.zone_of(backfill["dag_id"])
    if as_json:
        output.as_json(backfill)
        return
    output.fields(
        {
            "Backfill": backfill["id"],
            "DAG": backfill["dag_id"],
            "State": output.state(backfills.state_of(backfill)),
            "Reason": backfill["reason"],
            "Progress": backfills.progress_of(backfill),
            "From": dates.show(backfill["from_date"], local, named=True),
            "To": dates.show(backfill["to_date"], local, named=True),
            "Order": "backwards" if backfill["run_backwards"] else "forwards",
            "Reprocess": backfill["reprocess_behavior"],
            "Downstream": backfill["downstream"],
            "Runs at a time": backfill["max_active_runs"],
            "Conf": backfill["dag_run_conf"],
            "Created": dates.show(backfill["created_at"], local, named=True),
            "Ended": dates.show(backfill["completed_at"], local, named=True),
        }
    )


@app.command()
def pause(
    backfill_id: BackfillId,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Start no more of its runs for now. Those that are running finish."""
    with connect.to_api(project, stack) as api:
        _report(api.put(route("backfills", backfill_id, "pause")), as_json)


@app.command()
def unpause(
    backfill_id: BackfillId,
    wait: options.Wait = False,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Let a paused backfill go on."""
    with connect.to_api(project, stack) as api:
        backfill = api.put(route("backfills", backfill_id, "unpause"))
        if wait:
            _wait_and_report(api, backfill, as_json)
        else:
            _report(backfill, as_json)


@app.command()
def cancel(
    backfill_id: BackfillId,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """End a backfill for good. Runs that are running finish."""
    with connect.to_api(project, stack) as api:
        _report(api.put(route("backfills", backfill_id, "cancel")), as_json)


def _wait_and_report(api: Api, backfill: Body, as_json: bool) -> None:
    backfill = backfills.follow(api, backfill)
    _report(backfill, as_json)
    if backfill["failed"]:
        output.remark(f"`tidegate runs list {backfill['dag_id']} --state failed` shows which.")
    if backfill["failed"] or backfill["cancelled"]:
        raise typer.Exit(1)


def _report(backfill: Body, as_json: bool) -> None:
    if as_json:
        output.as_json(backfill)
    else:
        state, progress = backfills.state_of(backfill), backfills.progress_of(backfill)
        output.result(f"Backfill {backfill['id']} is {state}: {progress}.")
