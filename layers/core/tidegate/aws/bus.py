"""EventBridge: announcing on the default bus, and the rules that outlive a deploy."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from botocore.exceptions import ClientError

from tidegate.aws.clients import client
from tidegate.errors import Refused
from tidegate.model.watchers import EventPattern

SOURCE = "tidegate"
KEPT_RULES_VARIABLE = "TIDEGATE_KEPT_RULES"
_TARGET = "function"


@dataclass(frozen=True, kw_only=True)
class KeptRules:
    """What a function that makes or removes them is told."""

    prefix: str
    watcher_arn: str
    dead_letter_arn: str


def input_template(pattern_id: str) -> str:
    """What a pattern's rule passes to the watcher."""
    return f'{{"pattern_id": "{pattern_id}", "event": <aws.events.event.json>}}'


class EventBridgeBus:
    def __init__(self, stack: str, kept: KeptRules | None = None) -> None:
        self._stack, self._kept = stack, kept

    def announce(self, detail_type: str, detail: dict[str, Any]) -> None:
        body = json.dumps({"stack": self._stack, **detail}, ensure_ascii=False)
        entry = {"Source": SOURCE, "DetailType": detail_type, "Detail": body}
        reply = client("events").put_events(Entries=[entry])
        # An entry fails by itself, in a call that succeeds.
        if reply["FailedEntryCount"]:
            raise ConnectionError(f"EventBridge refused an event: {reply['Entries'][0]}")

    def is_own(self, event: dict[str, Any]) -> bool:
        return event.get("source") == SOURCE and event["detail"].get("stack") == self._stack

    def listen(self, pattern: EventPattern) -> None:
        assert self._kept
        events, name = client("events"), self._kept.prefix + pattern.id
        target = {
            "Id": _TARGET,
            "Arn": self._kept.watcher_arn,
            "InputTransformer": {"InputTemplate": input_template(pattern.id)},
            "DeadLetterConfig": {"Arn": self._kept.dead_letter_arn},
        }
        try:
            events.put_rule(Name=name, EventBusName=pattern.bus, EventPattern=pattern.pattern)
            reply = events.put_targets(Rule=name, EventBusName=pattern.bus, Targets=[target])
            refusal = reply["FailedEntryCount"] and reply["FailedEntries"]
        except ClientError as error:
            refusal = error
        if refusal:
            # With no target it would only use up the bus's quota.
            with suppress(ClientError):
                events.delete_rule(Name=name, EventBusName=pattern.bus)
            raise Refused(f"EventBridge refused the rule {name}: {refusal}")

    def stop_listening(self, pattern: EventPattern) -> None:
        assert self._kept
        events, name = client("events"), self._kept.prefix + pattern.id
        with suppress(events.exceptions.ResourceNotFoundException):
            events.remove_targets(Rule=name, EventBusName=pattern.bus, Ids=[_TARGET])
            events.delete_rule(Name=name, EventBusName=pattern.bus)
