"""A standing worker: it takes orders from one profile's queue, and runs a few at a time.

A message stays hidden while its worker lives, and is deleted once its outcome is reported. So one
that is delivered again has lost its worker. It is reported, and the runner orders a new try.
"""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from tidegate.aws.task_tokens import TaskToken
from tidegate.executors.supervision import Supervisor, log

# A worker that misses this many heartbeats in a row is taken for dead.
_MISSED_BEATS = 4
# Also the longest that an idle worker takes to stop.
_POLL_SECONDS = 5


class QueueWorker:
    def __init__(self, sqs: Any, states: Any, url: str, supervisor: Supervisor) -> None:
        self._sqs, self._states, self._url = sqs, states, url
        self._supervisor = supervisor
        self._hidden_seconds = max(1, round(supervisor.heartbeat_seconds * _MISSED_BEATS))

    def serve(self, concurrency: int, draining: threading.Event) -> None:
        """Returns once `draining` is set and every try that was taken has ended."""
        places = threading.Semaphore(concurrency)
        with ThreadPoolExecutor(concurrency) as tries:
            while places.acquire() and not draining.is_set():
                if message := self._receive(draining):
                    tries.submit(self._take, message).add_done_callback(lambda _: places.release())
                else:
                    places.release()

    def _receive(self, draining: threading.Event) -> dict[str, Any] | None:
        try:
            reply = self._sqs.receive_message(
                QueueUrl=self._url,
                WaitTimeSeconds=_POLL_SECONDS,
                VisibilityTimeout=self._hidden_seconds,
                AttributeNames=["ApproximateReceiveCount"],
            )
        except (BotoCoreError, ClientError) as error:
            log.warning("The queue cannot be read: %s", error)
            draining.wait(_POLL_SECONDS)
            return None
        return next(iter(reply.get("Messages", [])), None)

    def _take(self, message: dict[str, Any]) -> None:
        try:
            self._settle(message)
            self._sqs.delete_message(QueueUrl=self._url, ReceiptHandle=message["ReceiptHandle"])
        except Exception:  # The other tries go on, and this message is delivered again.
            log.exception("The message %s was left unsettled.", message["MessageId"])

    def _settle(self, message: dict[str, Any]) -> None:
        try:
            body = json.loads(message["Body"])
            order, token = body["order"], TaskToken(self._states, body["token"])
            name = "{dag_id}.{task_id} of {run_id}, try {try_number}".format_map(order)
        except (ValueError, KeyError, TypeError):
            log.warning("Dropping the message %s, which is no work order.", message["MessageId"])
            return
        if int(message["Attributes"]["ApproximateReceiveCount"]) > 1:
            token.report_lost("The queue worker that took it stopped before it reported.")
            log.warning("%s: its worker was lost", name)
            return
        log.info("%s: started", name)
        ending = self._supervisor.run(order, token, partial(self._keep_hidden, message))
        log.info("%s: %s", name, ending)

    def _keep_hidden(self, message: dict[str, Any]) -> None:
        try:
            self._sqs.change_message_visibility(
                QueueUrl=self._url,
                ReceiptHandle=message["ReceiptHandle"],
                VisibilityTimeout=self._hidden_seconds,
            )
        except (BotoCoreError, ClientError) as error:
            # If another worker gets the message, its report cancels this try.
            log.warning("A heartbeat did not reach the queue: %s", error)
