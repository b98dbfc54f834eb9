"""The account's default event bus."""

import json
from typing import Any

from tidegate.aws.clients import client

SOURCE = "tidegate"


class EventBridgeBus:
    def __init__(self, stack: str) -> None:
        self._stack = stack

    def announce(self, detail_type: str, detail: dict[str, Any]) -> None:
        body = json.dumps({"stack": self._stack, **detail}, ensure_ascii=False)
        entry = {"Source": SOURCE, "DetailType": detail_type, "Detail": body}
        reply = client("events").put_events(Entries=[entry])
        # An entry fails by itself, in a call that succeeds.
        if reply["FailedEntryCount"]:
            raise ConnectionError(f"EventBridge refused an event: {reply['Entries'][0]}")

    def is_own(self, event: dict[str, Any]) -> bool:
        return event.get("source") == SOURCE and event["detail"].get("stack") == self._stack
