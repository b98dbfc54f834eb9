"""How much room a value takes in the table."""

from collections.abc import Sequence
from typing import TypeVar

from tidegate.model import codec
from tidegate.model.record import Record

T = TypeVar("T")

# The names of an item's attributes, and its kind, format, version and expiry.
_ENVELOPE_BYTES = 160


def item_bytes(record: Record) -> int:
    """A little more than DynamoDB would count."""
    keys = "".join(key.partition + key.sort for key in (record.key, *record.listings.values()))
    return _ENVELOPE_BYTES + len(keys.encode()) + len(codec.encode(record))


def newest_within(entries: Sequence[T], most: int, most_bytes: int) -> tuple[T, ...]:
    """The end of a history. An entry's text can take six bytes for each of its characters."""
    kept: list[T] = []
    for entry in reversed(entries[-most:]):
        most_bytes -= len(codec.encode(entry))
        if most_bytes < 0:
            break
        kept.append(entry)
    return tuple(reversed(kept))
