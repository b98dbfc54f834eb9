from datetime import UTC, datetime

from tidegate.clock import SystemClock
from tidegate.memory.store import MemoryBlobs, MemoryStore
from tidegate.model import codec
from tidegate.model.events import AssetEvent
from tidegate.model.orders import STORED_OUTCOME, Outcome, WorkOrder, log_folder, outcome_key
from tidegate.model.runs import Run, RunEvents, TaskInstance
from tidegate.ports import Put
from tidegate.runtime import Worker

NOON = datetime(2026, 1, 2, 12, tzinfo=UTC)


class Bench:
    """A worker, with just enough around it to run the tasks of a release one by one."""

    def __init__(self, release):
        self.store, self.blobs = MemoryStore(), MemoryBlobs()
        self.worker = Worker(self.store, self.blobs, SystemClock())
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
            run_type="manual",
            run_after=NOON,
            queued_at=NOON,
            graph=manifest.dags[dag_id].graph,
            code=manifest.code,
            **fields,
        )
        refs = {asset.ref.name: asset.ref for asset in manifest.assets}
        stored = [
            AssetEvent(id=self.runs * 100 + n, asset=refs[name], timestamp=NOON, **event)
            for n, (name, event) in enumerate(events)
        ]
        consumed = RunEvents(**names, event_ids=tuple(event.id for event in stored))
        self.store.commit([Put(record) for record in (self.run, consumed, *stored)])
        return self.run

    def attempt(self, task_id):
        names = {"dag_id": self.run.dag_id, "run_id": self.run.run_id, "task_id": task_id}
        file = self.release.manifest.dags[self.run.dag_id].file
        order = WorkOrder(**names, try_number=1, max_tries=1, code=self.run.code, file=file)
        self.reply = self.worker.handle(codec.to_plain(order))
        if self.reply == STORED_OUTCOME:
            outcome = codec.decode(Outcome, self.blobs.get(outcome_key(order)))
        else:
            outcome = codec.from_plain(Outcome, self.reply)
        self.store.commit([Put(TaskInstance(**names, xcoms=outcome.xcoms))])
        self.log = b"".join(map(self.blobs.get, self.blobs.keys(log_folder(order)))).decode()
        return outcome

    def run_dag(self, dag_id, events=(), **fields):
        """The outcome of the last task, or of the first that does not succeed."""
        self.start(dag_id, events, **fields)
        for task in self.release.graph(dag_id).tasks:
            outcome = self.attempt(task.task_id)
            if outcome.state != "success":
                break
        return outcome
