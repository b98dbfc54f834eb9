from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.world import START, World, asset, dag
from tidegate.control.assets import watchers
from tidegate.control.assets.watchers import WrittenObject
from tidegate.errors import NotFound
from tidegate.model.manifest import AssetSpec, S3Watcher
from tidegate.model.watchers import EventPattern, EventWatcher, PolledWatcher, QueueWatcher

QUEUE = "arn:aws:sqs:us-east-1:123456789012:orders"
FILE = WrittenObject(
    bucket="lake", key="in/a.csv", etag="1", modified_at=START - timedelta(hours=1)
)


def watching(**spec):
    return World(dag("d", on="a"), assets=[AssetSpec(ref=asset("a"), **spec)])


def in_s3(**watcher):
    return watching(watchers=(S3Watcher(name="w", bucket="lake", key="in", **watcher),))


def reconcile(world, *listed, emit=True):
    found = watchers.reconcile(world.services, asset("a").id, listed, emit=emit, by="ana")
    return [written.key for written, _ in found]


def test_an_event_has_its_objects_version_and_partition_key():
    world = in_s3(partition_pattern=r"in/(.*)\.csv")
    [event] = watchers.object_written(world.services, replace(FILE, sequencer="1", version_id="v7"))
    assert (event.object_version, event.partition_key, event.created_by) == ("v7", "a", "watcher w")


def test_reconcile_finds_only_what_has_no_event_and_a_late_notification_adopts_its_event():
    world = in_s3()
    known, outside = replace(FILE, key="in/known.csv"), replace(FILE, key="out/a.csv")
    watchers.object_written(world.services, replace(known, sequencer="1"))
    listed = (replace(FILE, etag='"1"'), known, outside)
    assert reconcile(world, *listed, emit=False) == reconcile(world, *listed) == ["in/a.csv"]
    assert reconcile(world, *listed) == []
    for _ in range(2):
        watchers.object_written(world.services, replace(FILE, sequencer="2"))
    assert len(world.events("a")) == 2
    watchers.object_written(world.services, replace(FILE, sequencer="3"))
    assert len(world.events("a")) == 3


def test_reconcile_finds_the_same_bytes_written_again():
    world = in_s3()
    watchers.object_written(world.services, replace(FILE, sequencer="1"))
    assert reconcile(world, replace(FILE, modified_at=START + timedelta(hours=1))) == ["in/a.csv"]


def test_each_message_is_one_event_however_long_after_the_last():
    world = watching(queue_watchers=(QueueWatcher(name="w", queue="orders"),))
    for message_id in ("first", "first", "second"):
        watchers.message_received(world.services, QUEUE, {"MessageId": message_id, "Body": "{}"})
        world.pass_time(minutes=40)
    assert len(world.runs("d")) == 2
    assert world.events("a")[1].extra["payload"]["message_batch"][0]["MessageId"] == "second"


def test_a_message_that_could_not_be_stored_raises_so_that_it_is_not_deleted():
    with pytest.raises(NotFound):
        watchers.message_received(World().services, QUEUE, {"MessageId": "1"})


def test_a_matched_event_counts_once_and_the_stacks_own_announcements_do_not_loop_back():
    pattern = EventPattern(pattern='{"source":[{"prefix":""}]}')
    world = watching(event_watchers=(EventWatcher(name="w", pattern=pattern),))
    for _ in range(2):
        watchers.event_matched(world.services, pattern.id, {"id": "1", "source": "erp"})
    world.settle()
    assert [kind for kind, _ in world.bus.announced] == ["Asset Event", "Run Ended"]
    for number, (kind, detail) in enumerate(world.bus.announced):
        own = {"id": f"own {number}", "detail-type": kind, "detail": detail}
        watchers.event_matched(world.services, pattern.id, own)
    assert len(world.events("a")) == 1


def test_a_polled_watcher_runs_on_its_interval_while_a_consumer_is_active():
    polled = PolledWatcher(name="w", file="dags.py", interval=timedelta(minutes=5))
    spec = AssetSpec(ref=asset("a"), polled_watchers=(polled,))
    world = World()
    world.worker_calls["poll"] = lambda order: {"payloads": ["ping"]}
    world.deploy(dag("d", on="a"), assets=[spec])
    world.deploy(dag("d", on="a"), assets=[replace(spec, extra={"changed": True})])
    world.pass_time(minutes=11)
    assert len(world.runs("d")) == 3
    world.pause("d")
    world.pass_time(hours=1)
    assert len(world.events("a")) == 3
    world.unpause("d")
    world.pass_time(minutes=5)
    world.deploy()
    world.pass_time(hours=1)
    assert (len(world.events("a")), world.agenda.next_at) == (4, None)
