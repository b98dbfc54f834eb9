"""One project with a file for each case, since a load starts a process."""

from datetime import UTC, datetime, timedelta
from textwrap import dedent

import pytest

from tests.support.projects import load
from tidegate.control.assets import events
from tidegate.control.jobs.registration import register
from tidegate.memory.clock import VirtualClock
from tidegate.memory.stack import MemoryStack
from tidegate.model.events import AssetEvent
from tidegate.model.orders import check_log_folder
from tidegate.runtime import Worker

HEAD = (
    "from datetime import timedelta; from airflow.sdk import *; from tidegate.triggers import *; "
    "DAY = timedelta(days=1)\n"
)


def scheduled(schedule, task_arguments=""):
    return (
        f"with DAG(__name__, schedule={schedule}): task(lambda: 1, task_id='t', {task_arguments})()"
    )


ERRORS = {
    scheduled("Asset('s3://Bad_Bucket/x', watch=True)"): "is not a bucket's name",
    scheduled("Asset('a').latest() | Asset('b')"): "by .latest() alone",
    scheduled(
        "PartitionedAssetTimetable(Asset('a'), None, {Asset('b'): IdentityMapper()})"
    ): "not in assets=",
    scheduled("None", "outlets=Asset.ref(name='unknown')"): "which no DAG names",
    scheduled("None", "outlets=Asset('s', extra={'password': 'p'})"): "looks like a secret",
    scheduled("None", "outlets=Asset('s3://b/both', watch=True)"): "allow_outlet=True",
    "Asset('f', freshness=DAY), Asset('f', freshness=2 * DAY)": "in one place",
    "(Asset('a') & Asset('b')).within(DAY)": "goes on one asset",
    "Asset('a', freshness=26)": "timedelta above zero",
    "Asset('a', checks=[lambda: True])": "one argument",
    "Asset('a', publishers='erp')": "ARNs of IAM roles",
    "Asset('a', publishers='arn:aws:iam::*:role/team/*')": "would match nobody",
    "DAG('d', on_pause='keep')": "'drop' or 'hold'",
    "EventBridgeTrigger({'source': 'erp'})": "pattern['source'] must be a list",
    "EventBridgeTrigger({'source': [{'starts': 'e'}]})": "The comparisons are",
    "EventBridgeTrigger({'source': ['e' * 3000]})": "limit is 2,048",
    "S3ObjectTrigger('b', partition_pattern='day=.*')": "one group",
    "SqsSensorTrigger('q', message_filtering='literal')": "message_filtering is not supported",
    "MessageQueueTrigger(scheme='kafka', topics=['t'])": "SQS only",
}
WARNINGS = {
    "Asset('s3://b/unused', watch=True)": "No DAG is scheduled on asset s3://b/unused",
    scheduled("Asset.ref(name='nowhere')"): "refers to nowhere",
    scheduled("AssetAlias('empty')"): "no task's outlet",
    scheduled(
        "PartitionedAssetTimetable(Asset('s3://b/keyless', watch=True))"
    ): "partition_pattern",
    scheduled(
        "Asset('s3://b/in', watch=True)", "outlets=Asset('s3://b/in/clean')"
    ): "lies under a watched prefix",
}
CASES = {f"case_{number}.py": source for number, source in enumerate(ERRORS | WARNINGS)}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    files = {name: f"{HEAD}{source}  # asset" for name, source in CASES.items()}
    return load(tmp_path_factory.mktemp("faulty"), files)


@pytest.mark.parametrize(("file", "source"), CASES.items())
def test_a_fault_is_reported_at_its_line(faulty, file, source):
    problems = faulty.errors if source in ERRORS else faulty.warnings
    [problem] = [each for each in problems if each.file == f"dags/{file}"]
    assert (ERRORS | WARNINGS)[source] in problem.message
    assert problem.line == 2


SOUND = {
    "catalogue.py": """
        def has_rows(event):
            print("counting")
            return event.extra["rows"] >= int(Variable.get("least", 1))

        Asset("orders", "s3://lake/orders", checks=[has_rows], publishers="arn:aws:iam::*:role/erp")

        @asset.multi(schedule=Asset.ref(name="orders"), outlets=[Asset("left"), Asset("right")])
        def split(orders):
            yield Metadata(Asset("left"), {"from": orders.uri})
    """,
    "pushed.py": """
        from airflow.providers.amazon.aws.triggers.s3 import S3KeyTrigger
        triggers = [
            S3KeyTrigger("lake", ["in/a[1].csv", "in/b.csv"]),
            EventBridgeTrigger('{"source": ["erp"], "detail": {"n": [{"numeric": [">", 0]}]}}'),
            MessageQueueTrigger(queue="https://sqs.cn-north-1.amazonaws.com.cn/123456789012/q"),
        ]
        pushed = Asset("pushed", watchers=[AssetWatcher("w", t) for t in triggers], allow_outlet=1)
        with DAG("writes"): task(lambda: 1, task_id="t", outlets=pushed)()
    """,
    "polled.py": """
        import asyncio
        from tidegate.triggers.base import BaseEventTrigger, TriggerEvent

        class SleepsFirst(BaseEventTrigger):
            poke_interval = 5
            def serialize(self): return "polled.SleepsFirst", {}
            async def run(self):
                await asyncio.sleep(600)
                yield TriggerEvent({"found": 1})
                raise OSError("gone")

        polled = Asset("polled", watchers=[AssetWatcher("w", SleepsFirst())])
        with DAG("on_polled", schedule=polled): task(lambda: 1, task_id="t")()
    """,
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    files = {name: HEAD + dedent(source) for name, source in SOUND.items()}
    result = load(tmp_path_factory.mktemp("sound"), files)
    assert not result.errors
    return result.release


@pytest.fixture
def assets(release):
    return {spec.ref.name: spec for spec in release.manifest.assets}


@pytest.fixture
def stack(release):
    clock = VirtualClock(datetime(2026, 3, 2, tzinfo=UTC))
    stack = MemoryStack(clock, lambda payload: worker.handle(payload))
    worker = Worker(stack.store, stack.services.blobs, clock)
    register(stack.services, release)
    return stack


def events_on(stack, name):
    records = stack.store.records.values()
    return [each for each in records if isinstance(each, AssetEvent) and each.asset.name == name]


def test_each_kind_of_trigger_becomes_its_kind_of_watcher(assets):
    pushed = assets["pushed"]
    assert [watcher.key for watcher in pushed.watchers] == ["in/a[[]1].csv", "in/b.csv"]
    assert pushed.event_watchers[0].pattern.pattern.startswith('{"detail":')
    assert pushed.queue_watchers[0].queue == "arn:aws-cn:sqs:cn-north-1:123456789012:q"
    assert assets["polled"].polled_watchers[0].interval == timedelta(minutes=1)
    assert assets["orders"].publishers == ("arn:aws:iam::*:role/erp",)


def test_a_worker_finds_the_checks_of_an_asset_that_dags_only_refer_to(stack, assets):
    for rows in (0, 1):
        events.emit(
            stack.services, events.NewEvent(asset=assets["orders"].ref, extra={"rows": rows})
        )
    stack.settle()

    bad, good = events_on(stack, "orders")
    assert (bad.status, good.status) == ("quarantined", "valid")
    blobs = stack.services.blobs
    assert b"counting" in b"".join(map(blobs.get, blobs.keys(check_log_folder(bad.id))))
    assert [event.extra for event in events_on(stack, "left")] == [{"from": "s3://lake/orders"}]
    assert len(events_on(stack, "right")) == 1


def test_a_poll_gets_past_a_long_sleep_and_keeps_what_came_before_an_error(stack):
    stack.settle()

    [event] = events_on(stack, "polled")
    assert event.extra == {"from_trigger": True, "payload": {"found": 1}}
    assert ("The watcher w of polled failed", "OSError: gone") in stack.alerts.sent
