"""The real API over a stack in memory, with a day of history that ends now."""

import json
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.gateway import gateway_event
from tidegate.control.assets.events import NewEvent, emit
from tidegate.control.assets.watchers import WrittenObject, object_written
from tidegate.control.dags import set_paused
from tidegate.control.jobs.registration import register
from tidegate.loading import load_project
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.memory.store import MemoryBlobs, MemoryStore
from tidegate.runtime.worker import Worker
from tidegate.sdk.secrets.lookup import Stored
from tidegate.settings import load_settings
from tidegate_cli.client.gateway import Reply, Request
from tidegate_cli.local.broken_files import with_errors
from tidegate_functions.api.app import respond

SHOP = Path(__file__).with_name("project")
WORKSHOP = Path(__file__).with_name("workshop")
MARKUP = '<img src="/injected" onerror="alert(1)"><b class="injected">x</b>'
CROWD = """\
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset

for n in range(1_000):
    with DAG(f"dag_{n:04}", schedule=Asset(f"table_{(n - 1) // 3:04}") if n else None):
        EmptyOperator(task_id="build", outlets=[Asset(f"table_{n:04}")])
"""
WIDE = """\
from airflow.sdk import DAG, task

with DAG("wide"):

    @task
    def divide(n):
        for line in range(1_500 if n == 101 else 0):
            print("line", line)
        return 1 / (n - 102)

    divide.expand(n=list(range(103)))
"""
# The API serves one request at a time in a process, as it does in Lambda.
_TURN = threading.Lock()


class Served:
    """A `Site` whose stack does all that is due after each request, unless it is `frozen`."""

    def __init__(self, project, since=timedelta()):
        self.project = project
        self.clock = VirtualClock(datetime.now(UTC) - since)
        store, blobs = MemoryStore(), MemoryBlobs()
        self._worker = Worker(store, blobs, self.clock)
        self.stack = MemoryStack(self.clock, self._work, store, blobs)
        # No worker serves a queue here.
        self.stack.workers.dispatch = lambda placement, order, token, name: None
        self.services = self.stack.services
        self.frozen = False
        self.caller = None
        self.deploy()

    def deploy(self, errors=()):
        loaded = load_project(self.project, load_settings(self.project), now=self.clock.now())
        assert loaded.release, loaded.errors
        self.assets = {asset.ref.name: asset.ref for asset in loaded.release.manifest.assets}
        with _TURN:
            register(self.services, with_errors(loaded.release, errors))
            self.stack.settle()

    def _work(self, order):
        self.clock.sleep(self.services.random.uniform(2, 9))
        return self._worker.handle(order)

    def __call__(self, request):
        with _TURN:
            reply = respond(self.services, gateway_event(request, self.caller))
            if not self.frozen:
                self.stack.settle()
        return Reply(reply["statusCode"], {}, reply["body"].encode())

    def ask(self, method, route, body=None):
        reply = self(
            Request(method, f"/api/v2{route}", {}, json.dumps(body).encode() if body else b"")
        )
        assert reply.status < 300, reply.body
        return json.loads(reply.body)

    def trigger(self, dag_id, run_id, **body):
        """Returns the address of the run's page."""
        body = {"logical_date": None, "dag_run_id": run_id, **body}
        self.ask("POST", f"/dags/{dag_id}/dagRuns", body)
        return f"/#/dags/{dag_id}/runs/{run_id}"

    def pause(self, dag_id, paused=True):
        self.ask("PATCH", f"/dags/{dag_id}", {"is_paused": paused})

    def upload(self, key):
        written = WrittenObject(bucket="landing", key=key, size=2048, etag=key)
        with _TURN:
            object_written(self.services, written)
            self.stack.settle()

    def emit(self, name, **extra):
        with _TURN:
            event = emit(self.services, NewEvent(asset=self.assets[name], extra=extra))
            self.stack.settle()
        return event

    def pass_hours(self, hours):
        self.stack.run_until(self.clock.now() + timedelta(hours=hours))


def shop():
    served = Served(SHOP, since=timedelta(hours=24))
    for number in range(4):
        served.pass_hours(5)
        served.upload(f"orders/batch-{number}.csv")
        served.upload(f"clicks/day=2026-01-0{number + 1}/part-0.json")
    served.emit("stock_levels", rows=1200)
    set_paused(served.services, "reorder", True)
    served.pass_hours(1)
    served.emit("stock_levels", rows=1185)
    served.pass_hours(2)
    served.upload("orders/batch-4.csv")
    served.emit("stock_levels", rows=0)
    served.emit(MARKUP, **{MARKUP: MARKUP})
    served.stack.run_until(datetime.now(UTC))
    return served


def workshop():
    served = Served(WORKSHOP, since=timedelta(hours=3))
    served.caller = "kim@example.com"
    served.stack.vault.keep("variables", "kiln_degrees", Stored("900"))
    served.stack.vault.keep("connections", "sawmill", Stored("http://sawmill"))
    served.trigger("mine_ore", "first")
    served.trigger("forge", "warm")
    served.pass_hours(0.1)
    served.trigger("forge", "cold", conf={"cold": True})
    served.stack.run_until(datetime.now(UTC))
    return served


def of_source(folder, source):
    (folder / "dags").mkdir()
    (folder / "dags/all.py").write_text(source)
    return Served(folder)
