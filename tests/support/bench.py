from datetime import UTC, datetime

from tests.support.projects import load
from tidegate.clock import SystemClock
from tidegate.control.execution.outcomes import outcome_in
from tidegate.memory.store import MemoryBlobs, MemoryStore
from tidegate.model import codec
from tidegate.model.events import AssetEvent
from tidegate.model.orders import WorkOrder, log_folder
from tidegate.model.runs import DateClaim, Run, RunEvents, TaskInstance
from tidegate.ports import Put
from tidegate.runtime import Worker
from tidegate.runtime.context.serialization import loads

NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)


class Bench:
    """A worker, with just enough around it to run the tasks of a release one by one."""

    def __init__(self, release, **options):
        self.store, self.blobs = MemoryStore(), MemoryBlobs()
        self.worker = Worker(self.store, self.blobs, SystemClock(), **options)
        self.runs = 0
        self.deploy(release)

    def deploy(self, release):
        self.release = release
        for key, content in release.blobs.items():
            self.blobs.put(key, content)

    def start(self, dag_id, events=(), **fields):
        self.runs += 1
        names = {"dag_id": dag_id, "run_id": f"run{self.runs}"}
        manifest = self.release.manifest
        self.run = Run(
            **names,
            run_after=NOON,
            queued_at=NOON,
            graph=manifest.dags[dag_id].graph,
            code=manifest.code,
            **{"run_type": "manual"} | fields,
        )
        refs = {asset.ref.name: asset.ref for asset in manifest.assets}
        stored = [
            AssetEvent(id=self.runs * 100 + n, asset=refs[name], timestamp=NOON, **event)
            for n, (name, event) in enumerate(events)
        ]
        consumed = RunEvents(**names, event_ids=tuple(event.id for event in stored))
        if date := self.run.logical_date:
            stored.append(DateClaim(**names, logical_date=date))
        self.store.commit([Put(record) for record in (self.run, consumed, *stored)])
        return self.run

    def order(self, task_id, **fields):
        return WorkOrder(
            dag_id=self.run.dag_id,
            run_id=self.run.run_id,
            task_id=task_id,
            code=self.run.code,
            file=self.release.manifest.dags[self.run.dag_id].file,
            **{"try_number": 1, "max_tries": 1} | fields,
        )

    def read_log(self, folder):
        return b"".join(map(self.blobs.get, self.blobs.keys(folder))).decode()

    def attempt(self, task_id, deadline=None, **fields):
        order = self.order(task_id, **fields)
        self.reply = self.worker.handle(codec.to_plain(order), deadline)
        outcome = outcome_in(self.reply, order, self.blobs)
        names = {key: getattr(order, key) for key in ("dag_id", "run_id", "task_id", "map_index")}
        self.store.commit([Put(TaskInstance(**names, state=outcome.state, xcoms=outcome.xcoms))])
        self.log = self.read_log(log_folder(order))
        return outcome

    def result(self, dag_id, **fields):
        """What the last task returns."""
        outcome = self.run_dag(dag_id, **fields)
        assert outcome.state == "success", self.log
        return loads(outcome.xcoms["return_value"].text)

    def run_dag(self, dag_id, events=(), **fields):
        """The outcome of the last task, or of the first that does not succeed."""
        self.start(dag_id, events, **fields)
        for task in self.release.graph(dag_id).tasks:
            outcome = self.attempt(task.task_id)
            if outcome.state != "success":
                break
        return outcome


PRELUDE = """
import logging, os, signal, subprocess, sys, time
from datetime import datetime, timedelta
from airflow.sdk import *
from airflow.sdk.exceptions import *
from airflow.providers.standard.operators.bash import BashOperator

def single(function=None, **arguments):
    if function is None:
        return lambda function: single(function, **arguments)
    with DAG(function.__name__):
        task(function, **arguments)()
"""


def release_of(project, dags, files=None):
    loaded = load(project, {"dags.py": PRELUDE + dags, **(files or {})})
    assert loaded.release, loaded.errors
    return loaded.release
