"""One set of promises, kept by both the DynamoDB adapter and the store in memory."""

from dataclasses import replace
from datetime import timedelta

import boto3
import pytest

from tests.support.world import START, asset
from tidegate import limits
from tidegate.aws.bucket import S3Blobs
from tidegate.aws.table import DynamoStore
from tidegate.errors import NotFound, TooLarge
from tidegate.memory.store import MemoryBlobs, MemoryStore
from tidegate.model.events import AssetEvent, QueuedEvent
from tidegate.model.record import Index, sortable
from tidegate.model.runs import WaitingRun
from tidegate.model.sizes import item_bytes
from tidegate.ports import Check, Conflict, Delete, Put


@pytest.fixture(params=["memory", "dynamodb"])
def store(request):
    if request.param == "memory":
        return MemoryStore()
    return DynamoStore(request.getfixturevalue("table"))


@pytest.fixture(params=["memory", "s3"])
def blobs(request):
    if request.param == "memory":
        return MemoryBlobs()
    request.getfixturevalue("aws")
    boto3.client("s3").create_bucket(Bucket="bucket")
    return S3Blobs("bucket")


def event(number, **details):
    return AssetEvent(id=number, asset=asset("a"), timestamp=START, **details)


def queued(number):
    return QueuedEvent(dag_id="d", asset_id=1, event_id=number, timestamp=START)


def test_a_record_comes_back_whole_as_its_next_version(store):
    extra = {"text": "é\n\U0001f30a", "empty": "", "exact": 2**60 + 1, "list": [0.1, None, {}]}
    written = event(2**53 - 1, extra=extra)
    store.commit([Put(written)])
    assert store.get(written.key) == replace(written, version=1)
    assert store.get(event(1).key) is None


@pytest.mark.parametrize("write", [Put, Delete, Check])
@pytest.mark.parametrize("beside", [[], [Put(event(2))]], ids=["alone", "with another"])
def test_a_stale_version_conflicts_and_nothing_is_written(store, write, beside):
    store.commit([Put(event(1))])
    stale = store.get(event(1).key)
    store.commit([Put(replace(stale, depth=1))])
    with pytest.raises(Conflict):
        store.commit([*beside, write(replace(stale, depth=2))])
    assert store.get(stale.key).depth == 1
    assert store.get(event(2).key) is None


def test_a_new_record_must_not_exist_and_an_old_one_must(store):
    store.commit([Put(event(1))])
    stored = store.get(event(1).key)
    with pytest.raises(Conflict):
        store.commit([Put(event(1))])
    store.commit([Delete(stored), Check(event(2))])
    with pytest.raises(Conflict):
        store.commit([Put(stored)])
    assert store.get(stored.key) is None


def test_a_transaction_holds_a_hundred_items_each_once(store):
    with pytest.raises(ValueError, match="100 items"):
        store.commit([Put(event(number)) for number in range(101)])
    with pytest.raises(ValueError, match="once"):
        store.commit([Put(event(1)), Check(event(1))])


def test_many_records_of_several_kinds_are_read_at_once(store):
    store.commit([Put(event(1)), Put(queued(1))])
    keys = [queued(1).key, *(event(number).key for number in range(150)), event(1).key]
    assert store.get_many(keys) == {key: store.get(key) for key in (event(1).key, queued(1).key)}
    assert store.get_many([]) == {}


def test_a_query_pages_through_one_prefix_in_either_direction(store):
    beside = WaitingRun(dag_id="d", run_id="r", run_after=START + timedelta(days=1))
    store.commit([Put(beside), *(Put(queued(number)) for number in (10, 9, 100, 1, 2))])

    def found(**options):
        return [each.event_id for each in store.query(QueuedEvent.of_dag("d"), page=2, **options)]

    assert found() == [1, 2, 9, 10, 100]
    assert found(descending=True) == [100, 10, 9, 2, 1]
    assert found(after=queued(9).key.sort) == [10, 100]
    assert found(after=queued(9).key.sort, descending=True) == [2, 1]
    assert found(after="zzz") == []


def test_a_listing_has_a_range_and_follows_deletes(store):
    store.commit([Put(event(number)) for number in range(1, 6)])
    store.commit([Delete(store.get(event(3).key))])

    def found(**options):
        listing = AssetEvent.listing_of(asset("a").id)
        return [each.id for each in store.listed(AssetEvent, Index.BY_OWNER, listing, **options)]

    assert found(page=2) == [1, 2, 4, 5]
    assert found(low=sortable(2), high=sortable(4), descending=True) == [4, 2]
    assert found(low=sortable(4), high=sortable(2)) == []


def test_blobs_are_stored_listed_in_order_and_missed_by_name(blobs):
    for key in ("logs/b+:/2", "logs/b+:/1", "other"):
        blobs.put(key, key.encode())
    assert list(blobs.keys("logs/")) == ["logs/b+:/1", "logs/b+:/2"]
    assert blobs.get("logs/b+:/2") == b"logs/b+:/2"
    with pytest.raises(NotFound, match="missing"):
        blobs.get("missing")
    blobs.delete_folder("logs/")
    assert list(blobs.keys("")) == ["other"]


def test_an_item_holds_400_kb_and_a_transaction_4_mb(store):
    def sized(number, size):
        room = size - item_bytes(event(number, extra={"text": ""}))
        return Put(event(number, extra={"text": "x" * room}))

    # moto stops at 405,000 bytes, which is short of DynamoDB's limit.
    store.commit([sized(1, limits.ITEM_BYTES if isinstance(store, MemoryStore) else 405_000)])
    with pytest.raises(TooLarge, match="409,601 bytes"):
        store.commit([sized(2, limits.ITEM_BYTES + 1)])
    with pytest.raises(TooLarge, match="A transaction holds"):
        store.commit([sized(number, limits.ITEM_BYTES) for number in range(2, 13)])
    assert store.get(event(2).key) is None


def test_a_key_holds_1024_bytes(store):
    with pytest.raises(TooLarge, match="too long for the table's key"):
        store.commit([Put(WaitingRun(dag_id="d", run_id="\u00e9" * 512, run_after=START))])
