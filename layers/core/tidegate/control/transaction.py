"""Read, decide, commit, act: the shape of every use case."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TypeVar, cast

from tidegate.control.services import Services
from tidegate.model.jobs import Job, Work
from tidegate.model.record import Key, R, Record
from tidegate.ports import Check, Conflict, Delete, Put, Write

T = TypeVar("T")

_ATTEMPTS = 40
_FIRST_PAUSE_SECONDS = 0.01
_LONGEST_PAUSE_SECONDS = 0.5
# About as long as a read and a commit take.
_SECONDS_PER_RIVAL = 0.02


class Transaction:
    """Collects writes, each conditional on the version that was read, and what follows them."""

    def __init__(self, services: Services, known: "Transaction | None" = None) -> None:
        """What `known` has read is not read again."""
        self.services = services
        self.now = services.clock.now()
        self._read: dict[Key[Record], Record | None] = dict(known._read) if known else {}
        self._writes: dict[Key[Record], Write] = {}
        self._effects: list[Callable[[], object]] = []
        # How many others may be after the same items, where the use case can tell.
        self.rivals = 0

    def fetch(self, keys: Iterable[Key[Record]]) -> None:
        """Read ahead, in one request."""
        if unread := [key for key in dict.fromkeys(keys) if key not in self._read]:
            found = self.services.store.get_many(unread)
            self._read.update({key: found.get(key) for key in unread})

    def assume(self, record: Record) -> None:
        """Go by what was read earlier."""
        self._read[record.key] = record

    def forget(self, keys: Iterable[Key[Record]]) -> None:
        for key in keys:
            self._read.pop(key, None)

    def get(self, key: Key[R]) -> R | None:
        """The record as this transaction would leave it."""
        if write := self._writes.get(key):
            return None if isinstance(write, Delete) else cast(R, write.record)
        if key not in self._read:
            self._read[key] = self.services.store.get(key)
        return cast("R | None", self._read[key])

    def require(self, key: Key[R]) -> R:
        """For a record whose absence would be a fault in Tidegate."""
        if (record := self.get(key)) is None:
            raise LookupError(key)
        return record

    def put(self, record: Record) -> None:
        """Write the record, unless it is just as it was read."""
        if record.key in self._writes or record != self._read.get(record.key):
            self.write(record)

    def write(self, record: Record) -> None:
        self._writes[record.key] = Put(record)

    def delete(self, record: Record) -> None:
        if record.version:
            self._writes[record.key] = Delete(record)
        else:
            self._writes.pop(record.key, None)

    def check(self, record: Record) -> None:
        self._writes.setdefault(record.key, Check(record))

    def later(self, work: Work, *, at: datetime | None = None, streamed: bool = True) -> Job:
        """Have `work` done if, and only if, this transaction commits."""
        job = Job(id=self.unique(), work=work, due_at=at or self.now, streamed=streamed)
        self.put(job)
        return job

    def then(self, effect: Callable[[], object]) -> None:
        """Act after the commit. A crash can lose this, so the commit must leave a way back."""
        self._effects.append(effect)

    def unique(self) -> str:
        return f"{self.services.ids.draw(self.now)}-{self.services.random.getrandbits(32):08x}"

    @property
    def size(self) -> int:
        return len(self._writes)

    def commit(self) -> None:
        if self._writes:
            self.services.store.commit(list(self._writes.values()))

    def act(self) -> None:
        for effect in self._effects:
            effect()


def transact(
    services: Services, decide: Callable[[Transaction], T], known: Transaction | None = None
) -> T:
    """Run `decide` until what it wants to write commits: on what is `known`, then afresh."""
    for attempt in range(_ATTEMPTS):
        transaction = Transaction(services, None if attempt else known)
        try:
            result = decide(transaction)
            transaction.commit()
        except Conflict:
            longest = min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS)
            # Coming back before all have had the time for a turn would only meet them again.
            longest = max(longest, transaction.rivals * _SECONDS_PER_RIVAL)
            services.clock.sleep(services.random.uniform(0, longest))
        else:
            transaction.act()
            return result
    raise Conflict(f"Others wrote first {_ATTEMPTS} times in a row")
