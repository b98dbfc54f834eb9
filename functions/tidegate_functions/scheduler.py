"""Called by the table's stream, by wake-ups, by the sweep's schedule and when an execution dies."""

import json
from typing import Any

from aws_lambda_powertools.utilities.data_classes import DynamoDBStreamEvent, EventBridgeEvent

from tidegate.control.jobs import outbox
from tidegate.control.jobs.sweep import sweep
from tidegate.control.strands import strands
from tidegate.model import codec
from tidegate.model.jobs import Job, WorkerCall
from tidegate.model.strands import Cursor
from tidegate_functions import metrics
from tidegate_functions.environment import about, logger, services

_NAMES = ("dag_id", "run_id", "task_id", "event_id", "asset_id", "backfill_id")


def handler(event: dict[str, Any], context: object) -> None:
    if "Records" in event:
        _take_stream(DynamoDBStreamEvent(event))
    elif "job" in event:
        _wake_up(event["job"])
    elif "sweep" in event:
        overdue = sweep(services())
        logger.info("sweep", overdue=overdue)
        metrics.emit({"ItemsSwept": overdue})
    else:
        _look_after_execution(EventBridgeEvent(event).detail)


def names_in(job: Job) -> dict[str, object]:
    """What a job is about, for its log lines."""
    subject = job.work.order if isinstance(job.work, WorkerCall) else job.work
    found = {name: getattr(subject, name) for name in _NAMES if hasattr(subject, name)}
    return {"job": job.id, "work": job.work.kind, **found}


def _take_stream(event: DynamoDBStreamEvent) -> None:
    jobs = []
    for image in (record.dynamodb.new_image for record in event.records if record.dynamodb):
        try:
            jobs.append(codec.decode(Job, image["body"]))
        except (KeyError, ValueError):
            # Raising would hold up every job behind it, and could not make it readable.
            logger.exception("Passing over an unreadable job", item=image.get("pk"))
    for job in sorted(jobs, key=lambda job: job.id):
        with about(**names_in(job)):
            outbox.take(services(), [job])
            logger.info("stream")
    metrics.emit(metrics.counts_of(jobs))


def _wake_up(job_id: str) -> None:
    job = services().store.get(Job.at(job_id))
    with about(**names_in(job) if job else {"job": job_id}):
        outbox.take_stored(services(), job_id)
        logger.info("wake-up")


def _look_after_execution(execution: dict[str, Any]) -> None:
    started_with = json.loads(execution.get("input") or "{}")
    cursor = started_with.get("cursor") or {}
    with about(dag_id=cursor.get("dag_id"), run_id=cursor.get("run_id")):
        if cursor:
            strand = strands.key_of(codec.from_plain(Cursor, cursor))
            strands.replace_dead(services(), strand, execution["name"])
        elif job_id := started_with.get("timer"):
            outbox.take_stored(services(), job_id)
        logger.info("execution ended", execution=execution["name"], status=execution["status"])
