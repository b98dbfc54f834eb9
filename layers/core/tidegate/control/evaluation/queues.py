"""One of a DAG's queues during one pass: putting events in, reading it, and taking them out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice

from tidegate import limits
from tidegate.control.dags import Dag
from tidegate.control.transaction import Transaction
from tidegate.model.backfills import Backfill
from tidegate.model.conditions import leaves
from tidegate.model.dags import NEVER
from tidegate.model.events import Delivery, LatestEvent, QueuedEvent
from tidegate.model.partitions import Route
from tidegate.model.queues import Queue, Rank, Tally, Turn
from tidegate.model.runs import RunEvents
from tidegate.scheduling import conditions
from tidegate.scheduling.conditions import Inputs
from tidegate.scheduling.deliveries import reason_to_evict

# Taking an event out writes its entry and its delivery, and for a rollup what is kept of it.
EVENTS_PER_COMMIT = 16
ITEMS_PER_BATCH = 3 * EVENTS_PER_COMMIT


class OpenQueue:
    """It shows the queue as the pass would leave it."""

    def __init__(self, tx: Transaction, dag: Dag, partition_key: str | None) -> None:
        self._tx = tx
        self._dag = dag
        self._stored = tx.get(Queue.at(dag.spec.dag_id, partition_key))
        self.record = self._stored or Queue(
            dag_id=dag.spec.dag_id, partition_key=partition_key, arrived_at=NEVER
        )
        # The first release kept no tally, so a queue with no record may not be empty.
        self._uncounted = self._stored is None and partition_key is None
        self._added: list[QueuedEvent] = []
        self._removed: set[int] = set()
        # Once they have been read: the head of each lane, and all that a rollup has kept.
        self._heads: list[QueuedEvent] | None = None
        self.kept: list[QueuedEvent] = []
        # Of each rollup that has had an event in this pass.
        self.windows: dict[int, frozenset[str]] = {}
        self._due = self._uncounted and self._is_the_only_queue

    @property
    def _is_the_only_queue(self) -> bool:
        schedule = self._dag.spec.assets
        return bool(schedule and not schedule.partitioning and not self.record.partition_key)

    @property
    def due(self) -> bool:
        """It must be judged now, also if no run can start."""
        turn = self.record.turn
        return self._due or bool(turn and turn.rank is Rank.TIMER and turn.at <= self._tx.now)

    @property
    def in_line(self) -> bool:
        return self.record.turn is not None and self.record.turn.rank is not Rank.TIMER

    def look_at(self, moment: datetime | None) -> None:
        if moment:
            self._due |= moment <= self._tx.now
            self._take_turn(Rank.TIMER, moment)

    def get_in_line(self) -> None:
        """Live events go before a backfill's, and older before newer."""
        known = [e for e in self._heads or self._added if e.event_id not in self._removed]
        for event in known:
            rank = Rank.BACKFILL_EVENTS if event.backfill_id else Rank.LIVE_EVENTS
            self._take_turn(rank, event.timestamp)
        if self.record.pending and not self.in_line:
            self._take_turn(Rank.LIVE_EVENTS, self._tx.now)

    def leave_line(self) -> None:
        self.record, self._due = replace(self.record, turn=None), False

    def _take_turn(self, rank: Rank, at: datetime) -> None:
        queue = self.record
        if queue.turn is None or (rank, at) < (queue.turn.rank, queue.turn.at):
            turn = Turn(dag_id=queue.dag_id, partition_key=queue.partition_key, rank=rank, at=at)
            self.record = replace(queue, turn=turn)

    def add(self, event: QueuedEvent, route: Route | None) -> None:
        tallies = dict(self.record.tallies)
        for name in event.names:
            tally = tallies.get(name, Tally())
            tallies[name] = replace(tally, count=tally.count + 1)
        if route:
            window, name = frozenset(route.window), event.asset_id
            tallies[name] = replace(tallies[name], window=len(window), needed=route.needed)
            self.windows |= {name: window} if window else {}
        self.record = replace(
            self.record,
            date=self.record.date or (route.date if route else None),
            tallies=tallies,
            pending=self.record.pending or not event.kept,
            arrived_at=max(self.record.arrived_at, event.queued_at or event.timestamp),
        )
        self._tx.put(event)
        self._added.append(event)
        schedule = self._dag.spec.assets
        if schedule is None or reason_to_evict(event, self._dag.spec, self._dag.state):
            self.look_at(self._tx.now)
        else:
            self.look_at(conditions.next_expiry(schedule.condition, [event]))

    def heads(self, per_lane: int = EVENTS_PER_COMMIT) -> list[QueuedEvent]:
        """The oldest events of each lane, and one more of a longer lane. All of a rollup."""
        queue, store = self.record, self._tx.services.store
        if self._heads is None or per_lane > EVENTS_PER_COMMIT:
            stored = self._uncounted or (self._stored and self._stored.pending)
            found = (
                self._read(limits.EVENTS_PER_RUN if queue.rolls_up else per_lane) if stored else []
            )
            self._heads = [*found, *self._added]
            if queue.rolls_up or queue.run_id:
                kept = QueuedEvent.kept_of(queue.dag_id, queue.partition_key)
                self.kept = list(store.query(kept, page=1000))
        return [event for event in self._heads if event.event_id not in self._removed]

    def _read(self, per_lane: int) -> list[QueuedEvent]:
        """A backlog is jumped over, so it slows no later event."""
        found: list[QueuedEvent] = []
        prefix, after = QueuedEvent.of_dag(self.record.dag_id, self.record.partition_key), None
        while True:
            taken = 0
            for event in self._tx.services.store.query(
                prefix, after=after, page=min(per_lane + 2, 1000)
            ):
                taken = taken + 1 if found and found[-1].lane == event.lane else 1
                found.append(event)
                if taken > per_lane:
                    after = event.end_of_lane
                    break
            else:
                return found

    def inputs(self, per_lane: int = EVENTS_PER_COMMIT) -> Inputs:
        tx, schedule = self._tx, self._dag.spec.assets
        waiting = [event for event in self.heads(per_lane) if not self._held(event)]
        parts = leaves(schedule.condition) if schedule else ()
        keys = {leaf.asset_id: LatestEvent.at(leaf.asset_id) for leaf in parts if leaf.latest}
        tx.fetch(keys.values())
        latest = {name: event for name, key in keys.items() if (event := tx.get(key))}
        queue = self.record
        return Inputs(tx.now, waiting, latest, queue.arrived_at, list(self.kept), queue.needed)

    def _held(self, event: QueuedEvent) -> bool:
        if not event.bundled or event.backfill_id is None:
            return False
        return not self._tx.require(Backfill.at(event.backfill_id)).released

    def consume(self, events: Sequence[QueuedEvent], run_id: str) -> None:
        for delivery in self._remove(events):
            self._tx.put(replace(delivery, state="consumed", run_id=run_id, reason=None))
        if self.record.rolls_up:
            kept = [replace(event, kept=True) for event in events]
            self._tx.fetch(event.key for event in kept)
            for event in kept:
                before = self._tx.get(event.key)
                self._tx.put(replace(event, version=before.version if before else 0))
            self.kept += kept

    def consume_more(self, taken: RunEvents) -> bool:
        """Go on with a run that took more events than one commit can mark. False at the end."""
        wanted, queue = set(taken.event_ids), self.record
        # A run takes the oldest events of each lane, so what is left nearly always heads one.
        left = [event for event in self._read(EVENTS_PER_COMMIT) if event.event_id in wanted]
        if not left:
            prefix = QueuedEvent.of_dag(queue.dag_id, queue.partition_key)
            everything = self._tx.services.store.query(prefix, page=1000)
            left = list(islice((e for e in everything if e.event_id in wanted), EVENTS_PER_COMMIT))
        self.consume(left[:EVENTS_PER_COMMIT], taken.run_id)
        return bool(left)

    def drop(self, events: Sequence[QueuedEvent], reason: str) -> None:
        """One that is kept is only forgotten, since a run has consumed it."""
        for event in events:
            if event.kept:
                self._tx.delete(event)
        self.kept = [event for event in self.kept if event not in events]
        for delivery in self._remove(event for event in events if not event.kept):
            self._tx.put(replace(delivery, state="dropped", reason=reason))

    def forget_some(self) -> bool:
        """Of what a finished rollup has kept. False once the queue is gone."""
        prefix = QueuedEvent.kept_of(self.record.dag_id, self.record.partition_key)
        some = list(islice(self._tx.services.store.query(prefix), ITEMS_PER_BATCH))
        self.drop(some, "")
        if not some:
            self.record = replace(self.record, tallies={})
        return bool(some)

    def _remove(self, events: Iterable[QueuedEvent]) -> list[Delivery]:
        keys = []
        for event in events:
            self._tx.delete(event)
            self._removed.add(event.event_id)
            keys.append(Delivery.at(event.event_id, event.dag_id, event.partition_key))
        self._tx.fetch(keys)
        return [self._tx.require(key) for key in keys]

    def store(self) -> None:
        if self._uncounted and self._added:
            self.heads()
        if self._heads is not None:
            self._recount()
        queue, tx = self.record, self._tx
        if not queue.pending:
            queue = replace(queue, turn=None)
        before = self._stored.turn if self._stored else None
        # The queue with no key is looked at in every pass, so it needs no place in the line.
        if queue.partition_key and queue.turn != before:
            if before:
                tx.delete(replace(before, version=1))
            if queue.turn:
                tx.put(queue.turn)
        # It stays while it is empty, so that the next event needs no look at the queue.
        stays = self._is_the_only_queue and (self._stored or self._heads is not None)
        if queue.tallies or stays:
            (tx.write if self._added or self._removed else tx.put)(queue)
        else:
            tx.delete(queue)

    def _recount(self) -> None:
        heads, queue = self.heads(), self.record
        members = {
            (name, event.member if queue.rolls_up else None)
            for event in (*heads, *self.kept)
            for name in event.names
        }
        tallies = {
            name: replace(queue.tallies.get(name, Tally()), count=count)
            for name, count in Counter(name for name, _ in members).items()
        }
        self.record = replace(queue, tallies=tallies, pending=bool(heads))
