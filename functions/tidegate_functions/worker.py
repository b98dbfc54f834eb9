"""Carries out one work order. This is the only function that runs user code."""

import os
from datetime import timedelta
from functools import cache, partial
from typing import Any

import boto3
from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities.typing import LambdaContext
from botocore.config import Config

from tidegate.aws.bucket import S3Blobs
from tidegate.aws.clients import client
from tidegate.aws.table import DynamoStore
from tidegate.clock import SystemClock
from tidegate.runtime import Worker
from tidegate.runtime.vault import AwsVault
from tidegate.sdk.secrets import PREFIX_VARIABLE

logger = Logger()


@cache
def _worker() -> Worker:
    store = DynamoStore(os.environ["TIDEGATE_TABLE"])
    # The role and the region are settled now, before a task can change boto3's defaults.
    region = client("s3").meta.region_name
    config = Config(
        region_name=region, retries={"mode": "standard"}, connect_timeout=3, read_timeout=20
    )
    own_client = cache(partial(boto3.DEFAULT_SESSION.client, config=config))
    vault = AwsVault(os.environ[PREFIX_VARIABLE], own_client)
    return Worker(store, S3Blobs(os.environ["TIDEGATE_BUCKET"]), SystemClock(), vault=vault)


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    # Before the work, so that a time-out or a crash can be traced to its task.
    named = ("kind", "dag_id", "run_id", "task_id", "map_index", "try_number")
    logger.info("Starting an order", extra={name: event.get(name) for name in named})
    deadline = SystemClock().now() + timedelta(milliseconds=context.get_remaining_time_in_millis())
    return _worker().handle(event, deadline)
