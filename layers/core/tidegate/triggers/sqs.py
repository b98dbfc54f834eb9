"""Messages on an SQS queue. Lambda receives them, so no trigger code runs."""

import re
from typing import Any

from tidegate.errors import Invalid
from tidegate.sdk.assets.pushed_triggers import PushedTrigger
from tidegate.sdk.definitions import refuse

_NAME = r"(?P<name>[\w-]{1,80}|[\w-]{1,75}\.fifo)"
_NAME_OR_ARN = re.compile(rf"(arn:aws[\w-]*:sqs:[\w-]+:\d{{12}}:)?{_NAME}", re.ASCII)
_URL = re.compile(
    rf"https://sqs\.(?P<region>[\w-]+)\.amazonaws\.com(\.cn)?/(?P<account>\d{{12}})/{_NAME}/?",
    re.ASCII,
)
_PARTITIONS = {"cn-": "aws-cn", "us-gov-": "aws-us-gov"}


class SqsSensorTrigger(PushedTrigger):
    """Fires for each message, which is deleted once its event is stored.

    The queue is given by its URL, its ARN or its name. The arguments that tune how Airflow polls
    change nothing, since nothing polls.
    """

    def __init__(
        self,
        sqs_queue: str,
        aws_conn_id: str | None = "aws_default",
        *,
        max_messages: int = 5,
        num_batches: int = 1,
        wait_time_seconds: int = 1,
        visibility_timeout: int | None = None,
        message_filtering: str | None = None,
        message_filtering_match_values: Any = None,
        message_filtering_config: Any = None,
        delete_message_on_reception: bool = True,
        waiter_delay: int = 60,
        region_name: str | None = None,
        verify: bool | str | None = None,
        botocore_config: dict[str, Any] | None = None,
    ) -> None:
        self.sqs_queue = sqs_queue
        self.queue = _name_or_arn(sqs_queue)
        if message_filtering or message_filtering_match_values or message_filtering_config:
            refuse(
                "message_filtering is not supported: each message on a watched queue is an event. "
                "Filter with the SNS subscription or EventBridge rule that feeds the queue.",
                argument="message_filtering",
            )
        if not delete_message_on_reception:
            refuse(
                "delete_message_on_reception=False is not supported. Remove it: a message is "
                "deleted only once its event is stored.",
                argument="delete_message_on_reception",
            )
        if visibility_timeout is not None:
            refuse(
                "visibility_timeout is not supported. Set it on the queue itself.",
                argument="visibility_timeout",
            )
        if aws_conn_id not in (None, "aws_default"):
            refuse(
                "aws_conn_id is not supported here: the stack reads the queue with its own role. "
                "Remove it, and for a queue in another account allow that role in its policy.",
                argument="aws_conn_id",
            )
        if region_name and f":{region_name}:" not in self.queue:
            refuse(
                "region_name is not supported: a watched queue must be in the stack's region. "
                "Remove it.",
                argument="region_name",
            )


class MessageQueueTrigger(SqsSensorTrigger):
    """Airflow's trigger for any kind of queue. The kind must be SQS."""

    def __init__(
        self, *, queue: str | None = None, scheme: str | None = None, **kwargs: Any
    ) -> None:
        named = kwargs.pop("sqs_queue", queue)
        if scheme not in (None, "sqs") or named is None:
            raise Invalid(
                "MessageQueueTrigger is supported for SQS only, as in "
                "MessageQueueTrigger(scheme='sqs', sqs_queue=URL). "
                "Forward other queues to SQS or EventBridge, for example with EventBridge Pipes."
            )
        super().__init__(named, **kwargs)


def _name_or_arn(given: object) -> str:
    text = given.strip() if isinstance(given, str) else ""
    if _NAME_OR_ARN.fullmatch(text):
        return text
    if not (url := _URL.fullmatch(text)):
        raise Invalid(
            "A watched queue is an SQS queue's name, its ARN, or its URL as in "
            "https://sqs.eu-west-1.amazonaws.com/123456789012/orders."
        )
    region = url["region"]
    partition = next((name for at, name in _PARTITIONS.items() if region.startswith(at)), "aws")
    return f"arn:{partition}:sqs:{region}:{url['account']}:{url['name']}"
