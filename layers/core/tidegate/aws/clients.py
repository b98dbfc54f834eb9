"""boto3 clients, made on first use and kept for the life of the function's environment."""

from functools import cache
from typing import Any

import boto3
from botocore.config import Config


@cache
def client(service: str, read_timeout: int = 20) -> Any:
    retries = {"mode": "standard", "max_attempts": 5}
    config = Config(retries=retries, connect_timeout=3, read_timeout=read_timeout)
    return boto3.client(service, config=config)
