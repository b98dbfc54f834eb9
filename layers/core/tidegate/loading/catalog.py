"""The assets of all DAGs together, and what can be wrong only between DAGs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.loading.cycles import order_and_cycles
from tidegate.loading.problems import Problems
from tidegate.model.manifest import AssetRef, AssetSpec, S3Watcher, TaskRef
from tidegate.sdk.assets import DEFAULT_GROUP, Asset
from tidegate.sdk.buckets import short_name
from tidegate.sdk.dag import DAG
from tidegate.sdk.definitions import Location
from tidegate.sdk.values import json_extra


@dataclass
class _Entry:
    first: Asset
    group: str = DEFAULT_GROUP
    extra: dict[str, Any] = field(default_factory=dict)
    watchers: dict[tuple[str, str], S3Watcher] = field(default_factory=dict)
    producers: dict[TaskRef, Location] = field(default_factory=dict)
    readers: list[TaskRef] = field(default_factory=list)
    consumers: dict[str, Location] = field(default_factory=dict)


class Catalog:
    """An asset may be declared in many files. What the declarations say is added up."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._entries: dict[str, _Entry] = {}
        self._by_name: dict[str, Asset] = {}
        self._declared: set[int] = set()

    def add_dag(self, dag: DAG, consumed: Iterable[Asset]) -> None:
        for asset in consumed:
            self._declare(asset).consumers[dag.dag_id] = dag.location
        for task in dag.tasks:
            task_ref = TaskRef(dag_id=dag.dag_id, task_id=task.task_id)
            for asset in task.outlets:
                self._declare(asset).producers[task_ref] = task.location
            for asset in task.inlets:
                self.add_reader(asset, task_ref)

    def add_reader(self, asset: Asset, task_ref: TaskRef) -> None:
        self._declare(asset).readers.append(task_ref)

    def named(self, name: str) -> Asset | None:
        return self._by_name.get(name)

    def ref(self, asset: Asset) -> AssetRef:
        entry = self._entries[asset.uri]
        return AssetRef(name=entry.first.name, uri=asset.uri, group=entry.group)

    def specs(self) -> tuple[AssetSpec, ...]:
        return tuple(
            AssetSpec(
                ref=self.ref(entry.first),
                extra=entry.extra,
                watchers=tuple(entry.watchers.values()),
                producers=tuple(entry.producers),
                readers=tuple(dict.fromkeys(entry.readers)),
            )
            for _, entry in sorted(self._entries.items())
        )

    def _declare(self, asset: Asset) -> _Entry:
        entry = self._entries.setdefault(asset.uri, _Entry(asset))
        if id(asset) in self._declared:
            return entry
        self._declared.add(id(asset))
        for other in (entry.first, self._by_name.setdefault(asset.name, asset)):
            if (other.name, other.uri) != (asset.name, asset.uri):
                self._problems.error(
                    asset.location,
                    f"{asset} clashes with {other} at {self._problems.where(other.location)}. "
                    "Give an asset the same name and URI everywhere.",
                )
        if entry.group == DEFAULT_GROUP:
            entry.group = asset.group
        try:
            entry.extra = json_extra(asset.name, asset.extra) | entry.extra
        except Invalid as error:
            self._problems.error(asset.location, str(error))
        for watcher in asset.watchers:
            bucket, key = short_name(watcher.trigger.bucket), watcher.trigger.key.rstrip("/")
            spec = S3Watcher(name=watcher.name, bucket=bucket, key=key)
            entry.watchers.setdefault((bucket, key), spec)
        return entry

    def check(self) -> None:
        for entry in self._entries.values():
            self._check_entry(entry)
        self._check_cycles()

    def _check_entry(self, entry: _Entry) -> None:
        name = entry.first.name
        if len(entry.consumers) > limits.CONSUMERS_PER_ASSET:
            self._problems.error(
                entry.first.location,
                f"{len(entry.consumers):,} DAGs are scheduled on asset {name}. "
                f"The limit is {limits.CONSUMERS_PER_ASSET:,}.",
            )
        if entry.watchers:
            for producer, location in entry.producers.items():
                self._problems.error(
                    location,
                    f"Asset {name} is watched and is also an outlet of {producer.task_id}, so it "
                    "would fire twice, and fire even if the task fails. Keep one of the two.",
                )
        elif not entry.producers:
            for dag_id, location in entry.consumers.items():
                self._problems.warn(
                    location,
                    f"DAG {dag_id} waits for asset {name}, which has no producer and no watcher. "
                    "Unless its events come through the API, add it to a task's outlets or, "
                    "for S3, set watch=True.",
                )

    def _check_cycles(self) -> None:
        edges: dict[str, list[str]] = {}
        locations: dict[str, Location] = {}
        for entry in self._entries.values():
            node = f"asset {entry.first.name}"
            edges[node] = [f"DAG {dag_id}" for dag_id in entry.consumers]
            locations |= {f"DAG {dag_id}": place for dag_id, place in entry.consumers.items()}
            for producer in entry.producers:
                edges.setdefault(f"DAG {producer.dag_id}", []).append(node)
        for cycle in order_and_cycles(edges)[1]:
            self._problems.warn(
                next(locations[node] for node in cycle if node in locations),
                f"These trigger one another in a cycle: {' -> '.join(cycle)}. Unless a task "
                f"skips or fails, the chain goes on until it is cut at {limits.CHAIN_DEPTH} runs.",
            )
