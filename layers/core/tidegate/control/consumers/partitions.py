"""Delivering events to a partitioned consumer, whose condition is judged for each key apart."""

from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from tidegate.control.catalog import Deployed
from tidegate.control.dags import Dag, read_dag
from tidegate.control.evaluation import queues
from tidegate.control.runs import runs
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.errors import Invalid
from tidegate.model import codec
from tidegate.model.dags import DagState
from tidegate.model.events import AssetEvent, Delivery
from tidegate.model.jobs import MarkConsumed
from tidegate.model.orders import MapperOrder, MapperReply
from tidegate.model.partitions import Partition, Route
from tidegate.model.runs import Run, RunEvents
from tidegate.model.ticks import CUSTOM
from tidegate.partitions.resolve import route
from tidegate.scheduling import partitions
from tidegate.scheduling.deliveries import reason_to_drop
from tidegate.scheduling.run_ids import partition_run_id


def deliver(
    services: Services, event: AssetEvent, dag_id: str, names: tuple[int, ...], deployed: Deployed
) -> None:
    reads = Transaction(services)
    reads.fetch([Delivery.at(event.id, dag_id), DagState.at(dag_id)])
    # A delivery with no partition is one that was dropped before it had any.
    if reads.get(Delivery.at(event.id, dag_id)):
        return
    dag = read_dag(reads, dag_id, deployed)
    delivery = Delivery(event_id=event.id, asset_id=names[0], dag_id=dag_id, state="pending")
    try:
        if reason := reason_to_drop(event, dag.spec, dag.state):
            raise Invalid(reason)
        routes = routes_of(services, dag, event, names[0])
    except Invalid as error:
        transact(services, partial(_drop, delivery=delivery, reason=str(error)))
        return

    def first_time(tx: Transaction, way: Route) -> None:
        keyed = replace(delivery, partition_key=way.key)
        tx.fetch([keyed.key, Partition.at(dag_id, way.key)])
        if not tx.get(keyed.key):
            add(tx, dag, event, keyed, way)

    for way in routes:
        transact(services, partial(first_time, way=way))


def _drop(tx: Transaction, delivery: Delivery, reason: str) -> None:
    if not tx.get(delivery.key):
        tx.put(replace(delivery, state="dropped", reason=reason))


def routes_of(services: Services, dag: Dag, event: AssetEvent, name: int) -> tuple[Route, ...]:
    """Raises `Invalid` with the reason for which the event leads nowhere."""
    spec = dag.spec
    if not spec.assets or not (partitioning := spec.assets.partitioning):
        raise Invalid("The DAG is no longer partitioned.")
    if event.partition_key is None:
        raise Invalid("The DAG is partitioned, and the event has no partition key.")
    mapper = partitioning.by_asset.get(name, partitioning.default)
    if mapper.mapper != CUSTOM:
        routes = route(mapper, event.partition_key)
    else:
        order = MapperOrder(
            dag_id=spec.dag_id,
            code=dag.manifest.code,
            file=spec.file,
            asset_id=name,
            partition_key=event.partition_key,
        )
        routes = _ask_worker(services, order)
    if not routes:
        raise Invalid(f"The key {event.partition_key!r} maps to no partition.")
    return routes


def _ask_worker(services: Services, order: MapperOrder) -> tuple[Route, ...]:
    try:
        reply = codec.from_plain(MapperReply, services.workers.ask(codec.to_plain(order)))
    except ValidationError:
        raise Invalid("The partition mapper gave no answer.") from None
    if reply.error:
        raise Invalid(reply.error)
    return reply.routes


def add(tx: Transaction, dag: Dag, event: AssetEvent, delivery: Delivery, way: Route) -> None:
    partition = tx.get(Partition.at(delivery.dag_id, way.key))
    partition = partition or Partition(dag_id=delivery.dag_id, partition_key=way.key)
    depth = min(partition.depth, event.depth) if partition.pending else event.depth
    partition, unneeded = partitions.arrive(
        replace(partition, depth=depth), delivery.asset_id, way, event.partition_key or "", event.id
    )
    tx.put(delivery)
    if unneeded:
        older = tx.require(Delivery.at(unneeded, delivery.dag_id, way.key))
        tx.put(replace(older, state="dropped", reason="A newer event has the same partition key."))
    _fire_if_ready(tx, dag, partition)


def _fire_if_ready(tx: Transaction, dag: Dag, partition: Partition) -> None:
    """The run is created whatever room the DAG has, and waits as a queued run."""
    if not dag.spec.assets or not partitions.is_ready(dag.spec.assets.condition, partition):
        tx.put(partition)
        return
    run_id = partition_run_id("asset_triggered", tx.now, partition.partition_key, partition.runs)
    run = replace(
        runs.new_run(dag, "asset_triggered", run_id, tx.now, tx.now),
        partition_key=partition.partition_key,
        partition_date=partition.date,
        depth=partition.depth,
    )
    runs.add_run(tx, run)
    runs.queue_run(tx, run)
    arrived = {event for each in partition.arrivals.values() for event in each.events.values()}
    seen = tuple(sorted(arrived.difference(partition.pending)))
    tx.put(RunEvents(dag_id=run.dag_id, run_id=run_id, event_ids=partition.pending, seen_ids=seen))
    if len(partition.pending) <= queues.EVENTS_PER_COMMIT:
        _mark(tx, run, partition.pending)
    else:
        tx.later(MarkConsumed(dag_id=run.dag_id, run_id=run_id))
    tx.put(partitions.fired(partition, run_id))


def _mark(tx: Transaction, run: Run, event_ids: tuple[int, ...]) -> None:
    keys = [Delivery.at(event_id, run.dag_id, run.partition_key) for event_id in event_ids]
    tx.fetch(keys)
    for delivery in map(tx.require, keys):
        replayed_since = any(past.run_id == run.run_id for past in delivery.earlier)
        if delivery.state == "pending" and not replayed_since:
            tx.put(replace(delivery, state="consumed", run_id=run.run_id, reason=None))


def mark_consumed(services: Services, work: MarkConsumed) -> None:
    reads = Transaction(services)
    run = reads.require(Run.at(work.dag_id, work.run_id))
    event_ids = reads.require(RunEvents.at(work.dag_id, work.run_id)).event_ids
    for start in range(0, len(event_ids), queues.EVENTS_PER_COMMIT):
        some = event_ids[start : start + queues.EVENTS_PER_COMMIT]
        transact(services, partial(_mark, run=run, event_ids=some))


def run_ended(tx: Transaction, run: Run) -> None:
    """Corrections that came while a rollup ran give one more run."""
    partition = tx.get(Partition.at(run.dag_id, run.partition_key or ""))
    if partition and partition.run_id == run.run_id:
        _fire_if_ready(tx, read_dag(tx, run.dag_id), replace(partition, run_id=None))


def withdraw(tx: Transaction, delivery: Delivery, reason: str) -> None:
    """Take the event out of its partition. If no run has taken it yet, it is dropped."""
    if partition := tx.get(Partition.at(delivery.dag_id, delivery.partition_key or "")):
        if delivery.event_id in partition.pending:
            tx.put(replace(delivery, state="dropped", reason=reason))
        tx.put(partitions.without(partition, delivery.event_id))
