"""What a strand holds for one step: pool slots, a place in line, subscriptions and a container.

Each step says what the strand is to have. Whatever it does not ask for again is given up in the
same commit, so nothing outlives the task that it was for, however that task ends.
"""

from collections.abc import Iterable
from dataclasses import replace

from tidegate.control.transaction import Transaction
from tidegate.model.jobs import OfferSlots, StopContainer
from tidegate.model.pools import Pool, PoolWaiter
from tidegate.model.strands import Strand
from tidegate.model.topics import Subscription, Topic
from tidegate.scheduling.pools import Need, fits


class Leases:
    def __init__(self, tx: Transaction, strand: Strand) -> None:
        self._tx = tx
        self._strand = strand
        self._pools: dict[str, Pool] = {}
        self._kept: list[str] = []
        self._topics: tuple[Topic, ...] = ()
        self._waiter = strand.waiter
        if self._waiter and strand.name in self._pool(self._waiter.pool).holders:
            # Its turn came, and whoever gave it the slots removed it from the line.
            self._waiter = None

    def _pool(self, name: str) -> Pool:
        if name not in self._pools:
            self._pools[name] = self._tx.get(Pool.at(name)) or Pool(name=name)
        return self._pools[name]

    def take(self, needs: Iterable[Need], priority: int) -> Need | None:
        """Take the slots in order. Returns the need for which the strand is now in line, if any."""
        holder = self._strand.name
        for need in needs:
            self._kept.append(need.pool)
            pool = self._pool(need.pool)
            if holder in pool.holders:
                continue
            if self._waiter and self._waiter.pool == need.pool:
                return need
            if pool.waiting or not fits(pool.used, need.slots, need.size):
                self._join_line(need, priority)
                return need
            self._pools[need.pool] = replace(pool, holders={**pool.holders, holder: need.slots})
        return None

    def _join_line(self, need: Need, priority: int) -> None:
        self._leave_line()
        strand, pool = self._strand, self._pool(need.pool)
        self._waiter = PoolWaiter(
            pool=need.pool,
            slots=need.slots,
            size=need.size,
            priority=priority,
            since=self._tx.now,
            dag_id=strand.dag_id,
            run_id=strand.run_id,
            strand=strand.number,
            holder=strand.name,
        )
        self._tx.put(self._waiter)
        self._pools[need.pool] = replace(pool, waiting=pool.waiting + 1)

    def _leave_line(self) -> None:
        if waiter := self._waiter:
            self._tx.delete(replace(waiter, version=1))
            pool = self._pool(waiter.pool)
            self._pools[waiter.pool] = replace(pool, waiting=pool.waiting - 1)
            self._waiter = None

    def end_turn(self) -> None:
        """The strand's next task goes to the back of any line. Where there is none, it is free."""
        self._release(self._strand.pools)

    def _release(self, names: Iterable[str]) -> None:
        for name in names:
            pool = self._pool(name)
            holders = {who: n for who, n in pool.holders.items() if who != self._strand.name}
            self._pools[name] = replace(pool, holders=holders)

    def subscribe(self, topics: Iterable[Topic]) -> None:
        self._topics = tuple(dict.fromkeys(topics))

    @property
    def newly_subscribed(self) -> bool:
        return not set(self._topics) <= set(self._strand.topics)

    def commit(self) -> Strand:
        """The strand, with what it now has."""
        strand, tx = self._strand, self._tx
        self._release(name for name in strand.pools if name not in self._kept)
        if self._waiter and self._waiter.pool not in self._kept[-1:]:
            self._leave_line()
        for pool in self._pools.values():
            if pool != (tx.get(pool.key) or Pool(name=pool.name)):
                tx.put(pool)
                if pool.waiting:
                    tx.later(OfferSlots(pool=pool.name))
        if strand.container:
            tx.later(StopContainer(container=strand.container))
        for topic in set(strand.topics) ^ set(self._topics):
            subscription = Subscription(
                topic=topic, dag_id=strand.dag_id, run_id=strand.run_id, strand=strand.number
            )
            if topic in self._topics:
                tx.put(subscription)
            else:
                tx.delete(replace(subscription, version=1))
        strand = replace(strand, dispatched=False, container=None)
        return replace(strand, pools=tuple(self._kept), waiter=self._waiter, topics=self._topics)
