"""How much room a value takes in the table."""

from collections.abc import Sequence
from typing import TypeVar

from tidegate.model import codec
from tidegate.model.record import Key, Listing, Record

T = TypeVar("T")

# The names of an item's attributes, and its kind, format, version and expiry.
_ENVELOPE_BYTES = 160


def item_bytes(record: Record) -> int:
    """A little more than DynamoDB would count."""
    return _ENVELOPE_BYTES + sum(map(sum, key_bytes(record))) + len(codec.encode(record))


def key_bytes(record: Record) -> list[tuple[int, int]]:
    """Of its partition key and its sort key, in the table and in each index."""
    keys: list[Key[Record] | Listing] = [record.key, *record.listings.values()]
    return [(len(key.partition.encode()), len(key.sort.encode())) for key in keys]


def newest_within(entries: Sequence[T], most: int, most_bytes: int) -> tuple[T, ...]:
    """The end of a history. An entry's text can take six bytes for each of its characters."""
    kept: list[T] = []
    for entry in reversed(entries[-most:]):
        most_bytes -= len(codec.encode(entry))
        if most_bytes < 0:
            break
        kept.append(entry)
    return tuple(reversed(kept))
