"""What waits in a DAG's queue, at a cost that does not grow with its backlog."""

from datetime import datetime

from tidegate.model.events import QueuedEvent
from tidegate.ports import Reader


def lane_heads(store: Reader, dag_id: str) -> list[QueuedEvent]:
    """The oldest event of each lane, also of one that a backfill holds."""
    heads: list[QueuedEvent] = []
    queue, after = QueuedEvent.of_dag(dag_id), None
    while head := next(store.query(queue, after=after, page=1), None):
        heads.append(head)
        after = head.end_of_lane
    return heads


def oldest_by_asset(store: Reader, dag_id: str) -> dict[int, datetime]:
    newest_first = sorted(lane_heads(store, dag_id), key=lambda head: head.timestamp, reverse=True)
    return {name: head.timestamp for head in newest_first for name in (head.asset_id, *head.also)}
