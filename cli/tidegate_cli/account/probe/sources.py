"""The bucket and the bus that the probe's events come from, so that the user's hear nothing.

Their rules are named and shaped like the stack's own, and so depend on the same permissions.
"""

import json
import secrets
from contextlib import suppress
from typing import Any

from tidegate.aws import teardown
from tidegate.aws.bus import input_template
from tidegate.clock import SystemClock
from tidegate.errors import Refused
from tidegate.model.watchers import EventPattern
from tidegate_cli.account.deployed import Deployed
from tidegate_infra.sources import rule_text, upload_pattern

_TARGET = "function"


class Sources:
    def __init__(self, stack: Deployed) -> None:
        self._stack = stack
        self._s3, self._events = stack.aws.client("s3"), stack.aws.client("events")
        self._buckets = f"{stack.base.lower()}-probe-"
        # S3 can take an hour to free the name of a deleted bucket.
        self.bucket = self._buckets + secrets.token_hex(8)
        self.bus = f"{stack.base}-probe"
        self._uploads = {"Name": f"{stack.base}-s3-probe", "EventBusName": "default"}
        self._matches = {"Name": f"{stack.base}-event-probe", "EventBusName": self.bus}

    def make_bucket(self) -> None:
        region = self._s3.meta.region_name
        where = {"CreateBucketConfiguration": {"LocationConstraint": region}}
        self._s3.create_bucket(Bucket=self.bucket, **({} if region == "us-east-1" else where))
        self._s3.put_bucket_notification_configuration(
            Bucket=self.bucket, NotificationConfiguration={"EventBridgeConfiguration": {}}
        )
        self._make_rule(self._uploads, json.dumps(upload_pattern(self.bucket, ("",))))

    def make_bus(self, pattern: EventPattern) -> None:
        self._events.create_event_bus(Name=self.bus)
        transformer = {"InputTemplate": input_template(pattern.id)}
        self._make_rule(self._matches, rule_text(pattern), InputTransformer=transformer)

    def _make_rule(self, rule: dict[str, str], pattern: str, **target: Any) -> None:
        self._events.put_rule(**rule, EventPattern=pattern, State="ENABLED")
        reply = self._events.put_targets(
            Rule=rule["Name"],
            EventBusName=rule["EventBusName"],
            Targets=[{"Id": _TARGET, "Arn": self._stack.outputs["WatcherFunctionArn"], **target}],
        )
        if reply["FailedEntryCount"]:
            raise Refused(reply["FailedEntries"][0]["ErrorMessage"])

    def upload(self, key: str) -> None:
        self._s3.put_object(Bucket=self.bucket, Key=key, Body=b"probe")

    def send(self, detail: dict[str, Any]) -> None:
        entry = {"Source": self.bus, "DetailType": "Probe", "Detail": json.dumps(detail)}
        self._events.put_events(Entries=[{**entry, "EventBusName": self.bus}])

    def remove(self) -> None:
        """Also what an earlier probe has left."""
        events = self._events
        absent = suppress(events.exceptions.ResourceNotFoundException)
        for rule in (self._uploads, self._matches):
            with absent:
                events.describe_rule(**rule)
                bus = rule["EventBusName"]
                events.remove_targets(Rule=rule["Name"], EventBusName=bus, Ids=[_TARGET])
                events.delete_rule(**rule)
        with absent:
            events.delete_event_bus(Name=self.bus)
        for bucket in self._s3.list_buckets()["Buckets"]:
            if bucket["Name"].startswith(self._buckets):
                teardown.remove_bucket(self._s3, bucket["Name"], SystemClock())
