"""Adding the probe to the current release, and removing it with all that it has caused."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from tidegate.control.assets.watchers import WrittenObject
from tidegate.control.jobs.registration import apply_release
from tidegate.control.jobs.retention import remove_run
from tidegate.control.runs.stopping import mark_run
from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.control.transaction import Transaction, transact
from tidegate.model import codec
from tidegate.model.dags import CurrentRelease, DagState
from tidegate.model.events import (
    AssetEvent,
    DedupMark,
    Delivery,
    KnownAsset,
    LatestEvent,
    QueuedEvent,
)
from tidegate.model.jobs import ApplyRelease, Job
from tidegate.model.manifest import Manifest
from tidegate.model.probes import PREFIX, with_probe, without_probe
from tidegate.model.queues import Queue, Turn
from tidegate.model.record import Index, Key, R, Record, shards
from tidegate.model.release import Release, manifest_key
from tidegate.model.runs import Run
from tidegate.model.strands import Strand
from tidegate.model.watchers import SeenObject


def add(services: Services, probe: Release) -> None:
    for key, content in probe.blobs.items():
        services.blobs.put(key, content)
    apply_release(services, _amend(services, partial(with_probe, probe=probe.manifest)))


def remove(services: Services) -> bool:
    """Whether anything was left. Repeat until nothing is, for runs take a moment to end."""
    _amend(services, without_probe)
    states = _listed(services, DagState, Index.BY_KIND, shards("dags"), PREFIX)
    dag_ids = [state.dag_id for state in states]
    runs = _listed(services, Run, Index.BY_OWNER, map(Run.listing_of, dag_ids))
    # A strand holds a worker's place, which only its own last step gives back.
    if sum(_bring_to_an_end(services, run) for run in runs):
        return True
    known = _listed(services, KnownAsset, Index.BY_KIND, shards("assets"))
    asset_ids = [each.ref.id for each in known if each.ref.name.startswith(PREFIX)]
    jobs = [
        job.key
        for job in _listed(services, Job, Index.OVERDUE, shards("jobs"))
        if getattr(job.work, "dag_id", "").startswith(PREFIX)
        or getattr(job.work, "asset_id", None) in asset_ids
    ]
    for job in jobs:
        _delete(services, [job])
    for run in runs:
        remove_run(services, run.key, services.clock.now() + timedelta(days=1))
    for dag_id in dag_ids:
        _remove_dag(services, dag_id)
    for asset_id in asset_ids:
        _remove_asset(services, asset_id)
    return bool(jobs or dag_ids or asset_ids)


def _amend(services: Services, change: Callable[[Manifest], Manifest]) -> ApplyRelease:
    """It starts from what is current at the commit, so it cannot undo a deploy."""

    def decide(tx: Transaction) -> ApplyRelease:
        current = tx.require(CurrentRelease.at())
        before, digest = services.catalog.manifest(current.manifest), current.manifest
        if (after := change(before)) != before:
            digest = codec.digest(encoded := codec.encode(after))
            services.blobs.put(manifest_key(digest), encoded)
            tx.put(replace(current, manifest=digest))
        return ApplyRelease(manifest=digest, previous=current.manifest)

    return transact(services, decide)


def _bring_to_an_end(services: Services, run: Run) -> bool:
    """Whether it is still under way. The stream and callbacks may be what is broken."""

    def hurry(tx: Transaction, key: Key[Strand]) -> None:
        if (strand := tx.get(key)) is None or strand.doing == "work":
            return
        if strand.doing:
            tx.then(partial(services.executions.stop, strand.execution))
            strand = strands.hand_over(tx, strand)
        tx.then(partial(strands.start, services, strand))

    if not run.ended and services.store.get(run.key):
        # As a success, since a failure would send an alert.
        mark_run(services, run.dag_id, run.run_id, "success")
    left = list(services.store.query(Strand.of_run(run.dag_id, run.run_id)))
    for strand in left:
        transact(services, partial(hurry, key=strand.key))
    return bool(left)


def _remove_dag(services: Services, dag_id: str) -> None:
    lists: list[Key[Record]] = [kind.of_dag(dag_id) for kind in (QueuedEvent, Turn, Queue)]
    for record in [each for prefix in lists for each in services.store.query(prefix)]:
        _delete(services, [record.key])
    _delete(services, [DagState.at(dag_id)])


def _remove_asset(services: Services, asset_id: int) -> None:
    for event in _listed(services, AssetEvent, Index.BY_OWNER, [AssetEvent.listing_of(asset_id)]):
        deliveries = services.store.query(Delivery.of_event(event.id))
        keys: list[Key[Record]] = [event.key, *(delivery.key for delivery in deliveries)]
        if event.dedup_key:
            keys.append(DedupMark.at(asset_id, event.dedup_key))
        if event.object_version:
            keys.append(SeenObject.at(asset_id, WrittenObject(**event.extra["payload"]).identity))
        _delete(services, keys)
    _delete(services, [LatestEvent.at(asset_id), KnownAsset.at(asset_id)])


def _listed(
    services: Services, kind: type[R], index: Index, listings: Iterable[str], prefix: str = ""
) -> list[R]:
    low, high = (prefix, f"{prefix}~") if prefix else (None, None)
    return [
        record
        for listing in listings
        for record in services.store.listed(kind, index, listing, low=low, high=high, page=1000)
    ]


def _delete(services: Services, keys: list[Key[Record]]) -> None:
    def decide(tx: Transaction) -> None:
        for record in services.store.get_many(keys).values():
            tx.delete(record)

    transact(services, decide)
