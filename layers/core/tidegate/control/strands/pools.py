"""Giving a pool's free slots to those in its line."""

from dataclasses import replace
from functools import partial
from itertools import islice

from tidegate.control.services import Services
from tidegate.control.strands import strands
from tidegate.control.transaction import Transaction, transact
from tidegate.model.dags import CurrentRelease
from tidegate.model.jobs import Job
from tidegate.model.pools import Pool, PoolWaiter
from tidegate.model.strands import Strand
from tidegate.scheduling.pools import fits, size_now

_WAITERS_PER_COMMIT = 16


def offer_slots(services: Services, name: str) -> None:
    while transact(services, partial(_offer, name=name)):
        pass


def _offer(tx: Transaction, name: str) -> bool:
    """Whether there may be more to give."""
    tx.fetch([Pool.at(name), CurrentRelease.at()])
    pool = tx.get(Pool.at(name))
    if pool is None or not pool.waiting:
        return False
    sizes = tx.services.catalog.resolve(tx.get(CurrentRelease.at())).manifest.pools
    line = tx.services.store.query(PoolWaiter.of_pool(name), page=_WAITERS_PER_COMMIT)
    for waiter in islice(line, _WAITERS_PER_COMMIT):
        if not fits(pool.used, waiter.slots, size_now(waiter, sizes)):
            return False
        holders = {**pool.holders, waiter.holder: waiter.slots}
        pool = replace(pool, holders=holders, waiting=pool.waiting - 1)
        tx.put(pool)
        tx.delete(waiter)
        if waiter.strand is not None:
            strands.wake_stored(tx, Strand.at(waiter.dag_id, waiter.run_id, waiter.strand))
        else:
            tx.put(replace(tx.require(Job.at(waiter.holder)), due_at=tx.now, streamed=True))
    return tx.size > 0 and pool.waiting > 0
