"""The providers of Airflow 2.9.0's time, against Postgres, S3, HTTP and SMTP on loopback."""

import shutil
from pathlib import Path

import pytest

from tests.providers.outside import outside_services
from tests.support.commands import printed_by

pytestmark = pytest.mark.slow


def test_classes_that_have_since_been_dropped_do_their_work(tmp_path):
    project = shutil.copytree(Path(__file__).with_name("pinned"), tmp_path / "project")

    with outside_services() as connections:
        run = printed_by(project, "run", "old", "--logical-date=2026-03-10", **connections)

    assert run["xcoms"]["found"]["return_value"] == {
        "rows": [["2026-03-09", 7]],
        "object": "2026-03-09,7",
        "reply": True,
        "posted": ["10"],
        "chats": 2,
        "mails": 1,
    }
