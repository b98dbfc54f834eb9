"""The table, with what must hold after every commit, and a memory of all that it has held."""

from collections import Counter, defaultdict

from tests.simulation.stories import MONTHS, POOL_SLOTS
from tidegate.memory.store import MemoryStore
from tidegate.model.backfills import Backfill
from tidegate.model.dags import CurrentRelease
from tidegate.model.events import AssetEvent
from tidegate.model.jobs import Job, Poll
from tidegate.model.pools import Pool
from tidegate.model.runs import Run, RunEvents, TaskInstance
from tidegate.model.strands import Strand
from tidegate.ports import Put

# The tasks that publish.
_PRODUCERS = {("timed", "load"), ("consumer", "join"), ("consumer", "name")}
_DEPENDS_ON_PAST = "add"


class WatchedStore(MemoryStore):
    """It notes violations and does not raise them, since the control code would catch that."""

    def __init__(self):
        super().__init__()
        self.violations = []
        self.successes = Counter()
        # The digest of each manifest that was deployed, and which was current at each event.
        self.deployed = []
        self.deployed_at = {}
        self.most_running = Counter()
        self.most_workers = 0
        # A run has been cleared or marked, so tasks may rightly run out of their order.
        self.meddled = False
        self.backfilled = defaultdict(set)
        self._running = defaultdict(set)
        self._ever = defaultdict(dict)

    def all(self, kind):
        return [record for record in self.records.values() if type(record) is kind]

    def ever(self, kind):
        """As each was last written, also if retention has removed it since."""
        return list(self._ever[kind].values())

    @property
    def unfinished_work(self):
        """A polled watcher always has a next turn."""
        jobs = [job for job in self.all(Job) if not isinstance(job.work, Poll)]
        return [*jobs, *self.all(Strand)]

    @property
    def busy(self):
        return bool(self.unfinished_work) or any(not b.completed_at for b in self.all(Backfill))

    def commit(self, writes):
        super().commit(writes)
        written = [write.record for write in writes if isinstance(write, Put)]
        # Only a strand takes a worker's outcome. Any other success was a person's mark.
        by_strand = any(type(write.record) is Strand for write in writes)
        self._check_publishing([e for e in written if by_strand or type(e) is AssetEvent])
        for record in written:
            self._note(record)

    def _check_publishing(self, written):
        succeeded = [
            (each.dag_id, each.run_id, each.task_id)
            for each in written
            if type(each) is TaskInstance and each.state == "success"
        ]
        self.successes.update(succeeded)
        sources = [
            e.source for e in written if type(e) is AssetEvent and e.source and not e.version
        ]
        published = [(source.dag_id, source.run_id, source.task_id) for source in sources]
        owed = [each for each in succeeded if (each[0], each[2]) in _PRODUCERS]
        if not set(owed) <= set(published) <= set(succeeded):
            self.violations.append(f"{succeeded} succeeded as {published} published")

    def _note(self, record):
        kind = type(record)
        if kind not in (Job, Strand):
            self._ever[kind][record.key] = record
        if kind is CurrentRelease:
            self.deployed.append(record.manifest)
        elif kind is AssetEvent:
            self.deployed_at.setdefault(record.id, len(self.deployed) - 1)
        elif kind is Pool and record.name == "db" and record.used > POOL_SLOTS:
            self.violations.append(f"The pool is overfull: {record}")
        elif kind is Pool and record.name.startswith("@workers"):
            self.most_workers = max(self.most_workers, record.used)
        elif kind is RunEvents:
            self._check_events(record)
        elif kind is TaskInstance:
            self._check_try(record)
        elif kind is Run:
            running, dag_id = self._running[record.dag_id], record.dag_id
            live = record.state == "running" and not record.backfill
            (running.add if live else running.discard)(record.run_id)
            self.most_running[dag_id] = max(self.most_running[dag_id], len(running))
            if record.backfill:
                self.backfilled[record.backfill.id].add(record.logical_date)

    def _check_try(self, record):
        if "removed its" in (record.error or ""):
            self.violations.append(f"A task did not follow its profile: {record}")
        # By the order of commits, since a try's dates are those at which its steps began to read.
        if record.task_id == _DEPENDS_ON_PAST and record.start_date and not self.meddled:
            earlier = [run.run_id for run in self.all(Run) if run.run_id < record.run_id]
            if earlier and not self.successes[record.dag_id, max(earlier), record.task_id]:
                self.violations.append(f"A task did not wait for its past: {record}")

    def _check_events(self, taken):
        events = [self.get(AssetEvent.at(event_id)) for event_id in taken.all_ids]
        rolls_up = self.get(Run.at(taken.dag_id, taken.run_id)).partition_date
        if not all(events):
            self.violations.append(f"A run started with events that are gone: {taken}")
        elif rolls_up and {event.partition_key for event in events} != set(MONTHS):
            self.violations.append(f"A rollup ran with part of its window: {taken}")
