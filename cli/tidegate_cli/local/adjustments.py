"""The only differences between what is synthesized and what local mode deploys."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from tidegate.model.release import Release
from tidegate_infra.sources import queue_name

_DEFAULT_GROUP = "arn:aws:scheduler:*:*:schedule/default/*"


def adjusted(template: dict[str, Any], *, sweep: bool) -> dict[str, Any]:
    template = deepcopy(template)
    for resource in template["Resources"].values():
        properties = resource.get("Properties", {})
        _extend_schedule_grants(properties)
        if not sweep and resource["Type"] == "AWS::Scheduler::Schedule":
            properties["State"] = "DISABLED"
        if resource["Type"] == "AWS::Events::Rule" and "EventBusName" in properties:
            properties["EventBusName"] = bus_name(properties["EventBusName"])
    return template


def bus_name(bus: str) -> str:
    """An ARN names an account and a region that are not the emulator's."""
    return bus.split(":event-bus/")[-1]


def with_local_queues(release: Release) -> Release:
    """Likewise, each watched queue becomes the emulator's queue of the same name."""
    assets = tuple(
        replace(
            asset,
            queue_watchers=tuple(
                replace(watcher, queue=queue_name(watcher.queue))
                for watcher in asset.queue_watchers
            ),
        )
        for asset in release.manifest.assets
    )
    return replace(release, manifest=replace(release.manifest, assets=assets))


def _extend_schedule_grants(value: object) -> None:
    """ministack checks a call on any schedule as if that schedule were in the default group."""
    if isinstance(value, list):
        for item in value:
            _extend_schedule_grants(item)
    elif isinstance(value, dict):
        if any(str(action).startswith("scheduler:") for action in _listed(value.get("Action"))):
            value["Resource"] = [*_listed(value["Resource"]), _DEFAULT_GROUP]
        else:
            _extend_schedule_grants(list(value.values()))


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]
