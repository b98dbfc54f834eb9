"""What Tidegate needs from the world. `aws` and `memory` each implement all of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from tidegate import limits
from tidegate.errors import TooLarge
from tidegate.model.manifest import Placement
from tidegate.model.record import Index, Key, R, Record
from tidegate.model.secret_names import KeptName, Kind
from tidegate.model.sizes import item_bytes, key_bytes
from tidegate.model.watchers import EventPattern


class Conflict(Exception):
    """Someone else wrote first, and nothing was written. Read again and decide again."""


class NotStarted(Exception):
    """AWS did not start a container. `error` names why, as `scheduling.platform_faults` does."""

    def __init__(self, error: str, cause: str) -> None:
        super().__init__(cause)
        self.error = error


@dataclass(frozen=True)
class Put:
    """Store the record as the next version. Version 0 means that it must not exist yet."""

    record: Record


@dataclass(frozen=True)
class Delete:
    record: Record


@dataclass(frozen=True)
class Check:
    """Write nothing, but fail unless the record is still as it was read."""

    record: Record


Write = Put | Delete | Check


def check_transaction(writes: Sequence[Write]) -> None:
    """Refuse what DynamoDB would, so that no store accepts more than it does."""
    if len(writes) > limits.TRANSACTION_ITEMS:
        raise ValueError(f"A transaction holds {limits.TRANSACTION_ITEMS} items: {len(writes)}")
    if len({write.record.key for write in writes}) < len(writes):
        raise ValueError("A transaction may name each item once")
    if (
        sum(_checked_size(w.record) for w in writes if isinstance(w, Put))
        > limits.TRANSACTION_BYTES
    ):
        raise TooLarge(f"A transaction holds {limits.TRANSACTION_BYTES:,} bytes.")


def _checked_size(record: Record) -> int:
    for partition, sort in key_bytes(record):
        if partition > limits.PARTITION_KEY_BYTES or sort > limits.SORT_KEY_BYTES:
            raise TooLarge(f"The ids of a {record.KIND} are together too long for the table's key.")
    if (size := item_bytes(record)) > limits.ITEM_BYTES:
        raise TooLarge(f"A {record.KIND} has {size:,} bytes. The limit is {limits.ITEM_BYTES:,}.")
    return size


class Reader(Protocol):
    """The table, as workers may use it. All reads but `listed` are strongly consistent."""

    def get(self, key: Key[R]) -> R | None: ...

    def get_many(self, keys: Iterable[Key[R]]) -> dict[Key[R], R]:
        """The records that exist."""

    def query(
        self, prefix: Key[R], *, after: str | None = None, descending: bool = False, page: int = 100
    ) -> Iterator[R]:
        """The records under a prefix, past the sort key `after`, read lazily a page at a time."""

    def listed(
        self,
        kind: type[R],
        index: Index,
        partition: str,
        *,
        low: str | None = None,
        high: str | None = None,
        descending: bool = False,
        page: int = 100,
    ) -> Iterator[R]:
        """The records of an index partition between two sort keys, both included."""


class Store(Reader, Protocol):
    def commit(self, writes: Sequence[Write]) -> None:
        """All or nothing. Raises `Conflict` if any record is not at the version given."""


class Blobs(Protocol):
    """The stack's bucket."""

    def get(self, key: str) -> bytes:
        """Raises `NotFound`."""

    def put(self, key: str, content: bytes) -> None: ...

    def keys(self, prefix: str) -> Iterator[str]:
        """In the order of their names."""

    def delete_folder(self, prefix: str) -> None: ...


class Executions(Protocol):
    """The state machine."""

    def start(self, name: str, payload: dict[str, Any]) -> None:
        """Does nothing if the name has been used."""

    def arn(self, name: str) -> str: ...

    def is_running(self, name: str) -> bool: ...

    def stop(self, name: str) -> None:
        """Does nothing if it has ended."""

    def resume(self, token: str) -> None:
        """Does nothing if the execution has moved on."""

    def fail(self, token: str, error: str, cause: str) -> None:
        """Likewise."""


class Workers(Protocol):
    def function(self, profile: str) -> str:
        """The name by which the state machine invokes a profile's worker."""

    def dispatch(
        self, placement: Placement, order: dict[str, Any], token: str, name: str
    ) -> str | None:
        """Queue the order, or start one container for each `name`.

        Returns the container's id, or raises `NotStarted`.
        """

    def why_stopped(self, container: str) -> str | None:
        """None while it is starting or running."""

    def stop(self, container: str) -> None:
        """Does nothing if it has stopped."""

    def ask(self, order: dict[str, Any]) -> Any:
        """Have the default worker answer now. Raises `Refused` if it crashes."""


class WakeUps(Protocol):
    def arrange(self, name: str, moment: datetime, payload: dict[str, Any]) -> None:
        """Call the scheduler within the minute from `moment`. Does nothing if the name is used."""


class Alerts(Protocol):
    def send(self, subject: str, message: str, page: str | None = None) -> None:
        """`page` is the console's page about it, as `model.links` names it."""


class Bus(Protocol):
    """Where other systems hear of what happens here."""

    def announce(self, detail_type: str, detail: dict[str, Any]) -> None: ...

    def is_own(self, event: dict[str, Any]) -> bool:
        """Whether this stack announced it. Such an event must not come back as an asset event."""

    def listen(self, pattern: EventPattern) -> None:
        """Bring the watcher such events, by a rule that no deploy removes. Raises `Refused`."""

    def stop_listening(self, pattern: EventPattern) -> None:
        """Does nothing if there is no such rule."""


class SecretNames(Protocol):
    def listed(self, kind: Kind) -> Iterable[KeptName]:
        """A name that is kept in several places comes first for the one that a task reads."""


class Clock(Protocol):
    def now(self) -> datetime:
        """Aware, in UTC."""

    def sleep(self, seconds: float) -> None: ...
