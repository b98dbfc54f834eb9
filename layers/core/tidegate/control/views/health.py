"""Whether the scheduler keeps up. Nothing is always on, so there is no heartbeat to look at."""

from datetime import timedelta

from tidegate.control.services import Services
from tidegate.control.views.reading import IndexRange
from tidegate.model.jobs import Job
from tidegate.model.record import Index, shards, sortable

# Long enough for the stream and then several sweeps to have had their turn.
_STUCK_AFTER = timedelta(minutes=15)


def scheduler_keeps_up(services: Services) -> bool:
    long_ago = sortable(services.clock.now() - _STUCK_AFTER)
    stuck = IndexRange(services.store, Job, Index.OVERDUE, shards("jobs"), high=long_ago)
    return next(stuck.records(), None) is None
