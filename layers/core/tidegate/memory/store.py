"""The table and the bucket, in memory. They pass the same contract tests as the AWS adapters."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import cast

from tidegate.errors import NotFound
from tidegate.model.jobs import Job
from tidegate.model.record import Index, Key, R, Record
from tidegate.ports import Check, Conflict, Put, Write, check_transaction

_Address = tuple[str, str]
# A sort key of an index, and the record that has it.
_Entry = tuple[str, _Address]
_LAST_CHARACTER = "\U0010ffff"


class MemoryStore:
    def __init__(self) -> None:
        self.records: dict[_Address, Record] = {}
        # Jobs that were written, as the table's stream would carry them.
        self.stream: deque[Job] = deque()
        self._sort_keys: dict[str, list[str]] = defaultdict(list)
        self._indexes: dict[tuple[Index, str], list[_Entry]] = defaultdict(list)

    def get(self, key: Key[R]) -> R | None:
        return cast("R | None", self.records.get(_address(key)))

    def get_many(self, keys: Iterable[Key[R]]) -> dict[Key[R], R]:
        found = {key: self.records.get(_address(key)) for key in keys}
        return {key: cast(R, record) for key, record in found.items() if record}

    def query(
        self, prefix: Key[R], *, after: str | None = None, descending: bool = False, page: int = 100
    ) -> Iterator[R]:
        while records := self._page(prefix, after, descending, page):
            yield from records
            if len(records) < page:
                return
            after = records[-1].key.sort

    def _page(self, prefix: Key[R], after: str | None, descending: bool, size: int) -> list[R]:
        keys = self._sort_keys[prefix.partition]
        low, high = bisect_left(keys, prefix.sort), bisect_left(keys, prefix.sort + _LAST_CHARACTER)
        if descending:
            high = high if after is None else min(high, bisect_left(keys, after))
            chosen = keys[max(low, high - size) : high][::-1]
        else:
            low = low if after is None else max(low, bisect_right(keys, after))
            chosen = keys[low : min(high, low + size)]
        return [cast(R, self.records[prefix.partition, sort]) for sort in chosen]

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
        bounds = ((low or "", ("", "")), (high or _LAST_CHARACTER, (_LAST_CHARACTER, "")))
        while entries := self._listed_page(index, partition, bounds, descending, page):
            yield from [cast(R, self.records[address]) for _, address in entries]
            if len(entries) < page:
                return
            bounds = (bounds[0], entries[-1]) if descending else (entries[-1], bounds[1])

    def _listed_page(
        self,
        index: Index,
        partition: str,
        bounds: tuple[_Entry, _Entry],
        descending: bool,
        size: int,
    ) -> list[_Entry]:
        entries = self._indexes[index, partition]
        low, high = bisect_right(entries, bounds[0]), bisect_left(entries, bounds[1])
        return (
            entries[max(low, high - size) : high][::-1]
            if descending
            else entries[low : min(high, low + size)]
        )

    def commit(self, writes: Sequence[Write]) -> None:
        check_transaction(writes)
        for write in writes:
            stored = self.records.get(_address(write.record.key))
            if (stored.version if stored else 0) != write.record.version:
                raise Conflict(write.record.key)
        for write in writes:
            self.apply(write)

    def apply(self, write: Write) -> None:
        """Carry out a write whatever the stored version is."""
        if isinstance(write, Check):
            return
        record = write.record
        self._remove(_address(record.key))
        if isinstance(write, Put):
            stored = replace(record, version=record.version + 1)
            self._insert(stored)
            if isinstance(stored, Job) and stored.streamed:
                self.stream.append(stored)

    def _insert(self, record: Record) -> None:
        address = _address(record.key)
        self.records[address] = record
        insort(self._sort_keys[address[0]], address[1])
        for index, listing in record.listings.items():
            insort(self._indexes[index, listing.partition], (listing.sort, address))

    def _remove(self, address: _Address) -> None:
        if record := self.records.pop(address, None):
            keys = self._sort_keys[address[0]]
            del keys[bisect_left(keys, address[1])]
            for index, listing in record.listings.items():
                entries = self._indexes[index, listing.partition]
                del entries[bisect_left(entries, (listing.sort, address))]


def _address(key: Key[Record]) -> _Address:
    return key.partition, key.sort


class MemoryBlobs:
    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}

    def get(self, key: str) -> bytes:
        if key not in self._contents:
            raise NotFound(f"The stack's bucket has no object {key}.")
        return self._contents[key]

    def put(self, key: str, content: bytes) -> None:
        self._contents[key] = content

    def keys(self, prefix: str) -> Iterator[str]:
        return iter(sorted(key for key in self._contents if key.startswith(prefix)))

    def delete_folder(self, prefix: str) -> None:
        for key in self.keys(prefix):
            del self._contents[key]
