"""Airflow's `/api/v2`, behind API Gateway. `app` joins the routes; each resource has a module."""

from time import perf_counter
from typing import Any

from tidegate_functions.api.app import respond
from tidegate_functions.api.callers import caller_of
from tidegate_functions.environment import logger, services

__all__ = ["handler"]


def handler(event: dict[str, Any], context: object) -> dict[str, Any]:
    started = perf_counter()
    reply = respond(services(), event)
    logger.info(
        "request",
        method=event["httpMethod"],
        path=event["path"],
        status=reply["statusCode"],
        caller=caller_of(event),
        request_id=event["requestContext"].get("requestId"),
        milliseconds=round((perf_counter() - started) * 1000),
    )
    return reply
