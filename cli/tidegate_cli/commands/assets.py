"""`tidegate assets`"""

from pathlib import Path
from typing import Annotated

import typer

from tidegate_cli import assets, connect, dates, groups, options, output
from tidegate_cli.api import Body

app = groups.group("List and show assets.")

Asset = Annotated[str, typer.Argument(metavar="ASSET", help="The asset's name, URI or id.")]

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
            "Produced by": _tasks(found["producing_tasks"]),
            "Read by": _tasks(found["consuming_tasks"]),
            "Schedules": _dags(found["scheduled_dags"]),
        }
    )
    output.result("")
    assets.show_events(events)


def _dags(references: list[Body]) -> str:
    return ", ".join(sorted({one["dag_id"] for one in references}))


def _tasks(references: list[Body]) -> str:
    return ", ".join(f"{one['dag_id']}.{one['task_id']}" for one in references)
