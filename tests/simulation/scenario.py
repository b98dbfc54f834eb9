"""The DAGs of the simulation, what their tasks do, and what people do to them meanwhile."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from functools import partial

from tests.simulation.cloud import Cloud
from tests.support.world import (
    FAILURE,
    START,
    SUCCESS,
    all_of,
    any_of,
    asset,
    dag,
    every,
    release,
    returning,
    task,
)
from tidegate.control import dags
from tidegate.control.assets import events, signals
from tidegate.control.consumers import corrections
from tidegate.control.jobs.registration import register
from tidegate.control.runs import backfills, clearing, runs, stopping
from tidegate.errors import TidegateError
from tidegate.memory.machine import WorkerCrash
from tidegate.model import codec
from tidegate.model.backfills import Backfill, BackfillRequest
from tidegate.model.events import AssetEvent
from tidegate.model.lengths import OfXCom
from tidegate.model.manifest import AssetSpec, Placement
from tidegate.model.orders import Outcome, WaitRequest, WorkOrder
from tidegate.model.partitions import Partitioning
from tidegate.model.runs import Run
from tidegate.model.topics import Signal, signal_topic
from tidegate.scheduling.selection import Selection

TICK = timedelta(minutes=4)
FAULTY_FOR = timedelta(minutes=12)
CALM_FOR = timedelta(minutes=50)
POOL_SLOTS = 1
RETRYING = {"retries": 1, "retry_delay": timedelta(seconds=20)}

DAGS = (
    dag(
        "timed",
        task("load", outlets=["t"], pool="db"),
        time=every("*/4 * * * *", start_date=START, end_date=START + FAULTY_FOR, catchup=True),
        max_active_runs=1,
    ),
    dag(
        "each",
        task("left", pool="db", **RETRYING),
        task("right"),
        task("join", "left", "right", outlets=["b"]),
        on=any_of("a", "t"),
        max_active_runs=2,
    ),
    dag(
        "both",
        task("list"),
        task("sensor", "list", expansion=OfXCom("list", "return_value")),
        on=all_of("b", "c"),
        max_active_runs=1,
        on_pause="hold",
    ),
    dag(
        "keyed",
        task("remote", placement=Placement(executor="queue")),
        on=all_of("p", "q"),
        schedule={"partitioning": Partitioning()},
    ),
)
CHECKED = AssetSpec(ref=asset("c"), checks_file="dags.py")
RELEASES = [
    release(*DAGS, assets=[CHECKED], code=code, pools={"db": POOL_SLOTS}, max_workers=3)
    for code in (b"first", b"second")
]
DAG_IDS = [spec.dag_id for spec, _ in DAGS]


class Scenario:
    def __init__(self, seed, store):
        self.cloud = Cloud(seed, START, self._worker, store)
        self.random = self.cloud.random
        self.store = store
        # The dedup keys of the events that a client was told are stored.
        self.posted = []
        self.worker_successes = Counter()

    def all(self, kind):
        return [record for record in self.store.records.values() if type(record) is kind]

    def run(self):
        cloud, random = self.cloud, self.random
        register(cloud.services, RELEASES[0])
        cloud.machine.work_takes = timedelta(seconds=random.choice([0, 0, 15]))
        deeds = [self._post] * 6 + [
            *(self._pause, self._backfill, self._trigger, self._clear, self._cancel),
            *(self._redeploy, self._correct, self._signal, self._stop_an_execution),
        ]
        moment = START
        for _ in range(12):
            # Often at the very moment of the deed before.
            moment += timedelta(seconds=random.choice([0, 0, 0.01, random.uniform(0, 200)]))
            cloud.agenda.add(random.choice(deeds), min(moment, START + FAULTY_FOR))
        cloud.run_until(START + FAULTY_FOR + timedelta(minutes=3))
        cloud.roughness = 0
        cloud.agenda.add(self._let_everything_go, cloud.clock.now() + timedelta(minutes=3))
        cloud.run_until(cloud.clock.now() + CALM_FOR)

    def _worker(self, payload):
        if payload["kind"] == "check":
            return {"failure": "bad" if self.random.random() < 0.2 else None}
        order, luck = codec.from_plain(WorkOrder, payload), self.random.random()
        if luck < 0.15 * self.cloud.roughness:
            raise WorkerCrash(
                self.random.choice(["Lambda.TooManyRequestsException", "Sandbox.Timedout"])
            )
        if luck > 0.93:
            return FAILURE
        if order.task_id == "sensor" and not any(self.store.query(Signal.named("go"))):
            # Far off, so that only the signal can end this wait.
            until = START + timedelta(days=5)
            deferral = WaitRequest(until=until, topics=(signal_topic("go"),), waiting_for="go")
            return codec.to_plain(Outcome(state="deferred", deferral=deferral))
        self.worker_successes[order.dag_id, order.run_id, order.task_id] += 1
        return returning(2) if order.task_id == "list" else SUCCESS

    def _do(self, use_case, *arguments):
        with suppress(TidegateError):
            return self.cloud.persist(use_case, *arguments)

    def _post(self):
        name = self.random.choice("aacpq")
        key = f"{name}{self.random.randrange(5)}"
        new = events.NewEvent(asset=asset(name), dedup_key=key, partition_key="k")
        self._do(events.emit, new)
        self.posted.append(key)

    def _pause(self):
        dag_id = self.random.choice(DAG_IDS)
        self._do(dags.set_paused, dag_id, True)
        later = self.cloud.clock.now() + timedelta(seconds=self.random.choice([0, 60]))
        self.cloud.agenda.add(partial(self._do, dags.set_paused, dag_id, False), later)

    def _backfill(self):
        if unfinished := [each for each in self.all(Backfill) if not each.completed_at]:
            self._do(backfills.set_paused, unfinished[0].id, not unfinished[0].is_paused)
            return
        request = BackfillRequest(
            dag_id="timed",
            from_date=START - 2 * TICK,
            to_date=START,
            max_active_runs=self.random.choice([1, 2]),
            reprocess_behavior=self.random.choice(["none", "failed"]),
            downstream=self.random.choice(["each", "once", "none"]),
        )
        self._do(backfills.create, request)

    def _trigger(self):
        request = runs.RunRequest(run_id=f"by_hand_{self.random.randrange(2)}")
        self._do(runs.trigger, self.random.choice(DAG_IDS), request)

    def _clear(self):
        for run in self._one_of(Run):
            selection = Selection(only_failed=self.random.random() < 0.3)
            self._do(clearing.clear, run.dag_id, run.run_id, selection)

    def _cancel(self):
        for run in self._one_of(Run):
            self._do(stopping.mark_run, run.dag_id, run.run_id, "failed")

    def _correct(self):
        for event in self._one_of(AssetEvent):
            if event.status == "quarantined":
                self._do(corrections.release, event.id, None)
            elif self.random.random() < 0.5:
                self._do(corrections.retract, event.id, "wrong", None)
            else:
                self._do(corrections.replay_event, event.id, None, None)

    def _redeploy(self):
        self._do(register, self.random.choice(RELEASES))

    def _signal(self):
        self._do(signals.send, "go", {})

    def _stop_an_execution(self):
        self.cloud.stop_an_execution()

    def _let_everything_go(self):
        if not any(self.store.query(Signal.named("go"))):
            self._signal()
        for dag_id in DAG_IDS:
            self._do(dags.set_paused, dag_id, False)
        for backfill in self.all(Backfill):
            if backfill.is_paused:
                self._do(backfills.set_paused, backfill.id, False)

    def _one_of(self, kind):
        """One of the newest, which are the likeliest to be in the middle of something."""
        newest = self.all(kind)[-3:]
        return self.random.sample(newest, min(len(newest), 1))
