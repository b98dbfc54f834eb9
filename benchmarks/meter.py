"""A stack in memory that counts what AWS would charge for. The control code and worker are real."""

from collections import Counter
from math import ceil

from tidegate.memory.store import MemoryBlobs, MemoryStore
from tidegate.model import codec
from tidegate.ports import Check, Put

# What an item has besides its body: its keys, the keys of its indexes, and the attributes' names.
ENVELOPE_BYTES = 60


def item_bytes(record):
    keys = [record.key, *record.listings.values()]
    return (
        ENVELOPE_BYTES
        + len(codec.encode(record))
        + sum(len(k.partition + k.sort) + 12 for k in keys)
    )


class MeteredStore(MemoryStore):
    """`used` has requests, items read and capacity units. `calls` names each request in order."""

    def __init__(self):
        super().__init__()
        self.used = Counter()
        self.calls = []
        self.writes_by_key = Counter()
        self.reads_by_key = Counter()

    def _read(self, call, sizes, consistent=True):
        self.calls.append(call)
        self.used["table reads"] += 1
        self.used["items read"] += len(sizes)
        # A query is charged for its items together, and a batch for each.
        charged = [sum(sizes)] if call == "Query" else sizes
        units = sum(max(ceil(size / 4096), 1) for size in charged)
        self.used["read units"] += units if consistent else units / 2

    def _size(self, key):
        record = self.records.get((key.partition, key.sort))
        return item_bytes(record) if record else 0

    def get(self, key):
        self.reads_by_key[key] += 1
        self._read("GetItem", [self._size(key)])
        return super().get(key)

    def get_many(self, keys):
        keys = list(keys)
        self.reads_by_key.update(keys)
        for start in range(0, len(keys), 100):
            self._read("BatchGetItem", [self._size(key) for key in keys[start : start + 100]])
        return super().get_many(keys)

    def _page(self, *arguments):
        records = super()._page(*arguments)
        self._read("Query", [item_bytes(record) for record in records] or [0])
        return records

    def _listed_page(self, *arguments):
        entries = super()._listed_page(*arguments)
        sizes = [item_bytes(self.records[address]) for _, address in entries]
        self._read("Query", sizes or [0], consistent=False)
        return entries

    def commit(self, writes):
        self.calls.append("TransactWriteItems" if len(writes) > 1 else "WriteItem")
        for write in writes:
            key = write.record.key
            before = self.records.get((key.partition, key.sort))
            after = write.record if isinstance(write, Put) else None
            units = ceil(max(item_bytes(write.record), self._size(key)) / 1024)
            self.used["write units"] += units * (2 if len(writes) > 1 else 1)
            if not isinstance(write, Check):
                self.used["write units"] += units * _index_writes(before, after)
                self.writes_by_key[key] += 1
        super().commit(writes)


def _index_writes(before, after):
    """An entry that moves within an index is one delete and one put."""
    return len({entry for record in (before, after) if record for entry in record.listings.items()})


class MeteredBlobs(MemoryBlobs):
    def __init__(self, store):
        super().__init__()
        self._store = store

    def get(self, key):
        self._store.calls.append("GetObject")
        self._store.used["S3 reads"] += 1
        return super().get(key)

    def put(self, key, content):
        self._store.calls.append("PutObject")
        self._store.used["S3 writes"] += 1
        super().put(key, content)


class MeteredMachine:
    def __init__(self, machine, calls):
        self._machine, self._calls = machine, calls

    def __getattr__(self, name):
        return getattr(self._machine, name)

    def start(self, name, payload):
        self._calls.append("StartExecution")
        self._machine.start(name, payload)
