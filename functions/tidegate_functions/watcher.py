"""Called by EventBridge for each object written under a watched prefix, and each matched event."""

import json
import os
from typing import Any

from aws_lambda_powertools.utilities.data_classes import EventBridgeEvent

from tidegate.control.watchers import WrittenObject, event_matched, object_written
from tidegate_functions.environment import logger, services


def handler(event: dict[str, Any], context: object) -> None:
    if "pattern_id" in event:
        event_matched(services(), event["pattern_id"], event["event"])
        logger.info("event", pattern_id=event["pattern_id"], event_id=event["event"].get("id"))
        return
    written = _written_object(EventBridgeEvent(event))
    events = object_written(services(), written)
    logger.info("object", bucket=written.bucket, key=written.key, events=[e.id for e in events])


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
    )
