"""Lambda's queue for asynchronous calls, which ministack lacks.

It calls a rule's function at once, in a new process for each event, and drops the event if that is
throttled. So a burst of uploads would stall the machine or be lost. In local mode the rules write
to a queue, from which the watcher is called a few at a time, until it succeeds.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any

from tidegate.errors import TidegateError
from tidegate_cli.client.aws import Aws, plain_errors

_NAME = "tidegate-local-watcher"
_HANDLER = "tidegate_functions.watcher.handler"
_AT_A_TIME = 2
_RETRY_SECONDS = 2


class WatcherQueue:
    def __init__(self, aws: Aws) -> None:
        self._aws = aws
        self._sqs = aws.client("sqs")
        self._lambda = aws.client("lambda")
        allow = {"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage", "Resource": "*"}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [allow]})
        self._url = self._sqs.create_queue(QueueName=_NAME, Attributes={"Policy": policy})[
            "QueueUrl"
        ]

    def in_front_of_watcher(self, template: dict[str, Any]) -> dict[str, Any]:
        template = deepcopy(template)
        resources = {
            name: each.get("Properties", {}) for name, each in template["Resources"].items()
        }
        [watcher] = [name for name, each in resources.items() if each.get("Handler") == _HANDLER]
        attributes = self._sqs.get_queue_attributes(QueueUrl=self._url, AttributeNames=["QueueArn"])
        for properties in resources.values():
            for target in properties.get("Targets", ()):
                if target["Arn"] == {"Fn::GetAtt": [watcher, "Arn"]}:
                    target["Arn"] = attributes["Attributes"]["QueueArn"]
        return template

    @contextmanager
    def draining(self) -> Iterator[None]:
        functions = self._lambda.list_functions()["Functions"]
        [watcher] = [each["FunctionName"] for each in functions if each["Handler"] == _HANDLER]
        stopped = threading.Event()

        def drain() -> None:
            while not stopped.is_set():
                with suppress(TidegateError), plain_errors():
                    self._pass_on_one(watcher)
                    continue
                stopped.wait(_RETRY_SECONDS)

        for _ in range(_AT_A_TIME):
            threading.Thread(target=drain, daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def _pass_on_one(self, watcher: str) -> None:
        """A repeat does no harm, so a message whose call failed simply shows again soon."""
        received = self._sqs.receive_message(
            QueueUrl=self._url, WaitTimeSeconds=5, VisibilityTimeout=5 * _RETRY_SECONDS
        )
        for message in received.get("Messages", ()):
            self._aws.invoke(watcher, json.loads(message["Body"]))
            self._sqs.delete_message(QueueUrl=self._url, ReceiptHandle=message["ReceiptHandle"])
