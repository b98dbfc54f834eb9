"""Reading what explains a DAG or a run. No read grows with their history."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from tidegate import limits
from tidegate.control.consumers.routes import routes_of
from tidegate.control.dags import Dag, read_dag
from tidegate.control.evaluation.queues import OpenQueue
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction
from tidegate.control.views.instances import under_way
from tidegate.control.views.queues import pending_partitions
from tidegate.control.views.reading import first, read_each
from tidegate.errors import TidegateError
from tidegate.model.backfills import Backfill
from tidegate.model.conditions import leaves
from tidegate.model.dags import DagState
from tidegate.model.events import AliasLink, AssetEvent, Delivery
from tidegate.model.manifest import alias_id
from tidegate.model.record import Index
from tidegate.model.runs import Run, RunEvents, WaitingRun
from tidegate.model.watchers import Poller
from tidegate.ports import Reader
from tidegate.scheduling.why import causes
from tidegate.scheduling.why.causes import Cause
from tidegate.scheduling.why.situation import Partition, Producer, Situation, producers_of

_FEW = limits.WHY_EXAMPLES


def situation_of(services: Services, dag_id: str) -> Situation:
    reads, store = Transaction(services), services.store
    dag = read_dag(reads, dag_id)
    spec, state = dag.spec, dag.state
    names = list({leaf.asset_id for leaf in leaves(spec.assets.condition)} if spec.assets else ())
    asset_ids = _assets_behind(store, dag, names)
    # Those in the DAG's own places come first, since they are what can block it.
    places = sorted(state.active, key=lambda place: bool(place.backfill_id))[:_FEW]
    runs = store.get_many(Run.at(dag_id, place.run_id) for place in places).values()
    active = sorted((run for run in runs if not run.ended), key=lambda run: run.run_after)
    partitioned = spec.assets is not None and spec.assets.partitioning is not None
    keys = pending_partitions(store, dag_id, _FEW) if partitioned else []
    queues = [OpenQueue(reads, dag, key) for key in keys] or [OpenQueue(reads, dag, None)]
    bundles = {head.backfill_id for queue in queues for head in queue.heads() if head.bundled}
    bundling = store.get_many(Backfill.at(id) for id in bundles if id).values()
    pollers = [
        Poller.at(id, watcher.name)
        for id in names
        if (asset := dag.manifest.assets_by_id.get(id))
        for watcher in asset.polled_watchers
    ]
    return Situation(
        spec=spec,
        state=state,
        manifest=dag.manifest,
        inputs=queues[0].inputs(),
        active=[(run, [one.record for one in under_way(services, run, _FEW)]) for run in active],
        queued=list(islice(store.query(WaitingRun.of_dag(dag_id), page=_FEW), _FEW)),
        backfill=store.get(Backfill.at(state.backfill_id)) if state.backfill_id else None,
        holding_backfills=[backfill for backfill in bundling if not backfill.released],
        partitions=[
            _partition(reads, dag, key, queue) for key, queue in zip(keys, queues, strict=False)
        ],
        producers=_producers(store, dag, names),
        pollers=list(store.get_many(pollers).values()),
        held=_newest(store, Index.BY_STATE, list(map(AssetEvent.quarantine_of, asset_ids)))[:_FEW],
        dropped=_dropped(store, dag_id, asset_ids),
    )


def _partition(reads: Transaction, dag: Dag, key: str, queue: OpenQueue) -> Partition:
    """A window is not stored, so the mapper is asked for it."""
    inputs, windows = queue.inputs(), {}
    members = {event.asset_id: event.member for event in (*inputs.kept, *inputs.waiting)}
    for name in members.keys() & inputs.needed:
        with suppress(TidegateError):
            routes = routes_of(reads.services, dag.spec, dag.manifest.code, name, members[name])
            windows[name] = next((way.window for way in routes if way and way.key == key), ())
    run_id = queue.record.run_id
    run = reads.get(Run.at(dag.spec.dag_id, run_id)) if run_id else None
    return Partition(key, inputs, windows, run_id if run and not run.ended else None)


def _assets_behind(store: Reader, dag: Dag, names: Sequence[int]) -> list[int]:
    aliases = {alias_id(alias.name): alias.name for alias in dag.manifest.aliases}
    linked = {
        link.asset.id
        for name in names
        if name in aliases
        for link in islice(store.query(AliasLink.of_alias(aliases[name]), page=_FEW), _FEW)
    }
    return list(linked.union(names).difference(aliases))


def _producers(store: Reader, dag: Dag, names: Sequence[int]) -> dict[str, Producer]:
    dag_ids = list({task.dag_id for name in names for task in producers_of(dag.manifest, name)})
    states = store.get_many(map(DagState.at, dag_ids))

    def producer(dag_id: str) -> Producer:
        state = states.get(DagState.at(dag_id))
        newest = first(store, Run, Index.BY_OWNER, Run.listing_of(dag_id), 1)
        return Producer(bool(state and state.paused), next(iter(newest), None))

    return dict(zip(dag_ids, read_each(producer, dag_ids), strict=True))


def _newest(store: Reader, index: Index, listings: Sequence[str]) -> list[AssetEvent]:
    found = read_each(lambda listing: first(store, AssetEvent, index, listing, _FEW), listings)
    return sorted((event for some in found for event in some), key=lambda event: -event.id)


def _dropped(
    store: Reader, dag_id: str, asset_ids: Sequence[int]
) -> list[tuple[AssetEvent, Delivery]]:
    """Among each asset's last few events."""
    recent = _newest(store, Index.BY_OWNER, list(map(AssetEvent.listing_of, asset_ids)))
    found = store.get_many(Delivery.at(event.id, dag_id) for event in recent)
    return [
        (event, delivery)
        for event in recent
        if (delivery := found.get(Delivery.at(event.id, dag_id))) and delivery.state == "dropped"
    ][:_FEW]


def trace(services: Services, run: Run) -> Cause:
    return _Tracer(services.store, run).of_run(run)


class _Tracer:
    """Goes deep before it goes wide, so that a tree which is cut short still has an origin."""

    def __init__(self, store: Reader, start: Run) -> None:
        self._store = store
        self._visited = {start.key}

    def of_run(self, run: Run) -> Cause:
        if parent := causes.triggering_run(run):
            cause = self._follow(*parent)
            return causes.of_run(run, 0, (cause,) if cause else (), int(cause is None))
        taken = self._store.get(RunEvents.at(run.dag_id, run.run_id))
        if taken is None:
            return causes.of_run(run, 0, (), 0)
        # The newest event is the one that let the run start.
        ids = [*reversed(taken.event_ids), *reversed(taken.seen_ids)][: limits.WHY_EVENTS_PER_RUN]
        events = self._store.get_many(map(AssetEvent.at, set(ids)))
        found = tuple(
            self._of_event(event, consumed=id in taken.event_ids)
            for id in dict.fromkeys(ids)
            if (event := events.get(AssetEvent.at(id)))
        )
        return causes.of_run(run, len(taken.event_ids), found, len(taken.all_ids) - len(found))

    def _of_event(self, event: AssetEvent, *, consumed: bool) -> Cause:
        producer = self._follow(event.source.dag_id, event.source.run_id) if event.source else None
        return causes.of_event(event, producer, consumed=consumed)

    def _follow(self, dag_id: str, run_id: str) -> Cause | None:
        key = Run.at(dag_id, run_id)
        if key in self._visited or len(self._visited) >= limits.WHY_RUNS:
            return None
        self._visited.add(key)
        run = self._store.get(key)
        return self.of_run(run) if run else None
