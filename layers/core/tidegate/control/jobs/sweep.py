"""Finishing what a crash, a lost wake-up or a dead execution left. It reads only overdue items."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile

from tidegate.control.isolation import each
from tidegate.control.jobs import outbox, retention
from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.model.events import AssetEvent
from tidegate.model.jobs import Job
from tidegate.model.queues import Queue
from tidegate.model.record import Index, R, shards, sortable
from tidegate.model.runs import Run
from tidegate.model.strands import Strand

# What is left after this long waits for the next sweep.
_BUDGET = timedelta(minutes=4)

_Chore = Callable[[], None]


def sweep(services: Services) -> int:
    """Returns how many overdue items there were."""
    started = services.clock.now()
    done = 0

    def do(chore: _Chore) -> None:
        nonlocal done
        done += 1
        chore()

    chores = _chores(services, started)
    each(takewhile(lambda _: services.clock.now() < started + _BUDGET, chores), do)
    return done


def _chores(services: Services, now: datetime) -> Iterator[_Chore]:
    """The index lags, so each chore reads its item again."""
    for job in _overdue(services, Job, _shuffled(services, "jobs"), now):
        yield partial(outbox.take_stored, services, job.id)
    for strand in _overdue(services, Strand, _shuffled(services, "strands"), now):
        yield partial(strands.look_after, services, strand.key)
    if days := services.catalog.deployed().manifest.retention_days:
        # History can wait, so each sweep takes one shard of it.
        cutoff = now - timedelta(days=days)
        for run in _overdue(services, Run, _shuffled(services, "ended")[:1], cutoff):
            yield partial(retention.remove_run, services, run.key, cutoff)
        for event in _overdue(services, AssetEvent, _shuffled(services, "kept")[:1], cutoff):
            yield partial(retention.remove_event, services, event.id, cutoff)
        for queue in _overdue(services, Queue, _shuffled(services, "rolled_up")[:1], cutoff):
            yield partial(retention.remove_rollup, services, queue, cutoff)


def _shuffled(services: Services, listing: str) -> list[str]:
    """In a new order each time, so that a long backlog in one shard starves no other."""
    partitions = shards(listing)
    services.random.shuffle(partitions)
    return partitions


def _overdue(services: Services, kind: type[R], partitions: list[str], by: datetime) -> Iterator[R]:
    for partition in partitions:
        yield from services.store.listed(kind, Index.OVERDUE, partition, high=sortable(by))
