"""Called by the table's stream, by wake-ups, by the sweep's schedule and when an execution dies."""

import json
from typing import Any

from aws_lambda_powertools.utilities.data_classes import DynamoDBStreamEvent, EventBridgeEvent

from tidegate.control import outbox, strands
from tidegate.control.sweep import sweep
from tidegate.model import codec
from tidegate.model.jobs import Job
from tidegate.model.strands import Cursor
from tidegate_functions.environment import logger, services


def handler(event: dict[str, Any], context: object) -> None:
    if "Records" in event:
        _take_stream(DynamoDBStreamEvent(event))
    elif "job" in event:
        outbox.take_stored(services(), event["job"])
        logger.info("wake-up", job=event["job"])
    elif "sweep" in event:
        logger.info("sweep", overdue=sweep(services()))
    else:
        _look_after_execution(EventBridgeEvent(event).detail)


def _take_stream(event: DynamoDBStreamEvent) -> None:
    jobs = []
    for image in (record.dynamodb.new_image for record in event.records if record.dynamodb):
        try:
            jobs.append(codec.decode(Job, image["body"]))
        except (KeyError, ValueError):
            # Raising would hold up every job behind it, and could not make it readable.
            logger.exception("Passing over an unreadable job", item=image.get("pk"))
    outbox.take(services(), jobs)
    logger.info("stream", jobs=[job.work.kind for job in jobs])


def _look_after_execution(execution: dict[str, Any]) -> None:
    started_with = json.loads(execution.get("input") or "{}")
    if cursor := started_with.get("cursor"):
        strand = strands.key_of(codec.from_plain(Cursor, cursor))
        strands.replace_dead(services(), strand, execution["name"])
    elif job_id := started_with.get("timer"):
        outbox.take_stored(services(), job_id)
    logger.info("execution ended", execution=execution["name"], status=execution["status"])
