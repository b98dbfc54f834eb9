"""What the control plane knows about the DAG files. It never imports them."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal

from tidegate.model.conditions import Condition, leaves
from tidegate.model.lengths import Length, sources
from tidegate.model.partitions import Partitioning
from tidegate.model.ticks import TimeSchedule
from tidegate.model.virtualenvs import TaskVirtualenv
from tidegate.model.watchers import EventPattern, EventWatcher, PolledWatcher, QueueWatcher

MANIFEST_FORMAT = 1


def asset_id(uri: str) -> int:
    """The same in every stack and release, and exact as a JavaScript number."""
    return int.from_bytes(hashlib.sha256(uri.encode()).digest()[:6])


def alias_id(name: str) -> int:
    """No asset has this id, since the scheme `airflow` is refused."""
    return asset_id(f"airflow://alias/{name}")


@dataclass(frozen=True, kw_only=True)
class AssetRef:
    """An asset's identity. It is copied into events, which outlive the manifest."""

    name: str
    uri: str
    group: str = "asset"

    @property
    def id(self) -> int:
        return asset_id(self.uri)


@dataclass(frozen=True, kw_only=True)
class S3Watcher:
    name: str
    # As the DAG wrote it: a real bucket, or the short name of one that the stack creates.
    bucket: str
    # This key or anything under it, or a glob. Empty for the whole bucket.
    key: str
    # A regular expression. Its first group, found in an object's key, is the event's partition key.
    partition_pattern: str | None = None
    kind: Literal["s3"] = "s3"


@dataclass(frozen=True, kw_only=True)
class TaskRef:
    dag_id: str
    task_id: str


@dataclass(frozen=True, kw_only=True)
class AssetSpec:
    ref: AssetRef
    extra: dict[str, Any] = field(default_factory=dict)
    watchers: tuple[S3Watcher, ...] = ()
    producers: tuple[TaskRef, ...] = ()
    # Tasks that have it as an inlet.
    readers: tuple[TaskRef, ...] = ()
    event_watchers: tuple[EventWatcher, ...] = ()
    queue_watchers: tuple[QueueWatcher, ...] = ()
    polled_watchers: tuple[PolledWatcher, ...] = ()
    # A DAG file that declares the asset with its `checks`, if it has any.
    checks_file: str | None = None
    freshness: timedelta | None = None
    # Globs of IAM identities. None lets anyone who may call the API post events.
    publishers: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class AliasSpec:
    name: str
    group: str = "asset"
    producers: tuple[TaskRef, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AssetSchedule:
    condition: Condition
    # One run takes every waiting event. Otherwise each event gets a run of its own.
    batch: bool = False
    # The events start no run. A tick waits for them, and its run takes them.
    gates_ticks: bool = False
    # No run starts until its assets have had no event for this long.
    quiet_period: timedelta | None = None
    # The condition is judged for each partition apart.
    partitioning: Partitioning | None = None


@dataclass(frozen=True, kw_only=True)
class DagSpec:
    """What decides when a DAG runs."""

    dag_id: str
    # Relative to `dags/`, with forward slashes.
    file: str
    # The digest of its `Graph`.
    graph: str
    # The probe's DAGs have this in place of the manifest's.
    code: str | None = None
    time: TimeSchedule | None = None
    assets: AssetSchedule | None = None
    # Its start date is later with each deploy, as `datetime.now()` is. The first one counts.
    moving_start: bool = False
    max_active_runs: int = 16
    # From the graph, so that a list of DAGs needs no graph.
    max_active_tasks: int = 16
    has_task_concurrency_limits: bool = False
    # After this many failed runs in a row it is paused. Zero means never.
    max_consecutive_failures: int = 0
    start_paused: bool = False
    # What becomes of events while it is paused.
    on_pause: Literal["drop", "hold"] = "drop"
    timezone: str = "UTC"
    display_name: str | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where a task's tries run."""

    executor: Literal["lambda", "queue", "container"] = "lambda"
    # Names the worker function, the queue or the Fargate task definition.
    profile: str = "default"
    # For a container, in place of the profile's: Fargate's CPU units, and MiB.
    cpu: int | None = None
    memory: int | None = None
    # Where they go on, once one has run out of Lambda's time or memory.
    long_tasks: Placement | None = None

    @property
    def place(self) -> str:
        return f"{self.executor}:{self.profile}"


@dataclass(frozen=True, kw_only=True)
class ExternalTask:
    """What an `ExternalTaskMarker` points at."""

    dag_id: str
    task_id: str
    # Of the other run. None stands for the date of the marker's own run.
    logical_date: datetime | None = None
    # How many markers in a row a clear follows from this one.
    depth: int = 10
    # Part of it is a template, so only a marker that has run knows. It tells in this XCom.
    xcom: str | None = None


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    task_id: str
    operator: str
    upstream: tuple[str, ...] = ()
    trigger_rule: str = "all_success"
    retries: int = 0
    retry_delay: timedelta = timedelta(minutes=5)
    # The factor by which the delay grows with each try. Zero keeps it constant.
    retry_backoff: float = 0
    max_retry_delay: timedelta | None = None
    outlets: tuple[AssetRef, ...] = ()
    inlets: tuple[AssetRef, ...] = ()
    outlet_aliases: tuple[str, ...] = ()
    # Set for a mapped task, and for each task of a mapped group.
    expansion: Length | None = None
    # Tasks of the same mapped group depend on one another index by index.
    mapped_group: str | None = None
    # The mapped groups around that one, from the outside in. `expansion` is then a product with
    # one part for each of `mapped_groups`.
    outer_groups: tuple[str, ...] = ()
    is_setup: bool = False
    is_teardown: bool = False
    on_failure_fail_dagrun: bool = False
    # The setups that it is in the scope of, beyond its direct upstream tasks. They must succeed.
    setups: tuple[str, ...] = ()
    depends_on_past: bool = False
    # With `depends_on_past`: its direct downstream tasks must have ended well in that run too.
    wait_for_downstream: bool = False
    # With `depends_on_past`: it also waits if the DAG had no such task in that run.
    needs_past_instance: bool = False
    clears: ExternalTask | None = None
    # Only where they differ from the DAG's. A run that is dated outside them leaves the task out.
    start_date: datetime | None = None
    end_date: datetime | None = None
    pool: str | None = None
    pool_slots: int = 1
    # With its weight rule applied. Higher goes first.
    priority: int = 1
    max_active_per_dag: int | None = None
    max_active_per_run: int | None = None
    execution_timeout: timedelta | None = None
    # It has a failure or retry callback, which a worker that crashes cannot call itself.
    has_callbacks: bool = False
    placement: Placement = Placement()
    virtualenv: TaskVirtualenv | None = None
    # The name of each of its operator's links, and the XCom that holds the address.
    links: tuple[tuple[str, str], ...] = ()
    # For display.
    group: str | None = None
    display_name: str | None = None

    @property
    def placements(self) -> tuple[Placement, ...]:
        """Everywhere that a try of it may run."""
        return tuple(filter(None, (self.placement, self.placement.long_tasks)))

    def placed(self, *, moved: bool) -> TaskSpec:
        """As it is for an instance that has, or has not, been moved to `long_tasks`."""
        return replace(self, placement=self.placements[-1]) if moved else self

    @property
    def mapped_groups(self) -> tuple[str, ...]:
        return (*self.outer_groups, self.mapped_group) if self.mapped_group else ()


@dataclass(frozen=True, kw_only=True)
class ParamSpec:
    # False for a param that each run must be given.
    has_default: bool = True
    default: Any = None
    description: str | None = None
    # A JSON Schema.
    constraints: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class DeadlineSpec:
    """A run that has not succeeded `interval` after the reference is late."""

    reference: Literal["logical_date", "queued_at", "fixed", "average_runtime"]
    interval: timedelta
    fixed: datetime | None = None
    # The last successful runs that make the average. With fewer than `min_runs` there is none.
    max_runs: int = 0
    min_runs: int = 0


@dataclass(frozen=True, kw_only=True)
class Graph:
    """What decides how a run proceeds. A run keeps the graph that it started with."""

    format: int = MANIFEST_FORMAT
    dag_id: str
    file: str
    # In topological order: each task comes after all of its upstream tasks.
    tasks: tuple[TaskSpec, ...]
    max_active_tasks: int = 16
    doc: str | None = None
    params: dict[str, ParamSpec] = field(default_factory=dict)
    # A manual run that is dated outside these has no tasks, as in Airflow.
    start_date: datetime | None = None
    end_date: datetime | None = None
    timeout: timedelta | None = None
    fail_fast: bool = False
    # The run states for which the DAG has a callback.
    callbacks: tuple[Literal["success", "failed"], ...] = ()
    deadlines: tuple[DeadlineSpec, ...] = ()

    @cached_property
    def positions(self) -> dict[str, int]:
        return {task.task_id: position for position, task in enumerate(self.tasks)}

    @cached_property
    def downstream(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {task.task_id: [] for task in self.tasks}
        for task in self.tasks:
            for parent in task.upstream:
                children[parent].append(task.task_id)
        return children

    @cached_property
    def dependents(self) -> dict[str, set[str]]:
        """The tasks whose fate can change with each task's."""
        found = {task_id: set(children) for task_id, children in self.downstream.items()}
        for task in self.tasks:
            given = sources(task.expansion) if task.expansion else ()
            for other in (*task.setups, *(source.task_id for source in given)):
                found[other].add(task.task_id)
        return found

    @cached_property
    def mapped_over(self) -> dict[str, set[str]]:
        """The names of each task's XComs that some task is mapped over."""
        found: dict[str, set[str]] = {}
        for task in self.tasks:
            for source in sources(task.expansion) if task.expansion else ():
                found.setdefault(source.task_id, set()).add(source.name)
        return found

    @cached_property
    def leaves(self) -> list[str]:
        """The tasks that decide the run's state. A teardown's parents stand in for it."""
        ignored = {t.task_id for t in self.tasks if t.is_teardown and not t.on_failure_fail_dagrun}
        ends = [task for task, children in self.downstream.items() if ignored.issuperset(children)]
        return [task for task in ends if task not in ignored] or ends

    @cached_property
    def mapped_tasks(self) -> list[TaskSpec]:
        return [task for task in self.tasks if task.expansion]

    @cached_property
    def teardowns(self) -> list[TaskSpec]:
        return [task for task in self.tasks if task.is_teardown]

    def task(self, task_id: str) -> TaskSpec:
        return self.tasks[self.positions[task_id]]

    def descendants(self, task_ids: Iterable[str]) -> set[str]:
        return _reachable(task_ids, self.downstream.__getitem__)

    def ancestors(self, task_ids: Iterable[str]) -> set[str]:
        return _reachable(task_ids, lambda task_id: self.task(task_id).upstream)


def _reachable(start: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found: set[str] = set()
    to_visit = list(start)
    while to_visit:
        new = set(neighbours(to_visit.pop())) - found
        found |= new
        to_visit += new
    return found


@dataclass(frozen=True, kw_only=True)
class ImportFailure:
    # Relative to the project.
    file: str
    line: int
    message: str


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = MANIFEST_FORMAT
    # The digest of the zipped `dags/` folder.
    code: str
    dags: dict[str, DagSpec]
    assets: tuple[AssetSpec, ...] = ()
    aliases: tuple[AliasSpec, ...] = ()
    # What `Asset.ref` names and no DAG defines, by id. An alias may bring it into being.
    unresolved: dict[int, str] = field(default_factory=dict)
    # Where the breaker holds a DAG that seems to trigger itself.
    max_runs_per_hour: int = 1_000
    # The slots of each pool. A pool that is not here, as `default_pool` need not be, has no limit.
    pools: dict[str, int] = field(default_factory=dict)
    # How many Lambda workers may run at once. None leaves it to the account's concurrency.
    max_workers: int | None = None
    # How long ended runs, their logs and used events are kept. None keeps them for good.
    retention_days: int | None = None
    # What sensors wait for: keys in any bucket, and EventBridge events.
    sensed_objects: tuple[S3Watcher, ...] = ()
    sensed_events: tuple[EventPattern, ...] = ()
    # Each executor and profile that the stack can run a try on. The first release did not say.
    places: tuple[str, ...] | None = None

    def offers(self, placement: Placement) -> bool:
        return self.places is None or placement.place in self.places

    # Relative to the project.
    dags_folder: str = "dags"
    # Only local mode registers a release that has any.
    import_errors: tuple[ImportFailure, ...] = ()

    def path_of(self, dag: DagSpec) -> str:
        """That of its file, from the project's root."""
        return posixpath.normpath(f"{self.dags_folder}/{dag.file}")

    @cached_property
    def broken_files(self) -> set[str]:
        return {failure.file for failure in self.import_errors}

    @cached_property
    def assets_by_id(self) -> dict[int, AssetSpec]:
        return {asset.ref.id: asset for asset in self.assets}

    @cached_property
    def names(self) -> dict[int, str]:
        """Of whatever a condition can name."""
        assets = {asset.ref.id: asset.ref.name for asset in self.assets}
        return self.unresolved | assets | {alias_id(each.name): each.name for each in self.aliases}

    @cached_property
    def consumers(self) -> dict[int, list[DagSpec]]:
        """The DAGs that are scheduled on each asset."""
        found: dict[int, list[DagSpec]] = {}
        for dag in self.dags.values():
            if dag.assets:
                for consumed in {leaf.asset_id for leaf in leaves(dag.assets.condition)}:
                    found.setdefault(consumed, []).append(dag)
        return found
