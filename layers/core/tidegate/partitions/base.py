"""The interface of a mapper, as Airflow defines it, and the checks that all mappers share."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, ClassVar, Self, TypeVar

from tidegate import limits
from tidegate.errors import Invalid

_KEYS_SHOWN = 5


class Part:
    """A mapper, a window or a wait policy."""

    @property
    def summary(self) -> str:
        return type(self).__name__

    def _stored_arguments(self) -> dict[str, Any]:
        """What a built-in part is made again from: JSON values, and other parts."""
        return {}

    @classmethod
    def _restored(cls, arguments: dict[str, Any]) -> Self:
        return cls(**arguments)

    # Subclasses written for Airflow extend these two. A worker takes them from the DAG file.

    def serialize(self) -> dict[str, Any]:
        return {}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        return cls()


class PartitionMapper(Part):
    """Subclass this and write `to_downstream`.

    For use with a window, also write `decode_downstream` and `encode_upstream`, and set
    `expected_decoded_type` to the type that passes between them.
    """

    is_rollup: ClassVar[bool] = False
    expected_decoded_type: ClassVar[type] = str
    max_downstream_keys: int | None = None

    def __init__(self, *, max_downstream_keys: int | None = None) -> None:
        most = max_downstream_keys
        if most is not None and (type(most) is not int or most < 1):
            raise Invalid(f"max_downstream_keys must be a whole number above 0, not {most!r}.")
        self.max_downstream_keys = most

    def to_downstream(self, key: str) -> str | Iterable[str]:
        """The consumer's key or keys for an event's key. Raise to drop the event."""
        raise NotImplementedError("to_downstream is not defined")

    def decode_downstream(self, downstream_key: str) -> Any:
        """The value that a window starts from."""
        return downstream_key

    def encode_upstream(self, decoded: Any) -> str:
        """The event's key that stands for one member of a window."""
        return str(decoded)

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        """When the partition begins, if its key is a time."""
        return None


PartT = TypeVar("PartT", bound=Part)


def checked_part(given: object, kind: type[PartT], argument: str) -> PartT:
    if isinstance(given, type) and issubclass(given, kind):
        raise Invalid(f"{argument} takes an object, not its class. Write {given.__name__}(...).")
    if not isinstance(given, kind):
        raise Invalid(f"{argument} takes a {kind.__name__}, not {given!r}.")
    return given


def checked_mapper(given: object, argument: str) -> PartitionMapper:
    mapper = checked_part(given, PartitionMapper, argument)
    if type(mapper).to_downstream is PartitionMapper.to_downstream:
        raise Invalid(f"{type(mapper).__name__} must define to_downstream(self, key).")
    return mapper


def inner_mapper(given: object, argument: str) -> PartitionMapper:
    mapper = checked_mapper(given, argument)
    if mapper.is_rollup:
        raise Invalid(f"A RollupMapper in {argument} would not wait. It must be outermost.")
    return mapper


def checked_key(key: object) -> str:
    if not isinstance(key, str) or not key:
        raise Invalid(f"A partition key is a string that is not empty, not {key!r}.")
    if len(key) > limits.ID_CHARS:
        raise Invalid(
            f"The partition key {key[:40]!r}... has {len(key):,} characters. "
            f"The limit is {limits.ID_CHARS}."
        )
    return key


def checked_format(given: object, argument: str) -> str:
    if not isinstance(given, str) or "%" not in given:
        raise Invalid(f"{argument} takes a strftime format such as '%Y-%m-%d', not {given!r}.")
    return given


def checked_keys(given: Iterable[str], argument: str) -> list[str]:
    """Sorted, so that a set is stored the same way by every deploy."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise Invalid(f"{argument} takes a list of keys, not {given!r}.")
    if not (keys := sorted(set(map(checked_key, given)))):
        raise Invalid(f"{argument} needs at least one key.")
    return keys


def downstream_keys(mapper: PartitionMapper, key: str) -> list[str]:
    mapped = mapper.to_downstream(key)
    if isinstance(mapped, str) or not isinstance(mapped, Iterable):
        return [checked_key(mapped)]
    return within_fan_out(mapper, key, mapped)


def within_fan_out(mapper: PartitionMapper, key: str, mapped: Iterable[str]) -> list[str]:
    """The distinct keys. A generator is read no further than the limit."""
    most = limits.PARTITIONS_PER_EVENT
    read = list(islice(mapped, most + 1))
    keys = list(dict.fromkeys(map(checked_key, read)))
    allowed = min(most, mapper.max_downstream_keys or most)
    if len(read) > most or len(keys) > allowed:
        raise Invalid(f"The key {key!r} leads to more partitions than the limit of {allowed:,}.")
    return keys


def single_key(mapper: PartitionMapper, key: str, argument: str) -> str:
    keys = downstream_keys(mapper, key)
    if len(keys) != 1:
        raise Invalid(f"{argument} must give one key, but gave {len(keys)} for {key!r}.")
    return keys[0]


def in_words(keys: Sequence[str]) -> str:
    if len(keys) <= _KEYS_SHOWN:
        return ", ".join(keys)
    return f"{keys[0]}, {keys[1]}, ... {keys[-1]} ({len(keys):,} in all)"
