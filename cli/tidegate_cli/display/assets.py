"""Finding an asset, and showing events."""

from collections.abc import Iterable
from difflib import get_close_matches

from tidegate.errors import NotFound
from tidegate_cli.client.api import Api, Body
from tidegate_cli.terminal import dates, output


def find(api: Api, given: str) -> Body:
    """By name, else by URI, else by id."""
    assets = api.entries("/assets", "assets", only_active=False)
    for field in ("name", "uri", "id"):
        for asset in assets:
            if str(asset[field]).rstrip("/") == given.strip().rstrip("/"):
                return asset
    near = get_close_matches(given, [one[field] for one in assets for field in ("name", "uri")], 1)
    hint = f"Did you mean {near[0]!r}?" if near else "`tidegate assets` lists them."
    raise NotFound(f"There is no asset {given!r}. {hint}")


def newest_events(api: Api, asset: Body | None, most: int, **filters: object) -> list[Body]:
    only = asset["id"] if asset else None
    return api.entries(
        "/assets/events", "asset_events", most, asset_id=only, order_by="-timestamp", **filters
    )


def source_of(event: Body) -> str:
    if event["source_dag_id"]:
        return f"{event['source_dag_id']}.{event['source_task_id']}"
    return "a watcher" if event["extra"].get("from_trigger") else "the API"


def show_events(events: Iterable[Body]) -> None:
    output.table(
        ("Event", "Asset", "Time (UTC)", "From", "Partition", "Status", "Consumed by"),
        (
            (
                event["id"],
                event["name"],
                dates.show(event["timestamp"]),
                source_of(event),
                event["partition_key"],
                event["status"],
                ", ".join(sorted({run["dag_id"] for run in event["created_dagruns"]})),
            )
            for event in events
        ),
        "There are no events yet.",
    )


def report_replay(reply: Body, as_json: bool) -> None:
    if as_json:
        output.as_json(reply)
        return
    events = output.count(len({one["event_id"] for one in reply["deliveries"]}), "event")
    dag_ids = ", ".join(sorted({one["dag_id"] for one in reply["deliveries"]}))
    output.result(f"Replayed {events} to {dag_ids}.")
