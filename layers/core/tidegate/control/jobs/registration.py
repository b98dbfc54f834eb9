"""Making a release the current one. A rollback registers the earlier release again."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from tidegate import limits
from tidegate.control.assets import polling
from tidegate.control.evaluation import evaluate, review
from tidegate.control.isolation import each
from tidegate.control.jobs import kept_rules
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import Refused
from tidegate.model import codec
from tidegate.model.dags import CurrentRelease, DagState
from tidegate.model.events import Freshness, KnownAsset
from tidegate.model.jobs import ApplyRelease, CheckFreshness, Job, OfferSlots, Review
from tidegate.model.manifest import MANIFEST_FORMAT, AssetSpec, Manifest
from tidegate.model.partitions import Partition
from tidegate.model.record import Index, shards
from tidegate.model.release import Release, manifest_key
from tidegate.model.ticks import CUSTOM
from tidegate.scheduling.pools import worker_limit


def register(services: Services, release: Release, account_concurrency: int = 1_000) -> None:
    """Returns once every DAG is in line with the release and has its next wake-up committed."""
    if release.manifest.format > MANIFEST_FORMAT:
        raise Refused("This release was built by a newer Tidegate than the stack runs.")
    encoded = codec.encode(release.manifest)
    digest = codec.digest(encoded)
    for key, content in {**release.blobs, manifest_key(digest): encoded}.items():
        services.blobs.put(key, content)

    def flip(tx: Transaction) -> tuple[ApplyRelease, Job]:
        old = tx.get(CurrentRelease.at())
        version = old.version if old else 0
        workers = worker_limit(release.manifest.max_workers, account_concurrency)
        tx.put(
            CurrentRelease(
                version=version,
                manifest=digest,
                registered_at=tx.now,
                max_workers=workers,
                tallied=True,
            )
        )
        work = ApplyRelease(
            manifest=digest,
            previous=old.manifest if old else None,
            carry_over=old is not None and not old.tallied,
        )
        given_up_at = tx.now + timedelta(seconds=limits.LAMBDA_SECONDS)
        return work, tx.later(work, at=given_up_at, streamed=False)

    kept_rules.keep_rules(services, services.catalog.deployed().manifest, release.manifest)
    work, job = transact(services, flip)
    apply_release(services, work)
    transact(services, lambda tx: tx.delete(tx.get(job.key) or job))


def apply_release(services: Services, work: ApplyRelease) -> None:
    new = services.catalog.manifest(work.manifest)
    old = services.catalog.manifest(work.previous) if work.previous else Manifest(code="", dags={})
    for asset in new.assets:
        if asset != old.assets_by_id.get(asset.ref.id):
            transact(services, partial(_remember, asset=asset))
    for name, size in old.pools.items():
        if new.pools.get(name) != size:
            transact(services, partial(Transaction.later, work=OfferSlots(pool=name)))
    kept_rules.rouse_if_less_is_heard(services, old, new)
    deployed = services.catalog.deployed()

    def bring_in_line(dag_id: str) -> None:
        before, after = (spec.assets if (spec := m.dags.get(dag_id)) else None for m in (old, new))
        # A DAG that went before anything was stored about it leaves nothing to retire.
        if dag_id not in deployed.manifest.dags and not services.store.get(DagState.at(dag_id)):
            return
        if before != after:
            review(services, Review(dag_id=dag_id))
        else:
            evaluate(services, dag_id, deployed=deployed)

    each([*_changed(old, new), *sorted(old.dags.keys() - new.dags.keys())], bring_in_line)
    if work.carry_over:
        for listing in shards("dags"):
            each(
                services.store.listed(DagState, Index.BY_KIND, listing),
                partial(_carry_over, services),
            )


def _carry_over(services: Services, state: DagState) -> None:
    """Also of a retired DAG, since the first release left its partitions pending."""
    dag_id = state.dag_id
    stored = services.store.listed(Partition, Index.BY_OWNER, Partition.listing_of(dag_id))
    keys = [None, *(partition.partition_key for partition in stored)]
    each(keys, partial(evaluate, services, dag_id, afresh=True))


def _changed(old: Manifest, new: Manifest) -> list[str]:
    """A custom timetable lives in the code, so any new code may have changed it."""
    return [
        dag_id
        for dag_id, spec in new.dags.items()
        if spec != old.dags.get(dag_id)
        or new.max_runs_per_hour != old.max_runs_per_hour
        or (spec.time and spec.time.timetable == CUSTOM and new.code != old.code)
    ]


def _remember(tx: Transaction, asset: AssetSpec) -> None:
    ref = asset.ref
    tx.fetch([KnownAsset.at(ref.id), Freshness.at(ref.id)])
    known = tx.get(KnownAsset.at(ref.id)) or KnownAsset(
        ref=ref, created_at=tx.now, updated_at=tx.now
    )
    tx.put(replace(known, ref=ref, updated_at=tx.now))
    if asset.freshness or tx.get(Freshness.at(ref.id)):
        tx.later(CheckFreshness(asset_id=ref.id))
    for watcher in asset.polled_watchers:
        polling.start(tx, ref.id, watcher.name)
