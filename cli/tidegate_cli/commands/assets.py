"""`tidegate assets`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tidegate_cli.arguments import groups, options
from tidegate_cli.client import connect, publishing, reconciling
from tidegate_cli.client.api import Body, route
from tidegate_cli.display import assets, runs
from tidegate_cli.terminal import dates, inputs, output

app = groups.group("List, show, materialize and reconcile assets.")

Asset = Annotated[str, typer.Argument(metavar="ASSET", help="The asset's name, URI or id.")]
PartitionKey = Annotated[
    str | None, typer.Option(metavar="KEY", help="The partition that it is for.")
]

_RECENT_EVENTS = 5


@app.command("list")
def list_assets(
    project: options.Project = Path(), stack: options.Stack = None, as_json: options.Json = False
) -> None:
    """List the assets."""
    with connect.to_api(project, stack) as api:
        found = sorted(api.entries("/assets", "assets"), key=lambda asset: asset["name"])
    if as_json:
        output.as_json({"assets": found})
        return
    output.table(
        ("Asset", "URI", "Last event (UTC)", "Produced by", "Schedules"),
        (
            (
                asset["name"],
                asset["uri"],
                dates.show((asset["last_asset_event"] or {}).get("timestamp")),
                _dags(asset["producing_tasks"]),
                _dags(asset["scheduled_dags"]),
            )
            for asset in found
        ),
        "No DAG names an asset.",
    )


@app.command()
def show(
    asset: Asset,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Show an asset, who uses it, and its latest events."""
    with connect.to_api(project, stack) as api:
        found = assets.find(api, asset)
        events = assets.newest_events(api, found, _RECENT_EVENTS)
    if as_json:
        output.as_json(found | {"asset_events": events})
        return
    output.fields(
        {
            "Asset": found["name"],
            "URI": found["uri"],
            "Id": found["id"],
            "Extra": found["extra"],
            "Watchers": ", ".join(watcher["name"] for watcher in found["watchers"]),
            "Aliases": ", ".join(alias["name"] for alias in found["aliases"]),
            "Publishers": ", ".join(found["publishers"] or ()),
            "Freshness": _freshness(found["freshness"]),
            "Produced by": _tasks(found["producing_tasks"]),
            "Read by": _tasks(found["consuming_tasks"]),
            "Schedules": _dags(found["scheduled_dags"]),
        }
    )
    output.result("")
    assets.show_events(events)


@app.command()
def materialize(
    asset: Asset,
    conf: options.Conf = None,
    partition_key: PartitionKey = None,
    wait: options.Wait = False,
    as_role: publishing.AsRole = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Run the DAG that produces an asset."""
    body = {"conf": inputs.json_object(conf, "--conf"), "partition_key": partition_key}
    with publishing.to_api(project, stack, as_role) as api:
        run = api.post(route("assets", assets.find(api, asset)["id"], "materialize"), body)
        if not as_json:
            output.result(f"Run {run['dag_run_id']} of {run['dag_id']} is queued.")
        if wait:
            runs.wait_and_report(api, run, as_json)
        elif as_json:
            output.as_json(run)


@app.command()
def reconcile(
    asset: Asset,
    emit: Annotated[
        bool, typer.Option("--emit", help="Record an event for each object that has none.")
    ] = False,
    as_role: publishing.AsRole = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Compare the S3 objects that an asset watches with its events, both ways."""
    with (
        publishing.to_api(project, stack, as_role) as api,
        connect.to_stack(project, stack, quietly=True) as target,
    ):
        s3, real_bucket = target.aws.client("s3"), target.stack.real_bucket
        found = reconciling.reconcile(api, s3, real_bucket, assets.find(api, asset), emit=emit)
    if as_json:
        output.as_json(asdict(found))
        return
    findings = {
        "had no event" if emit else "has no event": found.missing,
        "changed since its event": found.changed,
        "is gone": found.gone,
    }
    output.table(
        ("Object", "Finding", "Event"),
        (
            (f"s3://{one['bucket']}/{one['key']}", finding, one["event_id"])
            for finding, objects in findings.items()
            for one in objects
        ),
    )
    output.result(
        f"Compared {output.count(found.objects, 'object')}: {len(found.missing):,} with no event, "
        f"{len(found.changed):,} changed, {len(found.gone):,} gone."
    )
    if found.missing and not emit:
        output.remark("--emit records the missing events.")
    if found.gone:
        output.remark("`tidegate events retract EVENT_ID --reason TEXT` withdraws an event.")


def _freshness(freshness: Body | None) -> str | None:
    if freshness is None:
        return None
    due = dates.show(freshness["due_at"], named=True)
    return f"late since {due}" if freshness["late"] else f"next event due by {due}"


def _dags(references: list[Body]) -> str:
    return ", ".join(sorted({one["dag_id"] for one in references}))


def _tasks(references: list[Body]) -> str:
    return ", ".join(f"{one['dag_id']}.{one['task_id']}" for one in references)
