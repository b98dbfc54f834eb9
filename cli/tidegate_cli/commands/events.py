"""`tidegate events`"""

from pathlib import Path
from typing import Annotated

import typer

from tidegate_cli import assets, connect, dates, groups, inputs, options, output
from tidegate_cli.api import route
from tidegate_cli.commands.assets import Asset

app = groups.group("List, show and emit asset events.")


@app.command("list")
def list_events(
    asset: Annotated[
        str | None, typer.Argument(metavar="[ASSET]", help="Only this asset's: a name, URI or id.")
    ] = None,
    limit: options.Limit = 20,
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """List events, the newest first."""
    with connect.to_api(project, stack) as api:
        events = assets.newest_events(api, assets.find(api, asset) if asset else None, limit)
    if as_json:
        output.as_json({"asset_events": events})
    else:
        assets.show_events(events)


@app.command()
def show(
    event_id: Annotated[int, typer.Argument(metavar="EVENT_ID", min=0)],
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
            "Extra": event["extra"],
        }
    )
    output.result("")
    output.table(
        ("Consumer", "State", "Run", "Reason"),
        (
            (one["dag_id"], output.state(one["state"]), one["run_id"], one["reason"])
            for one in deliveries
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
    project: options.Project = Path(),
    stack: options.Stack = None,
    as_json: options.Json = False,
) -> None:
    """Record an event on an asset, which starts the DAGs that it schedules."""
    body = {"extra": inputs.json_object(extra, "--extra"), "dedup_key": dedup_key}
    with connect.to_api(project, stack) as api:
        event = api.post("/assets/events", body | {"asset_id": assets.find(api, asset)["id"]})
    if as_json:
        output.as_json(event)
    else:
        output.result(f"Event {event['id']} is recorded on {event['name']}.")
