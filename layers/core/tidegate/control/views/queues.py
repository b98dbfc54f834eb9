"""What waits in a DAG's queue, at a cost that does not grow with its backlog."""

from datetime import datetime
from itertools import islice

from tidegate import limits
from tidegate.model.events import QueuedEvent
from tidegate.model.queues import Queue
from tidegate.ports import Reader


def pending_partitions(store: Reader, dag_id: str, most: int) -> list[str]:
    """The last key first."""
    queues = islice(store.query(Queue.of_dag(dag_id), descending=True), limits.LIST_READS)
    return list(islice((key for q in queues if q.pending and (key := q.partition_key)), most))


def lane_heads(store: Reader, dag_id: str, partition_key: str | None) -> list[QueuedEvent]:
    """The oldest event of each lane, also of one that a backfill holds."""
    heads: list[QueuedEvent] = []
    queue, after = QueuedEvent.of_dag(dag_id, partition_key), None
    while head := next(store.query(queue, after=after, page=1), None):
        heads.append(head)
        after = head.end_of_lane
    return heads


def oldest_by_asset(store: Reader, dag_id: str) -> dict[int, datetime]:
    keys = [None, *pending_partitions(store, dag_id, limits.PAGE_ENTRIES)]
    heads = [head for key in keys for head in lane_heads(store, dag_id, key)]
    newest_first = sorted(heads, key=lambda head: head.timestamp, reverse=True)
    return {name: head.timestamp for head in newest_first for name in head.names}
