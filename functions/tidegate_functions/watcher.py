"""Called for each object written under a watched prefix, matched event and queued message."""

import json
import os
from datetime import datetime
from typing import Any

from aws_lambda_powertools.utilities.data_classes import EventBridgeEvent, SQSEvent, SQSRecord

from tidegate.control.assets.watchers import (
    WrittenObject,
    event_matched,
    message_received,
    object_written,
)
from tidegate.control.isolation import each
from tidegate_functions.environment import logger, services


def handler(event: dict[str, Any], context: object) -> None:
    if "Records" in event:
        # If this raises, the whole batch comes again, and what was recorded is not doubled.
        each(SQSEvent(event).records, _take_message)
    elif "pattern_id" in event:
        events = event_matched(services(), event["pattern_id"], event["event"])
        logger.info("event", pattern_id=event["pattern_id"], events=[e.id for e in events])
    else:
        written = _written_object(EventBridgeEvent(event))
        events = object_written(services(), written)
        logger.info("object", bucket=written.bucket, key=written.key, events=[e.id for e in events])


def _take_message(record: SQSRecord) -> None:
    message: dict[str, Any] = {
        "MessageId": record.message_id,
        "MD5OfBody": record.md5_of_body,
        "Body": record.body,
    }
    if attributes := record.get("messageAttributes"):
        message["MessageAttributes"] = {name: _as_sqs(each) for name, each in attributes.items()}
    events = message_received(services(), record.event_source_arn, message)
    logger.info("message", queue=record.event_source_arn, events=[e.id for e in events])


def _as_sqs(attribute: dict[str, Any]) -> dict[str, Any]:
    """Lambda writes `stringValue` for SQS's `StringValue`, and adds empty fields."""
    return {name[0].upper() + name[1:]: value for name, value in attribute.items() if value}


def _written_object(event: EventBridgeEvent) -> WrittenObject:
    bucket, details = event.detail["bucket"]["name"], event.detail["object"]
    short_names = {
        real: short for short, real in json.loads(os.environ["TIDEGATE_BUCKETS"]).items()
    }
    return WrittenObject(
        bucket=bucket,
        short_bucket=short_names.get(bucket),
        # Unlike a classic S3 notification, an EventBridge event does not URL-encode the key.
        key=details["key"],
        size=details.get("size", 0),
        etag=details.get("etag"),
        version_id=details.get("version-id"),
        sequencer=details.get("sequencer") or event.get_id,
        modified_at=datetime.fromisoformat(event.time),
    )
