"""`tidegate events`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tidegate_cli.arguments import groups, options
from tidegate_cli.client import connect, publishing
from tidegate_cli.client.api import route
from tidegate_cli.commands.assets import Asset, PartitionKey
from tidegate_cli.display import assets
from tidegate_cli.terminal import dates, inputs, output

app = groups.group("List, show, emit, release, retract and replay asset events.")

EventId = Annotated[int, typer.Argument(metavar="EVENT_ID", min=0)]


@app.command("list")
def list_events(
    asset: Annotated[
        str | None, typer.Argument(metavar="[ASSET]", help="Only this asset's: a name, URI or id.")
    ] = None,
    status: Annotated[
        Literal["valid", "checking", "quarantined", "retracted"] | None,
        typer.Option(help="Only events with this status."),
    ] = None,
    limit: options.Limit = 20,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """List events, the newest first."""
    with connect.to_api(project, stack) as api:
        only = assets.find(api, asset) if asset else None
        events = assets.newest_events(api, only, limit, status=status)
    if as_json:
        output.as_json({"asset_events": events})
    else:
        assets.show_events(events)


@app.command()
def show(
    event_id: EventId,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Show an event, and what became of it for each consumer."""
    with connect.to_api(project, stack) as api:
        event = api.get(route("assets", "events", event_id))
        deliveries = api.get(route("assets", "events", event_id, "deliveries"))["deliveries"]
    if as_json:
        output.as_json(event | {"deliveries": deliveries})
        return
    output.fields(
        {
            "Event": event["id"],
            "Asset": event["name"],
            "URI": event["uri"],
            "Time": dates.show(event["timestamp"], named=True),
            "From": assets.source_of(event),
            "In the run": event["source_run_id"],
            "Made by": event["created_by"],
            "Partition": event["partition_key"],
            "Object version": event["object_version"],
            "Status": event["status"],
            "Reason": event["reason"],
            "Decided by": event["decided_by"],
            "Extra": event["extra"],
        }
    )
    output.result("")
    output.table(
        ("Consumer", "Partition", "State", "Run", "Reason"),
        (
            (
                one["dag_id"],
                one["partition_key"],
                output.state(each["state"]),
                each["run_id"],
                each["reason"],
            )
            for one in deliveries
            for each in (*one["earlier"], one)
        ),
        "It has not been delivered to any DAG.",
    )


@app.command()
def emit(
    asset: Asset,
    extra: Annotated[
        str | None, typer.Option(metavar="JSON", help="A JSON object, @FILE, or -.")
    ] = None,
    dedup_key: Annotated[
        str | None, typer.Option(metavar="KEY", help="A repeat of this key records nothing new.")
    ] = None,
    partition_key: PartitionKey = None,
    as_role: publishing.AsRole = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Record an event on an asset, which starts the DAGs that it schedules."""
    body = {
        "extra": inputs.json_object(extra, "--extra"),
        "dedup_key": dedup_key,
        "partition_key": partition_key,
    }
    with publishing.to_api(project, stack, as_role) as api:
        event = api.post("/assets/events", body | {"asset_id": assets.find(api, asset)["id"]})
    if as_json:
        output.as_json(event)
    else:
        output.result(f"Event {event['id']} is recorded on {event['name']}.")


@app.command()
def release(
    event_id: EventId,
    as_role: publishing.AsRole = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Deliver a quarantined event after all."""
    with publishing.to_api(project, stack, as_role) as api:
        event = api.post(route("assets", "events", event_id, "release"), None)
    if as_json:
        output.as_json(event)
    else:
        output.result(f"Event {event_id} on {event['name']} is released.")


@app.command()
def retract(
    event_id: EventId,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It is kept with the event.")],
    as_role: publishing.AsRole = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Keep any further run from taking an event."""
    with publishing.to_api(project, stack, as_role) as api:
        event = api.post(route("assets", "events", event_id, "retract"), {"reason": reason})
    if as_json:
        output.as_json(event)
        return
    output.result(f"Event {event_id} on {event['name']} is retracted.")
    for run in event["created_dagruns"]:
        output.remark(f"Run {run['run_id']} of {run['dag_id']} had already taken it.", "yellow")


@app.command()
def replay(
    event_id: EventId,
    dag_id: Annotated[
        str | None,
        typer.Option("--dag", metavar="DAG_ID", help="Only to this DAG, even if it never had it."),
    ] = None,
    as_role: publishing.AsRole = None,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Deliver an event again where it was dropped, or where its run failed."""
    with publishing.to_api(project, stack, as_role) as api:
        reply = api.post(route("assets", "events", event_id, "replay"), {"dag_id": dag_id})
    assets.report_replay(reply, as_json)
