"""The commands, run in this process against the real API over a stack in memory."""

import io
import json
import sys
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest

from tests.support.gateway import gateway_event
from tests.support.projects import load
from tidegate.control.jobs.registration import register
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.memory.store import MemoryBlobs, MemoryStore
from tidegate.runtime.worker import Worker
from tidegate_cli.client import presence
from tidegate_cli.client.gateway import Reply
from tidegate_cli.main import main
from tidegate_cli.serving.proxy import LoopbackServer
from tidegate_functions.api.app import respond

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
DAGS = """\
import pendulum
from airflow.sdk import DAG, Asset, task

sales = Asset("sales", uri="s3://lake/sales")
start = pendulum.datetime(2026, 3, 11, tz="Asia/Seoul")

with DAG("daily", schedule="0 9 * * *", start_date=start, tags=["core"]):
    pass_on = task(lambda: print("one"), task_id="extract")()
    pass_on >> task(lambda: print("two"), task_id="load", outlets=[sales])()

with DAG("report", schedule=sales):
    task(lambda: None, task_id="write")()

with DAG("flaky", schedule="@daily", start_date=start):

    @task
    def fetch(ti):
        print(f"[red]try {ti.try_number}")
        if ti.try_number == 1:
            raise OSError("no route")

    task(lambda: 1, task_id="before")() >> fetch() >> task(lambda: 1, task_id="after")()
"""


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def rows(self):
        """Each line, with single spaces between its words."""
        return [" ".join(line.split()) for line in self.out.splitlines()]

    @property
    def error(self):
        return self.err.splitlines()[-1]


@pytest.fixture
def tidegate(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder. A single string is split into words."""
    monkeypatch.chdir(tmp_path)

    def run(words, *more, stdin=b""):
        own, sys.stdin = sys.stdin, io.TextIOWrapper(io.BytesIO(stdin))
        try:
            with pytest.raises(SystemExit) as exit:
                main([*words.split(), *map(str, more)])
        finally:
            sys.stdin = own
        return Done(exit.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    loaded = load(tmp_path_factory.mktemp("project"), {"all.py": DAGS}, now=NOW)
    assert loaded.release, loaded.errors
    return loaded.release


class Served:
    """A stack that does all that is due after each request, unless it is `frozen`."""

    def __init__(self, release):
        clock, store, blobs = VirtualClock(NOW), MemoryStore(), MemoryBlobs()
        self.stack = MemoryStack(clock, Worker(store, blobs, clock).handle, store, blobs)
        self.frozen = False
        self._turn = threading.Lock()
        register(self.stack.services, release)

    def __call__(self, request):
        with self._turn:
            reply = respond(self.stack.services, gateway_event(request))
            if not self.frozen:
                self.stack.settle()
        headers = {name: value for name, [value] in reply["multiValueHeaders"].items()}
        return Reply(reply["statusCode"], headers, (reply["body"] or "").encode())


@pytest.fixture(scope="session")
def server():
    with LoopbackServer(0) as server, server.serving(None):
        yield server


@pytest.fixture
def dev(server, release, tmp_path):
    """What commands in the test's folder take for a running `tidegate dev`."""
    server.site = Served(release)
    with ExitStack() as running:
        running.enter_context(presence.claim(tmp_path))
        addresses = presence.Dev(server.url, server.url, "test")
        running.enter_context(presence.announce(tmp_path, addresses))
        yield server.site
