"""The worker functions."""

import json
from typing import Any

from tidegate.aws.clients import client
from tidegate.errors import Refused
from tidegate.model.manifest import Placement


class LambdaWorkers:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def function(self, profile: str) -> str:
        return self._prefix + profile

    def dispatch(
        self, placement: Placement, order: dict[str, Any], token: str, name: str
    ) -> str | None:
        raise Refused(f"This stack has no {placement.executor} executor.")

    def why_stopped(self, container: str) -> str | None:
        return "This stack has no container executor."

    def stop(self, container: str) -> None:
        pass

    def ask(self, order: dict[str, Any]) -> Any:
        reply = client("lambda").invoke(
            FunctionName=self.function("default"), Payload=json.dumps(order)
        )
        payload = json.load(reply["Payload"])
        if "FunctionError" in reply:
            raise Refused(f"The worker crashed: {payload.get('errorMessage')}")
        return payload
