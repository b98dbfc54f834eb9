"""The assets of all DAGs together, and what can be wrong only between DAGs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.loading.cycles import order_and_cycles
from tidegate.loading.problems import Problems
from tidegate.loading.watchers import Watchers
from tidegate.model.manifest import AliasSpec, AssetRef, AssetSpec, TaskRef, TaskSpec, alias_id
from tidegate.scheduling.secrets import refuse_secrets
from tidegate.sdk.assets.assets import DEFAULT_GROUP, Asset, AssetAlias, AssetReference, NamedAsset
from tidegate.sdk.definitions import Location
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.values import json_extra

# Where several declarations of an asset give one of these, they must agree.
_SETTINGS = ("freshness", "checks", "publishers")
_CYCLE = (
    f"Unless a task skips or fails, the chain goes on until it is cut at {limits.CHAIN_DEPTH} runs."
)
_CYCLE_THROUGH_S3 = (
    "An outlet lies under a watched prefix, so each run starts the next, and only "
    "max_runs_per_hour holds them back. Write outside that prefix."
)


@dataclass
class _Uses:
    producers: dict[TaskRef, Location] = field(default_factory=dict)
    readers: list[TaskRef] = field(default_factory=list)
    consumers: dict[str, Location] = field(default_factory=dict)
    partitioned_consumers: set[str] = field(default_factory=set)


@dataclass(kw_only=True)
class _Entry(_Uses):
    first: Asset
    group: str = DEFAULT_GROUP
    extra: dict[str, Any] = field(default_factory=dict)
    watchers: Watchers = field(default_factory=Watchers)
    allows_outlet: bool = False
    # For each setting, the declaration that gave it and the file whose import makes that.
    settings: dict[str, tuple[Asset, str]] = field(default_factory=dict)

    def setting(self, name: str) -> Any:
        return getattr(self.settings[name][0], name) if name in self.settings else None


@dataclass(kw_only=True)
class _Alias(_Uses):
    first: AssetAlias


class Catalog:
    """An asset may be declared in many files. What the declarations say is added up.

    Declare every asset first, since a reference may come before what it refers to.
    """

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._entries: dict[str, _Entry] = {}
        self._aliases: dict[int, _Alias] = {}
        self._by_name: dict[str, Asset] = {}
        self._declared: set[int] = set()
        self.unresolved: dict[int, str] = {}

    def declare(self, asset: Asset, file: str) -> None:
        if id(asset) in self._declared:
            return
        self._declared.add(id(asset))
        entry = self._entries.setdefault(asset.uri, _Entry(first=asset))
        for other in (entry.first, self._by_name.setdefault(asset.name, asset)):
            if (other.name, other.uri) != (asset.name, asset.uri):
                self._problems.error(
                    asset.location,
                    f"{asset} clashes with {other} at {self._problems.where(other.location)}. "
                    "Give an asset the same name and URI everywhere.",
                )
        if entry.group == DEFAULT_GROUP:
            entry.group = asset.group
        entry.allows_outlet |= asset.allow_outlet
        try:
            entry.extra = json_extra(asset.name, asset.extra) | entry.extra
            refuse_secrets(asset.extra)
            self._add_settings(entry, asset, file)
            entry.watchers.add(asset.watchers, file)
        except Invalid as error:
            self._problems.error(asset.location, str(error))

    def _add_settings(self, entry: _Entry, asset: Asset, file: str) -> None:
        for name in _SETTINGS:
            if (value := getattr(asset, name)) not in (None, []):
                other, _ = entry.settings.setdefault(name, (asset, file))
                if getattr(other, name) != value:
                    raise Invalid(
                        f"Asset {asset.name} is given other {name} at "
                        f"{self._problems.where(other.location)}. Give {name}= in one place."
                    )

    def add_dag(self, dag: DAG, consumed: Iterable[NamedAsset], *, partitioned: bool) -> None:
        for asset in consumed:
            uses = self._uses(asset, dag.defined_at)
            uses.consumers[dag.dag_id] = dag.defined_at
            if partitioned:
                uses.partitioned_consumers.add(dag.dag_id)
        for task in dag.tasks:
            task_ref = TaskRef(dag_id=dag.dag_id, task_id=task.task_id)
            for asset in task.outlets:
                uses = self._uses(asset, task.defined_at, required=True)
                uses.producers[task_ref] = task.defined_at
            for asset in task.inlets:
                self._uses(asset, task.defined_at).readers.append(task_ref)

    def add_reader(self, asset: Asset, task_ref: TaskRef) -> None:
        self._entries[asset.uri].readers.append(task_ref)

    def named(self, name: str) -> Asset | None:
        return self._by_name.get(name)

    def ref(self, named: NamedAsset) -> AssetRef:
        """An alias gets one too, with the alias's id."""
        if isinstance(named, AssetAlias):
            return _AliasRef(name=named.name, uri="")
        asset = self._meant_by(named)
        entry = self._entries.get(asset.uri) or _Entry(first=asset)
        return AssetRef(name=entry.first.name, uri=asset.uri, group=entry.group)

    def with_aliases_apart(self, task: TaskSpec) -> TaskSpec:
        return replace(
            task,
            inlets=tuple(ref for ref in task.inlets if not isinstance(ref, _AliasRef)),
            outlets=tuple(ref for ref in task.outlets if not isinstance(ref, _AliasRef)),
            outlet_aliases=tuple(ref.name for ref in task.outlets if isinstance(ref, _AliasRef)),
        )

    def specs(self) -> tuple[AssetSpec, ...]:
        return tuple(self._spec(entry) for _, entry in sorted(self._entries.items()))

    def alias_specs(self) -> tuple[AliasSpec, ...]:
        return tuple(
            AliasSpec(name=each.first.name, group=each.first.group, producers=(*each.producers,))
            for _, each in sorted(self._aliases.items())
        )

    def _spec(self, entry: _Entry) -> AssetSpec:
        spec = AssetSpec(
            ref=self.ref(entry.first),
            extra=entry.extra,
            producers=tuple(entry.producers),
            readers=tuple(dict.fromkeys(entry.readers)),
            checks_file=entry.settings["checks"][1] if "checks" in entry.settings else None,
            freshness=entry.setting("freshness"),
            publishers=entry.setting("publishers"),
        )
        return entry.watchers.put_on(spec)

    def _meant_by(self, named: NamedAsset) -> Asset:
        if isinstance(named, Asset):
            return named
        assert isinstance(named, AssetReference)
        plain = named.as_asset
        known = self._by_name.get(plain.name)
        return known if known is not None and named.means(known.name, known.uri) else plain

    def _uses(self, named: NamedAsset, location: Location, *, required: bool = False) -> _Uses:
        if isinstance(named, AssetAlias):
            return self._aliases.setdefault(alias_id(named.name), _Alias(first=named))
        ref = self.ref(named)
        if ref.uri in self._entries:
            return self._entries[ref.uri]
        self.unresolved[ref.id] = ref.name
        fault = f"Asset.ref refers to {ref.name}, which no DAG names as an Asset."
        if required:
            self._problems.error(location, f"{fault} Make the Asset itself the outlet.")
        else:
            self._problems.warn(location, f"{fault} It has no events unless an alias brings some.")
        return _Uses()

    def check(self) -> None:
        for entry in self._entries.values():
            self._check_consumers(entry.first.name, entry)
            if entry.watchers:
                self._check_watched(entry)
            # With publishers, its author has said that its events come through the API.
            elif not entry.producers and not entry.setting("publishers"):
                self._warn_of_no_source(
                    entry,
                    f"asset {entry.first.name}, which has no producer and no watcher. Unless its "
                    "events come through the API, add it to a task's outlets or, for S3, set "
                    "watch=True.",
                )
        for alias in self._aliases.values():
            self._check_consumers(name := alias.first.name, alias)
            if not alias.producers:
                self._warn_of_no_source(alias, f"the alias {name}, which is no task's outlet.")
        self._check_cycles()

    def _check_consumers(self, name: str, uses: _Entry | _Alias) -> None:
        if len(uses.consumers) > limits.CONSUMERS_PER_ASSET:
            self._problems.error(
                uses.first.location,
                f"{len(uses.consumers):,} DAGs are scheduled on asset {name}. "
                f"The limit is {limits.CONSUMERS_PER_ASSET:,}.",
            )

    def _check_watched(self, entry: _Entry) -> None:
        name = entry.first.name
        for producer, location in () if entry.allows_outlet else entry.producers.items():
            self._problems.error(
                location,
                f"Asset {name} is watched and is also an outlet of {producer.task_id}, so it "
                "would fire twice, and fire even if the task fails. Keep one of the two, or "
                "give the asset allow_outlet=True.",
            )
        if not entry.consumers and (
            entry.watchers.polled or not (entry.readers or entry.producers)
        ):
            effect = (
                "is not polled" if entry.watchers.polled else "records events that start nothing"
            )
            self._problems.warn(
                entry.first.location,
                f"No DAG is scheduled on asset {name}, so its watcher {effect}.",
            )
        if not entry.producers and not entry.watchers.give_partition_keys:
            for dag_id in entry.partitioned_consumers:
                self._problems.warn(
                    entry.consumers[dag_id],
                    f"DAG {dag_id} is partitioned, so it drops the events of {name}'s watcher, "
                    "which have no partition key. Use S3ObjectTrigger with partition_pattern=.",
                )

    def _warn_of_no_source(self, uses: _Uses, what: str) -> None:
        """Once, however many DAGs wait."""
        if uses.consumers:
            (dag_id, location), *others = uses.consumers.items()
            more = f" and {len(others):,} more wait" if others else " waits"
            self._problems.warn(location, f"DAG {dag_id}{more} for {what}")

    def _check_cycles(self) -> None:
        edges: dict[str, list[str]] = {}
        locations: dict[str, Location] = {}
        nodes: dict[str, _Uses] = {f"asset {e.first.name}": e for e in self._entries.values()}
        nodes |= {f"alias {alias.first.name}": alias for alias in self._aliases.values()}
        for node, uses in nodes.items():
            edges[node] = [f"DAG {dag_id}" for dag_id in uses.consumers]
            locations |= {f"DAG {dag_id}": place for dag_id, place in uses.consumers.items()}
            for producer in uses.producers:
                edges.setdefault(f"DAG {producer.dag_id}", []).append(node)
        for written, watched in self._watched_outlets():
            edges[f"asset {written.name}"].append(node := f"the watcher of {watched.name}")
            edges[node] = [f"asset {watched.name}"]
        for cycle in order_and_cycles(edges)[1]:
            self._problems.warn(
                next(locations[node] for node in cycle if node in locations),
                f"These trigger one another in a cycle: {' -> '.join(cycle)}. "
                + (_CYCLE_THROUGH_S3 if set(cycle) - {*nodes, *locations} else _CYCLE),
            )

    def _watched_outlets(self) -> Iterator[tuple[Asset, Asset]]:
        """Each outlet in S3, with each other asset whose watcher sees what is written there."""
        entries = self._entries.values()
        watched = [entry for entry in entries if entry.watchers and entry.consumers]
        for outlet in (entry.first for entry in entries if entry.producers):
            if outlet.uri.startswith("s3://"):
                bucket, _, key = outlet.uri.removeprefix("s3://").partition("/")
                seeing = (each.first for each in watched if each.watchers.see(bucket, key))
                yield from ((outlet, other) for other in seeing if other != outlet)


class _AliasRef(AssetRef):
    """It never reaches the manifest."""

    @property
    def id(self) -> int:
        return alias_id(self.name)
