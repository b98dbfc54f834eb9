"""boto3 clients, made on first use and kept for the life of the function's environment."""

from functools import cache
from typing import Any

import boto3
from botocore.config import Config

from tidegate import limits

_READ_SECONDS = 20


@cache
def client(service: str) -> Any:
    # A worker may have to import a DAG file before it answers.
    read_timeout = _READ_SECONDS + (limits.IMPORT_SECONDS if service == "lambda" else 0)
    retries = {"mode": "standard", "max_attempts": 5}
    config = Config(retries=retries, connect_timeout=3, read_timeout=read_timeout)
    return boto3.client(service, config=config)
