"""A deployed stack's own resources, and whether they are still connected as it left them."""

import json
from functools import cached_property

from tidegate.aws.wake_ups import SWEEP
from tidegate.aws.watched_buckets import WatchedBucket
from tidegate.errors import Refused
from tidegate.model.manifest import Placement
from tidegate.model.probes import PREFIX
from tidegate_cli.account.findings import Finding, failed, ok, warning
from tidegate_cli.client.target import Target


class Deployed:
    def __init__(self, target: Target) -> None:
        self.aws, self.api, self._stack = target.aws, target.api, target.stack
        self.outputs = target.stack.outputs
        if "WatcherFunctionArn" not in self.outputs:
            raise Refused("The stack runs an older Tidegate, which has no probe: deploy this one.")
        # What the names of its functions and rules begin with.
        self.base = self.outputs["ScheduleGroup"]

    @cached_property
    def _resources(self) -> list[dict[str, str]]:
        pages = self.aws.client("cloudformation").get_paginator("list_stack_resources")
        return list(pages.paginate(StackName=self._stack.name).search("StackResourceSummaries[]"))

    def _ids(self, kind: str) -> list[str]:
        of_kind = (each for each in self._resources if each["ResourceType"] == f"AWS::{kind}")
        return [each["PhysicalResourceId"] for each in of_kind]

    @property
    def places(self) -> list[Placement]:
        """Everywhere that a task can run."""

        def profiles(kind: str) -> list[str]:
            ends = (name.partition(f"{self.base}-worker-")[2] for name in self._ids(kind))
            return sorted(end.partition(":")[0] for end in ends if end)

        queues = sorted(json.loads(self.outputs.get("Queues", "{}")))
        return [
            *(Placement(profile=name) for name in profiles("Lambda::Function")),
            *(Placement(executor="container", profile=n) for n in profiles("ECS::TaskDefinition")),
            *(Placement(executor="queue", profile=name) for name in queues),
        ]

    @property
    def _rules(self) -> list[tuple[str, str]]:
        """Each with its bus. Inside a larger app, the stack has other rules too."""
        # CloudFormation names a rule as `name`, as `bus|name`, or by its ARN.
        ids = (each.rpartition(":rule/")[2] for each in self._ids("Events::Rule"))
        parts = (each.rpartition("|" if "|" in each else "/") for each in ids)
        return [(name, bus or "default") for bus, _, name in parts if name.startswith(self.base)]

    @property
    def has_patterns(self) -> bool:
        return any(name.startswith(f"{self.base}-event-") for name, _ in self._rules)

    def schedules(self, prefix: str) -> list[str]:
        pages = self.aws.client("scheduler").get_paginator("list_schedules")
        found = pages.paginate(GroupName=self.base, NamePrefix=prefix)
        return list(found.search("Schedules[].Name"))

    def wiring(self) -> Finding:
        if off := [*self._disabled_rules(), *self._disabled_mappings(), *self._silent_buckets()]:
            remedy = "Switch it on again: a deploy mends only what the template has changed."
            return failed(f"Switched off: {', '.join(off)}.", remedy)
        return ok("Its rules, mappings, sweep and watched buckets are switched on.")

    def _disabled_rules(self) -> list[str]:
        events = self.aws.client("events")
        states = {
            f"the rule {name}": events.describe_rule(Name=name, EventBusName=bus)["State"]
            for name, bus in self._rules
        }
        sweep = self.aws.client("scheduler").get_schedule(GroupName=self.base, Name=SWEEP)
        states[f"the schedule {SWEEP}"] = sweep["State"]
        return [name for name, state in states.items() if state == "DISABLED"]

    def _disabled_mappings(self) -> list[str]:
        get = self.aws.client("lambda").get_event_source_mapping
        own = (self.outputs["SchedulerFunction"], self.outputs["WatcherFunctionArn"])
        return [
            f"the mapping from {mapping['EventSourceArn']}"
            for mapping in (get(UUID=each) for each in self._ids("Lambda::EventSourceMapping"))
            if mapping["State"] != "Enabled" and any(f in mapping["FunctionArn"] for f in own)
        ]

    def _silent_buckets(self) -> list[str]:
        watched = {
            self._stack.real_bucket(watcher["bucket"])
            for asset in self.api.entries("/assets", "assets")
            for watcher in asset["watchers"]
            if watcher["kind"] == "s3" and not asset["name"].startswith(PREFIX)
        }
        s3, account = self.aws.client("s3"), self.outputs["MachineArn"].split(":")[4]
        return [
            f"EventBridge for s3://{name}"
            for name in sorted(watched)
            if not WatchedBucket(s3, name, account).is_announcing()
        ]

    def dead_letters(self) -> Finding:
        name, url = "ApproximateNumberOfMessages", self.outputs["DeadLetterQueueUrl"]
        reply = self.aws.client("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=[name])
        if count := int(reply["Attributes"][name]):
            return warning(f"{count:,} could not be delivered.", f"Read them in {url}.")
        return ok("There are none.")
