"""All that is read to say why a DAG is or is not running."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from tidegate.model.backfills import Backfill
from tidegate.model.conditions import Condition, OnAsset
from tidegate.model.dags import DagState
from tidegate.model.events import AssetEvent, Delivery
from tidegate.model.manifest import DagSpec, Manifest, TaskRef, alias_id
from tidegate.model.runs import Run, TaskInstance, WaitingRun
from tidegate.model.watchers import Poller
from tidegate.scheduling import conditions
from tidegate.scheduling.conditions import Inputs, Verdict


@dataclass(frozen=True)
class Producer:
    paused: bool
    newest_run: Run | None


@dataclass(frozen=True)
class Partition:
    partition_key: str
    inputs: Inputs
    # The members of each rollup's window.
    windows: Mapping[int, Sequence[str]]
    # The rollup's unfinished run.
    run_id: str | None


@dataclass(frozen=True, kw_only=True)
class Situation:
    """The lists hold a few entries each, and the DAG may have more."""

    spec: DagSpec
    state: DagState
    manifest: Manifest
    # For a partitioned DAG, those of its first partition.
    inputs: Inputs
    # Its active runs, each with the instances that are under way.
    active: Sequence[tuple[Run, Sequence[TaskInstance]]] = ()
    queued: Sequence[WaitingRun] = ()
    backfill: Backfill | None = None
    # Those of other DAGs, whose events for this one wait for their end.
    holding_backfills: Sequence[Backfill] = ()
    # Those with pending events, the last key first.
    partitions: Sequence[Partition] = ()
    producers: Mapping[str, Producer] = field(default_factory=dict)
    pollers: Sequence[Poller] = ()
    # Events of its assets that are being checked or are quarantined.
    held: Sequence[AssetEvent] = ()
    dropped: Sequence[tuple[AssetEvent, Delivery]] = ()

    @property
    def now(self) -> datetime:
        return self.inputs.now

    @property
    def verdict(self) -> Verdict | None:
        return verdict_on(self.spec.assets.condition, self.inputs) if self.spec.assets else None


def verdict_on(condition: Condition, inputs: Inputs) -> Verdict:
    # The scheduler drops these before it judges, which it has no call to do during a pause.
    expired = conditions.expired(condition, inputs)
    waiting = [event for event in inputs.waiting if event not in expired]
    return conditions.judge(condition, replace(inputs, waiting=waiting))


def missing(verdict: Verdict) -> Iterator[OnAsset]:
    """The inputs that keep the condition from holding. Those of a met alternative do not."""
    if not verdict.met:
        if isinstance(verdict.condition, OnAsset):
            yield verdict.condition
        for part in verdict.parts:
            yield from missing(part)


def producers_of(manifest: Manifest, name: int) -> tuple[TaskRef, ...]:
    if asset := manifest.assets_by_id.get(name):
        return asset.producers
    return next((alias.producers for alias in manifest.aliases if alias_id(alias.name) == name), ())


@dataclass(frozen=True)
class Reason:
    code: str
    message: str
    # How the summary goes on after the DAG's id, if the reason belongs there.
    brief: str | None = None
