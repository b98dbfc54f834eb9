"""The real control plane in memory, with DAGs written as specs and tasks that follow a script."""

from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tidegate.control import dags
from tidegate.control.assets import events
from tidegate.control.jobs.registration import register
from tidegate.control.jobs.sweep import sweep
from tidegate.control.runs import runs
from tidegate.memory.clock import VirtualClock
from tidegate.memory.machine import WorkerCrash
from tidegate.memory.stack import MemoryStack
from tidegate.model import codec
from tidegate.model.conditions import AllOf, AnyOf, OnAsset
from tidegate.model.dags import DagState
from tidegate.model.events import AssetEvent, Delivery
from tidegate.model.manifest import (
    AssetRef,
    AssetSchedule,
    AssetSpec,
    DagSpec,
    Graph,
    Manifest,
    TaskRef,
    TaskSpec,
)
from tidegate.model.orders import CallbackOrder, WorkOrder
from tidegate.model.release import Release
from tidegate.model.runs import Progress, Run, RunEvents, TaskInstance
from tidegate.scheduling.board import Board
from tidegate.timetables.resolve import resolve_schedule

START = datetime(2026, 3, 2, 0, 0, 30, tzinfo=UTC)
SUCCESS = {"state": "success"}
FAILURE = {"state": "failed", "error": "ValueError: on purpose"}


def returning(length):
    return {**SUCCESS, "xcoms": {"return_value": {"text": "[]", "length": length}}}


def crash(error):
    def raising(order):
        raise WorkerCrash(error)

    return raising


def in_turn(*outcomes):
    left = iter(outcomes)
    return lambda order: outcome(order) if callable(outcome := next(left)) else outcome


def asset(name):
    return AssetRef(name=name, uri=name)


def _condition(part):
    return OnAsset(asset(part).id) if isinstance(part, str) else part


def within(name, **duration):
    return OnAsset(asset(name).id, within=timedelta(**duration))


def latest(name, within=None):
    return OnAsset(asset(name).id, within=within, latest=True)


def all_of(*parts):
    return AllOf(tuple(map(_condition, parts)))


def any_of(*parts):
    return AnyOf(tuple(map(_condition, parts)))


def task(task_id, *upstream, outlets=(), **settings):
    return TaskSpec(
        task_id=task_id,
        operator="@task",
        upstream=upstream,
        outlets=tuple(map(asset, outlets)),
        **settings,
    )


def every(schedule, *, timezone="UTC", start_date=None, end_date=None, catchup=False):
    return resolve_schedule(
        schedule,
        timezone=timezone,
        semantics="tidegate",
        start_date=start_date,
        end_date=end_date,
        catchup=catchup,
        catchup_from=None,
    ).time


def dag(dag_id, *tasks, on=None, batch=None, gates=False, schedule=None, graph=None, **settings):
    graph = Graph(dag_id=dag_id, file="dags.py", tasks=tasks or (task("work"),), **(graph or {}))
    if on is not None:
        batch = isinstance(on, AllOf) if batch is None else batch
        settings["assets"] = AssetSchedule(
            condition=_condition(on), batch=batch, gates_ticks=gates, **(schedule or {})
        )
    digest = codec.digest(codec.encode(graph))
    return DagSpec(dag_id=dag_id, file=graph.file, graph=digest, **settings), graph


def release(*specs_and_graphs, code=b"code", assets=(), **settings):
    producers = defaultdict(list)
    for _, graph in specs_and_graphs:
        for each in graph.tasks:
            for outlet in each.outlets:
                producers[outlet].append(TaskRef(dag_id=graph.dag_id, task_id=each.task_id))
    produced = [AssetSpec(ref=ref, producers=tuple(tasks)) for ref, tasks in producers.items()]
    assets = [*produced, *assets]
    manifest = Manifest(
        code=codec.digest(code),
        dags={spec.dag_id: spec for spec, _ in specs_and_graphs},
        assets=tuple(AssetSpec(ref=asset(a)) if isinstance(a, str) else a for a in assets),
        **settings,
    )
    return Release.of(manifest, [graph for _, graph in specs_and_graphs], code)


class World(MemoryStack):
    """`script` maps a task id to its outcome, or to a function from the order to one."""

    def __init__(self, *dags, now=START, store=None, **settings):
        super().__init__(VirtualClock(now), self._work, store)
        self.script = defaultdict(lambda: SUCCESS)
        self.orders = []
        self.callbacks = []
        self.worker_calls = {}
        self.deploy(*dags, **settings)

    def _work(self, payload):
        if payload["kind"] in self.worker_calls:
            return self.worker_calls[payload["kind"]](payload)
        if payload["kind"] == "callback":
            self.callbacks.append(codec.from_plain(CallbackOrder, payload))
            return {}
        order = codec.from_plain(WorkOrder, payload)
        self.orders.append(order)
        outcome = self.script[order.task_id]
        return outcome(order) if callable(outcome) else outcome

    @property
    def ran(self):
        return [order.task_id for order in self.orders]

    def tasks_take(self, **duration):
        self.machine.work_takes = timedelta(**duration)

    def pass_time(self, **duration):
        self.run_until(self.clock.now() + timedelta(**duration))

    def deploy(self, *dags, **settings):
        register(self.services, release(*dags, **settings))
        self.settle()

    def post(self, name, **details):
        """Record an event, and do nothing about it yet."""
        return events.emit(self.services, events.NewEvent(asset=asset(name), **details)).id

    def emit(self, name, **details):
        event_id = self.post(name, **details)
        self.settle()
        return event_id

    def trigger(self, dag_id, **request):
        run = runs.trigger(self.services, dag_id, runs.RunRequest(**request))
        self.settle()
        return run

    def pause(self, dag_id, paused=True):
        self.clock.sleep(0.001)
        dags.set_paused(self.services, dag_id, paused)
        self.settle()

    def unpause(self, dag_id):
        self.pause(dag_id, paused=False)

    def sweep(self):
        overdue = sweep(self.services)
        self.settle()
        return overdue

    def all(self, kind):
        return [record for record in self.store.records.values() if isinstance(record, kind)]

    def runs(self, dag_id):
        found = [run for run in self.all(Run) if run.dag_id == dag_id]
        return sorted(found, key=lambda run: (run.run_after, self.consumed_by(run)))

    def states(self, dag_id):
        return [run.state for run in self.runs(dag_id)]

    def consumed_by(self, run):
        consumed = self.store.get(RunEvents.at(run.dag_id, run.run_id))
        return list(consumed.event_ids) if consumed else []

    def seen_by(self, run):
        return self.store.get(RunEvents.at(run.dag_id, run.run_id)).all_ids

    def batches(self, dag_id):
        return [self.consumed_by(run) for run in self.runs(dag_id)]

    def events(self, name):
        found = [event for event in self.all(AssetEvent) if event.asset.name == name]
        return sorted(found, key=lambda event: event.id)

    def delivery(self, event_id, dag_id, partition_key=None):
        return self.store.get(Delivery.at(event_id, dag_id, partition_key))

    def dag_state(self, dag_id):
        return self.store.get(DagState.at(dag_id))

    def instance(self, run, task_id, map_index=-1):
        return self.store.get(TaskInstance.at(run.dag_id, run.run_id, task_id, map_index))

    def marks(self, run):
        progress = self.store.get(Progress.at(run.dag_id, run.run_id))
        board = Board(self.services.catalog.graph(self.latest(run).graph), progress.board)
        return {
            instance.task_id if instance.map_index < 0 else instance: board[instance].name.lower()
            for instance in board.instances()
        }

    def latest(self, record):
        return self.store.get(record.key)

    def through(self, **ports):
        """The same services, with some ports swapped."""
        return replace(self.services, **ports)
