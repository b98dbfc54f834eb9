"""The pytest plugin: Airflow's names and the project's folders for a whole session, and fixtures.

Ask for it with `-p tidegate.testing.fixtures`, or in the `pytest_plugins` of a `conftest.py`.
"""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from tidegate.errors import TidegateError
from tidegate.sdk.buckets import BUCKETS_VARIABLE
from tidegate.settings import load_settings
from tidegate.testing.as_airflow import as_airflow

_BUCKET_NAME_CHARS = 63
_SESSION = pytest.StashKey[ExitStack]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("tidegate_project", "The project's folder, from pytest's root", default=".")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """With `-p`, a `conftest.py` can import from `airflow` too."""
    pytest_configure(early_config)


def pytest_configure(config: pytest.Config) -> None:
    if _SESSION not in config.stash:
        session = config.stash[_SESSION] = ExitStack()
        config.add_cleanup(session.close)
        try:
            session.enter_context(as_airflow(_project(config)))
        except TidegateError as error:
            raise pytest.UsageError(str(error)) from None


def _project(config: pytest.Config) -> Path:
    return (config.rootpath / str(config.getini("tidegate_project"))).resolve()


@pytest.fixture
def tidegate_project(pytestconfig: pytest.Config) -> Path:
    """The project's folder: pytest's root, unless the option of this name says otherwise."""
    return _project(pytestconfig)


@pytest.fixture
def tidegate_s3(tidegate_project: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Any]:
    """A client for moto's S3, which has the buckets that `tidegate.toml` lists."""
    import boto3
    from moto import mock_aws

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
