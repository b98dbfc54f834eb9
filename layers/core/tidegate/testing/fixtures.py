"""Fixtures, for a `conftest.py` that has `pytest_plugins = ["tidegate.testing.fixtures"]`."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3
import pytest
from moto import mock_aws

from tidegate.sdk.buckets import BUCKETS_VARIABLE
from tidegate.settings import load_settings

_BUCKET_NAME_CHARS = 63


@pytest.fixture
def tidegate_project(pytestconfig: pytest.Config) -> Path:
    """The folder that holds `dags/`. Override this if it is not pytest's root."""
    return pytestconfig.rootpath


@pytest.fixture
def tidegate_s3(tidegate_project: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Any]:
    """A client for moto's S3, which has the buckets that `tidegate.toml` lists."""
    # A profile or an endpoint of the user's would lead requests past moto.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    # As in a stack, the real name differs, so code that leaves out `bucket()` fails here too.
    buckets = load_settings(tidegate_project).buckets
    real_names = {name: f"test-{name}"[:_BUCKET_NAME_CHARS].rstrip("-") for name in buckets}
    monkeypatch.setenv(BUCKETS_VARIABLE, json.dumps(real_names))
    with mock_aws():
        client = boto3.client("s3")
        for name in real_names.values():
            client.create_bucket(Bucket=name)
        yield client
