"""Whether a try that is running still counts."""

import logging

from tidegate.model.orders import WorkOrder
from tidegate.model.runs import Run, TaskInstance
from tidegate.model.strands import Instance
from tidegate.ports import Blobs, Reader
from tidegate.runtime.context.history import History
from tidegate.scheduling.trigger_rules import Mark


def is_awaited(order: WorkOrder, store: Reader, blobs: Blobs) -> bool:
    """False once the runner would drop its outcome, as after a cancel, a clear or a mark."""
    instance = Instance(order.task_id, order.map_index)
    try:
        record = store.get(TaskInstance.at(order.dag_id, order.run_id, *instance))
        if record is None:
            return True
        if record.state != "running" or record.try_number != order.try_number:
            return False
        run = store.get(Run.at(order.dag_id, order.run_id))
        if run is None or run.state != "running":
            return False
        board = History(run, store, blobs).board(run)
    except Exception:  # A table that cannot be read for a moment is no reason to stop a task.
        logging.getLogger("tidegate.worker").exception("The try's state could not be read.")
        return True
    return instance in board and board[instance] is Mark.ACTIVE
