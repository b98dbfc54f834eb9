"""Finishing what a crash, a lost wake-up or a dead execution left. It reads only overdue items."""

from collections.abc import Iterator
from datetime import timedelta

from tidegate.control import outbox, strands
from tidegate.control.isolation import each
from tidegate.control.services import Services
from tidegate.model.jobs import Job
from tidegate.model.record import Index, R, shards, sortable
from tidegate.model.strands import Strand

# What is left after this long waits for the next sweep.
_BUDGET = timedelta(minutes=4)


def sweep(services: Services) -> int:
    """Returns how many overdue items there were."""
    started = services.clock.now()
    seen = 0

    def overdue(kind: type[R], listing: str) -> Iterator[R]:
        partitions = shards(listing)
        # In a new order each time, so that a long backlog in one starves no other.
        services.random.shuffle(partitions)
        for partition in partitions:
            yield from services.store.listed(kind, Index.OVERDUE, partition, high=sortable(started))

    def everything() -> Iterator[Job | Strand]:
        nonlocal seen
        for records in (overdue(Job, "jobs"), overdue(Strand, "strands")):
            for record in records:
                if services.clock.now() > started + _BUDGET:
                    return
                seen += 1
                yield record

    def finish(record: Job | Strand) -> None:
        # The index lags, so each of these reads the item again.
        if isinstance(record, Job):
            outbox.take_stored(services, record.id)
        else:
            strands.look_after(services, record.key)

    each(everything(), finish)
    return seen
