"""The workers of all three executors. A profile's function, queue and task share one name."""

import json
from collections.abc import Callable
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from tidegate.aws.containers import Containers
from tidegate.errors import Refused
from tidegate.model import codec
from tidegate.model.manifest import Placement


def queue_name(worker_prefix: str, profile: str) -> str:
    return f"{worker_prefix}{profile}.fifo"


class AwsWorkers:
    def __init__(self, prefix: str, containers: Containers, client: Callable[[str], Any]) -> None:
        self._prefix, self._containers, self._client = prefix, containers, client
        self._queue_urls: dict[str, str] = {}

    def function(self, profile: str) -> str:
        return self._prefix + profile

    def dispatch(
        self, placement: Placement, order: dict[str, Any], token: str, name: str
    ) -> str | None:
        if placement.executor == "container":
            return self._containers.start(placement, order, token, name)
        identity = codec.digest(name.encode())
        # The queue is FIFO only to drop a repeat. With a group each, no message waits for another.
        self._client("sqs").send_message(
            QueueUrl=self._queue_url(placement.profile),
            MessageBody=json.dumps({"order": order, "token": token}),
            MessageGroupId=identity,
            MessageDeduplicationId=identity,
        )
        return None

    def why_stopped(self, container: str) -> str | None:
        return self._containers.why_stopped(container)

    def stop(self, container: str) -> None:
        self._containers.stop(container)

    def ask(self, order: dict[str, Any]) -> Any:
        try:
            reply = self._client("lambda").invoke(
                FunctionName=self.function("default"), Payload=json.dumps(order)
            )
        except (BotoCoreError, ClientError) as error:
            raise Refused(f"The worker could not be reached: {error}") from error
        payload = json.load(reply["Payload"])
        if "FunctionError" in reply:
            raise Refused(f"The worker crashed: {payload.get('errorMessage')}")
        return payload

    def _queue_url(self, profile: str) -> str:
        if profile not in self._queue_urls:
            reply = self._client("sqs").get_queue_url(QueueName=queue_name(self._prefix, profile))
            self._queue_urls[profile] = reply["QueueUrl"]
        return self._queue_urls[profile]
