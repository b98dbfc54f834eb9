"""One seed's story: what its tasks do, and what people do to it meanwhile."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from tests.simulation.cloud import Cloud
from tests.simulation.stories import FAULTY_FOR, STORIES
from tests.support.world import FAILURE, START, SUCCESS, asset, returning
from tidegate.control import dags
from tidegate.control.assets import events, signals, watchers
from tidegate.control.consumers import corrections
from tidegate.control.jobs.registration import register
from tidegate.control.jobs.sweep import sweep
from tidegate.control.runs import backfills, clearing, runs, stopping
from tidegate.control.transaction import transact
from tidegate.errors import TidegateError
from tidegate.memory.machine import WorkerCrash
from tidegate.model import codec
from tidegate.model.backfills import Backfill, BackfillRequest
from tidegate.model.dags import DagState
from tidegate.model.events import AssetEvent
from tidegate.model.orders import Outcome, OutletEvent, WaitRequest, WorkOrder
from tidegate.model.runs import Run
from tidegate.model.topics import Signal, signal_topic
from tidegate.scheduling.selection import Selection

_DEEDS = 9
_FLOOD = 20
# The breaker lets a few runs through each hour.
_LONGEST_CALM = timedelta(hours=8)
_QUEUE = "arn:aws:sqs:us-east-1:000000000000:orders"


def story_of(seed):
    return list(STORIES)[seed % len(STORIES)]


class Scenario:
    def __init__(self, seed, store):
        self.story = STORIES[story_of(seed)]
        self.cloud = Cloud(seed, START - timedelta(days=2), self._worker, store)
        self.random = self.cloud.random
        self.store = store
        # The dedup keys of the events that a client was told are stored.
        self.posted = set()
        self.uploaded = {}
        self.replays = Counter()
        self.worker_successes = Counter()
        self._calm = False

    def run(self):
        cloud, random = self.cloud, self.random
        self._begin()
        cloud.machine.work_takes = timedelta(seconds=random.choice([0, 0, 15]))
        moment = START
        for deed in random.choices([*self.story.deeds.split(), "outage"], k=_DEEDS):
            # Often at the very moment of the deed before.
            moment += timedelta(seconds=random.choice([0, 0, 0.01, random.uniform(0, 260)]))
            cloud.agenda.add(getattr(self, f"_{deed}"), min(moment, START + FAULTY_FOR))
        cloud.run_until(START + FAULTY_FOR + timedelta(minutes=3))
        cloud.roughness, self._calm = 0, True
        cloud.run_until(cloud.clock.now() + timedelta(minutes=5))
        end = cloud.clock.now() + _LONGEST_CALM
        while True:
            cloud.agenda.add(self._let_everything_go)
            cloud.run_until(cloud.clock.now() + timedelta(minutes=5))
            if not self.store.busy or cloud.clock.now() > end:
                return

    def _begin(self):
        cloud, first = self.cloud, self.story.releases[0]
        if self.story.old_events:
            register(cloud.services, first)
            for number in range(self.story.old_events):
                cloud.agenda.add(partial(self._post, f"old{number}"))
            cloud.run_until(cloud.clock.now() + timedelta(seconds=1))
        cloud.begin(START)
        register(cloud.services, first)

    def _worker(self, payload):
        luck = 0.5 if self._calm else self.random.random()
        if luck < 0.15 * self.cloud.roughness:
            raise WorkerCrash(
                self.random.choice(["Lambda.TooManyRequestsException", "Sandbox.Timedout"])
            )
        match payload["kind"]:
            case "check":
                return {"failure": "bad" if luck > 0.8 else None}
            case "poll":
                return {"payloads": ["found"] if luck > 0.8 else []}
            case "callback":
                return {}
        return FAILURE if luck > 0.93 else self._carry_out(codec.from_plain(WorkOrder, payload))

    def _carry_out(self, order):
        if order.task_id == "sensor" and not self.store.all(Signal):
            # Far off, so that only the signal can end this wait.
            until = START + timedelta(days=5)
            deferral = WaitRequest(until=until, topics=(signal_topic("go"),), waiting_for="go")
            return codec.to_plain(Outcome(state="deferred", deferral=deferral))
        self.worker_successes[order.dag_id, order.run_id, order.task_id] += 1
        if order.task_id == "name":
            event = OutletEvent(asset_id=asset("x").id, asset=asset("x"), aliases=("latest",))
            return codec.to_plain(Outcome(state="success", events=(event,)))
        return returning(2) if order.task_id == "list" else SUCCESS

    def _do(self, use_case, *arguments, **options):
        with suppress(TidegateError):
            return self.cloud.persist(partial(use_case, **options), *arguments)

    def _new_event(self, dedup_key):
        name, key = self.random.choice(self.story.posted_on), self.random.choice(self.story.keys)
        return events.NewEvent(asset=asset(name), dedup_key=name + dedup_key, partition_key=key)

    def _post(self, dedup_key=None):
        new = self._new_event(dedup_key or str(self.random.randrange(8)))
        self._do(events.emit, new)
        self.posted.add(new.dedup_key)

    def _flood(self):
        many = [self._new_event(f"flood{number}") for number in range(_FLOOD)]
        self._do(transact, partial(events.publish, events=many))
        self.posted.update(new.dedup_key for new in many)

    def _upload(self):
        key = f"in/{len(self.uploaded)}"
        self.uploaded[key] = written = watchers.WrittenObject(
            bucket="lake", key=key, etag="1", modified_at=self.cloud.clock.now()
        )
        self.cloud.send_surely(watchers.object_written, replace(written, sequencer="1"))

    def _reconcile(self):
        listed = list(self.uploaded.values())
        self._do(watchers.reconcile, asset("a").id, listed, emit=True, by=None)

    def _message(self):
        message = {"MessageId": str(self.random.randrange(2))}
        self.cloud.send_surely(watchers.message_received, _QUEUE, message)
        self.posted.add(f"sqs:{message['MessageId']}")

    def _pause(self):
        for dag in self._one_of(DagState):
            self._do(dags.set_paused, dag.dag_id, True)
            later = self.cloud.clock.now() + timedelta(seconds=self.random.choice([0, 60]))
            self.cloud.agenda.add(partial(self._do, dags.set_paused, dag.dag_id, False), later)

    def _backfill(self):
        if unfinished := [each for each in self.store.all(Backfill) if not each.completed_at]:
            self._do(backfills.set_paused, unfinished[0].id, not unfinished[0].is_paused)
            return
        request = BackfillRequest(
            dag_id="timed",
            from_date=START - timedelta(minutes=9),
            to_date=START,
            max_active_runs=self.random.choice([1, 2]),
            reprocess_behavior=self.random.choice(["none", "failed"]),
            downstream=self.random.choice(["each", "once", "none"]),
        )
        self._do(backfills.create, request)

    def _trigger(self):
        request = runs.RunRequest(run_id=f"by_hand_{self.random.randrange(2)}")
        for dag in self._one_of(DagState):
            self._do(runs.trigger, dag.dag_id, request)

    def _clear(self):
        for run in self._one_of(Run):
            self.store.meddled = True
            selection = Selection(only_failed=self.random.random() < 0.3)
            latest = self.random.random() < 0.5
            self._do(clearing.clear, run.dag_id, run.run_id, selection, latest=latest)

    def _cancel(self):
        for run in self._one_of(Run):
            self.store.meddled = True
            self._do(stopping.mark_run, run.dag_id, run.run_id, "failed")

    def _correct(self):
        for event in self._one_of(AssetEvent):
            if event.status == "quarantined":
                self._do(corrections.release, event.id, None)
            elif self.random.random() < 0.5:
                self._do(corrections.retract, event.id, "wrong", None)
            else:
                self.replays[event.id] += 1
                self._do(corrections.replay_event, event.id, None, "someone")

    def _deploy(self):
        self._do(register, self.random.choice(self.story.releases))

    def _signal(self):
        self._do(signals.send, "go", {})

    def _outage(self):
        self.cloud.have_an_outage()

    def _tidy(self):
        """A sweep takes one shard of the history, so it takes several to reach much of it."""
        for _ in range(6):
            self.cloud.invoke(sweep)

    def _let_everything_go(self):
        if "signal" in self.story.deeds and not self.store.all(Signal):
            self._signal()
        for dag in self.store.all(DagState):
            if dag.paused:
                self._do(dags.set_paused, dag.dag_id, False)
        for backfill in self.store.all(Backfill):
            if backfill.is_paused:
                self._do(backfills.set_paused, backfill.id, False)
        # With `depends_on_past`, a run that failed holds up all that follow.
        for run in self.store.all(Run) if self.story is STORIES["past"] else ():
            if run.state == "failed":
                self.store.meddled = True
                self._do(stopping.mark_run, run.dag_id, run.run_id, "success")

    def _one_of(self, kind):
        """One of the newest, which are the likeliest to be in the middle of something."""
        newest = self.store.all(kind)[-3:]
        return self.random.sample(newest, min(len(newest), 1))
