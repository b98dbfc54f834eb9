"""The only differences between the synthesized template and the one that local mode deploys."""

from copy import deepcopy
from typing import Any

_DEFAULT_GROUP = "arn:aws:scheduler:*:*:schedule/default/*"


def adjusted(template: dict[str, Any], *, sweep: bool) -> dict[str, Any]:
    template = deepcopy(template)
    for resource in template["Resources"].values():
        properties = resource.get("Properties", {})
        _extend_schedule_grants(properties)
        if not sweep and resource["Type"] == "AWS::Scheduler::Schedule":
            properties["State"] = "DISABLED"
    return template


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
