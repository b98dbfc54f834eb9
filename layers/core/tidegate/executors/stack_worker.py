"""A worker on the stack that its environment names. Every executor runs tasks with this one."""

from collections.abc import Mapping
from functools import cache, partial

import boto3
from botocore.config import Config

from tidegate.aws.bucket import S3Blobs
from tidegate.aws.clients import client
from tidegate.aws.table import DynamoStore
from tidegate.clock import SystemClock
from tidegate.model.secret_names import Prefixes
from tidegate.runtime import Worker
from tidegate.runtime.vault import AwsVault


def stack_worker(environment: Mapping[str, str]) -> Worker:
    # The role and the region are settled now, before a task can change boto3's defaults.
    region = client("s3").meta.region_name
    config = Config(
        region_name=region, retries={"mode": "standard"}, connect_timeout=3, read_timeout=20
    )
    own_client = cache(partial(boto3.DEFAULT_SESSION.client, config=config))
    prefixes = Prefixes.named_in(environment)
    return Worker(
        DynamoStore(environment["TIDEGATE_TABLE"]),
        S3Blobs(environment["TIDEGATE_BUCKET"]),
        SystemClock(),
        vault=AwsVault(prefixes.own, own_client, airflows_prefix=prefixes.airflows),
    )
