"""Taking over the partitions that the first release stored, each as one item."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import islice

from tidegate.control.evaluation.queues import ITEMS_PER_BATCH, OpenQueue
from tidegate.control.services import Services
from tidegate.control.transaction import Transaction, transact
from tidegate.model.dags import NEVER
from tidegate.model.events import Delivery, QueuedEvent
from tidegate.model.jobs import MarkConsumed
from tidegate.model.partitions import Partition, Route
from tidegate.model.runs import Run, RunEvents


def move_some(tx: Transaction, queue: OpenQueue) -> bool:
    """False if the queue has no such partition left."""
    dag_id, key = queue.record.dag_id, queue.record.partition_key
    if key is None or (partition := tx.get(Partition.at(dag_id, key))) is None:
        return False
    arrivals = dict(partition.arrivals)
    if arrivals:
        name, arrived = arrivals.popitem()
        route = Route(key=key, date=partition.date, window=arrived.window, needed=arrived.needed)
        members = iter(arrived.events.items())
        for member, event_id in islice(members, ITEMS_PER_BATCH):
            event = QueuedEvent(
                dag_id=dag_id,
                asset_id=name,
                event_id=event_id,
                timestamp=NEVER + timedelta(microseconds=event_id),
                depth=partition.depth,
                partition_key=key,
                member=member,
                kept=event_id not in partition.pending,
            )
            queue.add(event, route)
        if rest := dict(members):
            arrivals[name] = replace(arrived, events=rest)
    queue.record = replace(queue.record, run_id=partition.run_id)
    queue.look_at(tx.now)
    if arrivals:
        tx.put(replace(partition, arrivals=arrivals))
    else:
        tx.delete(partition)
    return True


def mark_consumed(services: Services, work: MarkConsumed) -> None:
    """Finish a job of the first release. It marked a large partition's deliveries afterwards."""

    def mark(tx: Transaction, event_id: int) -> None:
        delivery = tx.require(Delivery.at(event_id, work.dag_id, run.partition_key))
        replayed_since = any(past.run_id == work.run_id for past in delivery.earlier)
        if delivery.state == "pending" and not replayed_since:
            tx.put(replace(delivery, state="consumed", run_id=work.run_id, reason=None))

    reads = Transaction(services)
    run = reads.require(Run.at(work.dag_id, work.run_id))
    for event_id in reads.require(RunEvents.at(work.dag_id, work.run_id)).event_ids:
        transact(services, partial(mark, event_id=event_id))
