"""The only differences between what is synthesized and what local mode deploys."""

import json
from copy import deepcopy
from dataclasses import replace
from typing import Any

from tidegate.model.release import Release
from tidegate_infra.sources import queue_name

_DEFAULT_GROUP = "arn:aws:scheduler:*:*:schedule/default/*"
_ANY_BUS = "arn:aws:events:*:*:event-bus/*"
_ANY_CLUSTER = "arn:aws:ecs:*:*:cluster/*"
# Synthesized in place of local mode's own address, so that another port needs no new synth.
OWN_CONSOLE = "http://console.invalid"


def adjusted(template: dict[str, Any], *, sweep: bool) -> dict[str, Any]:
    template = deepcopy(template)
    for resource in template["Resources"].values():
        properties = resource.get("Properties", {})
        _extend_grants(properties)
        if not sweep and resource["Type"] == "AWS::Scheduler::Schedule":
            properties["State"] = "DISABLED"
        if resource["Type"] == "AWS::CloudWatch::Alarm":
            # An emulator does not report the metrics that they watch as AWS does.
            properties["ActionsEnabled"] = False
        if resource["Type"] == "AWS::Events::Rule" and "EventBusName" in properties:
            properties["EventBusName"] = bus_name(properties["EventBusName"])
    return template


def signing_in_at(endpoint_url: str, value: Any) -> Any:
    """A template whose hosted console and sign-in page are at the emulator's addresses."""
    match value:
        case {"Fn::Join": ["", ["https://", *_, ".amazoncognito.com"]]}:
            return endpoint_url
        case {"Fn::Join": ["", ["https://", api, *_, "/console" | "/console/" as stage]]}:
            return {"Fn::Join": ["", [f"{endpoint_url}/_aws/execute-api/", api, stage]]}
        case dict():
            return {key: signing_in_at(endpoint_url, item) for key, item in value.items()}
        case list():
            return [signing_in_at(endpoint_url, item) for item in value]
    return value


def linking_to(console_url: str, template: dict[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(template).replace(OWN_CONSOLE, console_url)))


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


def _extend_grants(value: object) -> None:
    if isinstance(value, list):
        for item in value:
            _extend_grants(item)
    elif isinstance(value, dict):
        services = {str(action).partition(":")[0] for action in _listed(value.get("Action"))}
        if "scheduler" in services:
            # ministack checks a call on any schedule as if that schedule were in the default group.
            value["Resource"] = [*_listed(value["Resource"]), _DEFAULT_GROUP]
        elif "events:RemoveTargets" in _listed(value.get("Action")):
            # It checks a call on a rule's targets against the rule's bus.
            value["Resource"] = [*_listed(value["Resource"]), _ANY_BUS]
        elif "ecs" in services:
            # It checks a call on a task against the task's cluster, and knows none of ECS's keys.
            value["Resource"] = _ANY_CLUSTER
            value.pop("Condition", None)
        elif value.get("Principal") == {"Service": "ecs-tasks.amazonaws.com"}:
            # Local mode assumes a container's role in place of ECS.
            value["Principal"] = {"AWS": {"Fn::Sub": "arn:aws:iam::${AWS::AccountId}:root"}}
            value.pop("Condition", None)
        else:
            _extend_grants(list(value.values()))


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]
