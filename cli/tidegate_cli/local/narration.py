"""What `tidegate dev` says while it is up: each run's start and end, and the stack's alerts.

Runs are read from the table's stream, which misses none and, unlike the API, starts no function.
"""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from textwrap import indent

from tidegate.errors import TidegateError
from tidegate.model import codec
from tidegate.model.runs import Run
from tidegate_cli.client.aws import Aws, DeployedStack, plain_errors
from tidegate_cli.terminal import output

_LOOK_SECONDS = 1
_QUEUE = "tidegate-local-alerts"
_WORDS = {
    "running": ("started", "cyan"),
    "success": ("succeeded", "green"),
    "failed": ("failed", "red"),
    "cancelled": ("was cancelled", "yellow"),
}

# Text and its colour.
Line = tuple[str, str]


class RunStory:
    """A run is written many times, and is worth a line only when its state is new."""

    def __init__(self, since: datetime) -> None:
        self._since = since
        self._states: dict[tuple[str, str], str] = {}

    def line_for(self, run: Run) -> Line | None:
        before = self._states.get((run.dag_id, run.run_id))
        self._states[run.dag_id, run.run_id] = run.state
        moment = run.end_date or run.start_date
        if run.state == before or run.state not in _WORDS or not moment or moment < self._since:
            return None
        cancelled = run.ended and run.cancelled
        verb, colour = _WORDS["cancelled" if cancelled else run.state]
        text = f"{moment.astimezone():%H:%M:%S} {run.dag_id} {verb}: {run.run_id}"
        if run.start_date and run.end_date:
            text += f" ({(run.end_date - run.start_date).total_seconds():.1f} s)"
        return f"{text} {run.error}" if run.error and not cancelled else text, colour


@contextmanager
def narrating(aws: Aws, stack: DeployedStack, since: datetime) -> Iterator[None]:
    stopped = threading.Event()

    def tell(look: Callable[[], Iterator[Line]]) -> None:
        while not stopped.wait(_LOOK_SECONDS):
            with suppress(TidegateError), plain_errors():
                for text, colour in look():
                    if not stopped.is_set():
                        output.remark(output.printable(text), colour)

    try:
        with plain_errors():
            for look in (_runs(aws, stack, RunStory(since)), _alerts(aws, stack)):
                threading.Thread(target=tell, args=(look,), daemon=True).start()
    except TidegateError as error:
        output.remark(f"Runs and alerts are not shown here: {error}", "yellow")
    try:
        yield
    finally:
        stopped.set()


def _runs(aws: Aws, stack: DeployedStack, story: RunStory) -> Callable[[], Iterator[Line]]:
    table = aws.client("dynamodb").describe_table(TableName=stack.outputs["Table"])["Table"]
    streams, stream = aws.client("dynamodbstreams"), {"StreamArn": table["LatestStreamArn"]}
    # An emulator's stream keeps the shards that it starts with.
    positions = [
        streams.get_shard_iterator(
            **stream, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
        )["ShardIterator"]
        for shard in streams.describe_stream(**stream)["StreamDescription"]["Shards"]
    ]

    def look() -> Iterator[Line]:
        for shard, position in enumerate(positions):
            page = streams.get_records(ShardIterator=position)
            positions[shard] = page.get("NextShardIterator", position)
            for item in (record["dynamodb"].get("NewImage", {}) for record in page["Records"]):
                is_run = item.get("kind") == {"S": Run.KIND}
                if is_run and (line := story.line_for(codec.decode(Run, item["body"]["S"]))):
                    yield line

    return look


def _alerts(aws: Aws, stack: DeployedStack) -> Callable[[], Iterator[Line]]:
    sqs = aws.client("sqs")
    allow = {"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage", "Resource": "*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [allow]})
    url = sqs.create_queue(QueueName=_QUEUE, Attributes={"Policy": policy})["QueueUrl"]
    queue = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]
    aws.client("sns").subscribe(
        TopicArn=stack.outputs["AlertTopicArn"], Protocol="sqs", Endpoint=queue["QueueArn"]
    )

    def look() -> Iterator[Line]:
        for message in sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get(
            "Messages", ()
        ):
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
            alert = json.loads(message["Body"])
            yield f"Alert: {alert.get('Subject')}\n{indent(alert['Message'], '  ')}", "yellow"

    return look
