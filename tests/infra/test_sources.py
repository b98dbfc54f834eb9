"""What the stack makes of EventBridge patterns, SQS queues and sensors' keys."""

import json

import pytest

from tests.infra.test_permissions import arn, grants
from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.manifest import AssetRef, AssetSpec, Manifest, S3Watcher
from tidegate.model.release import Release
from tidegate.model.watchers import EventPattern, EventWatcher, QueueWatcher
from tidegate.settings import Settings
from tidegate_cli.local.adjustments import with_local_queues
from tidegate_infra.shape import shape_of

THEIR_QUEUE = "arn:aws:sqs:eu-west-1:210987654321:orders"


def release(*assets, **fields):
    return Release.of(Manifest(code="c", dags={}, assets=assets, **fields), [], b"")


@pytest.fixture
def shape(tmp_path):
    def of(*assets, **fields):
        return shape_of(tmp_path, Settings(buckets=["own"]), release(*assets, **fields))

    return of


def asset(uri="a", patterns=(), queues=(), **fields):
    return AssetSpec(
        ref=AssetRef(name=uri, uri=uri),
        event_watchers=tuple(EventWatcher(name="w", pattern=each) for each in patterns),
        queue_watchers=tuple(QueueWatcher(name="w", queue=each) for each in queues),
        **fields,
    )


def pattern(source, bus="default"):
    return EventPattern(pattern=json.dumps({"source": [source]}), bus=bus)


def keys(*places):
    return tuple(S3Watcher(name="w", bucket=bucket, key=key) for bucket, key in places)


def test_sensed_keys_are_readable_and_announced_only_in_watched_or_created_buckets(shape):
    sensed = keys(("own", "flag"), ("lake", "done/"), ("other", "ready/"))
    found = shape(asset(watchers=keys(("lake", "in/"))), sensed_objects=sensed)
    assert found.watched == {"lake": ("done", "in"), "own": ("flag",)}
    assert found.readable == {"lake": ("done/*", "in/*"), "other": ("ready/*",), "own": ("*",)}


def test_a_checked_or_watched_asset_is_readable_and_one_that_is_only_named_is_not(shape):
    checked = asset("s3://lake/checked/", checks_file="d.py")
    found = shape(checked, asset("s3://lake/queued/", queues=["q"]), asset("s3://lake/named/"))
    assert found.readable["lake"] == ("checked/*", "queued/*")


def test_each_distinct_pattern_and_queue_counts_once_and_changes_the_shape(shape):
    erp = asset(patterns=[pattern("erp")], queues=["q"])
    assert shape(erp, erp, sensed_events=(pattern("erp"),)).digest == shape(erp).digest
    others = [asset(), asset(queues=["q"]), asset(patterns=[pattern("erp", "crm")], queues=["q"])]
    assert len({shape(each).digest for each in (erp, *others)}) == 4


@pytest.mark.parametrize(
    ("watchers", "message"),
    [
        ({"patterns": [pattern(n) for n in range(limits.EVENT_RULES)]}, "at most 300 rules"),
        ({"patterns": [pattern({"wildcard": f"{n}*"}) for n in range(31)]}, "allows 30 such"),
        ({"patterns": [pattern("x" * limits.EVENT_PATTERN_CHARS)]}, "2,048 characters"),
        ({"queues": [f"q{n}" for n in range(limits.WATCHED_QUEUES + 1)]}, "can watch 50"),
        ({"queues": ["orders", THEIR_QUEUE]}, "both by name and as"),
    ],
)
def test_what_aws_would_refuse_is_refused_by_name(shape, watchers, message):
    with pytest.raises(Invalid, match=message):
        shape(asset(**watchers))


def test_a_statement_that_iam_could_not_hold_is_refused_with_the_way_to_write_it(tmp_path):
    statement = {"actions": "s3:GetObject", "resources": "arn:aws:s3:::lake/売上/*"}
    settings = Settings(profiles={"default": {"statements": [statement]}})
    with pytest.raises(Invalid, match=r"profiles.default.statements has '売'.*Write \?"):
        shape_of(tmp_path, settings, release())


def test_local_mode_watches_its_own_queue_of_the_same_name():
    [local] = with_local_queues(release(asset(queues=[THEIR_QUEUE]))).manifest.assets
    assert [watcher.queue for watcher in local.queue_watchers] == ["orders"]


def test_a_pattern_has_a_rule_on_its_bus_that_passes_its_id_and_the_event(full_stack):
    rules = {
        rule.get("EventBusName", "default"): rule["Targets"][0]
        for rule in full_stack.all("Events::Rule").values()
        if rule["EventPattern"] == '{"source":["erp"]}'
    }
    assert set(rules) == {"default", "crm"}
    for bus, target in rules.items():
        template = target["InputTransformer"]["InputTemplate"]
        passed = json.loads(template.replace("<aws.events.event.json>", '"all of it"'))
        assert passed == {"pattern_id": pattern("erp", bus).id, "event": "all of it"}
        assert target["Arn"] == "<ControlWatcher>"


def test_a_queue_is_mapped_to_a_watcher_that_fits_the_default_visibility(full_stack):
    queues = {THEIR_QUEUE} | arn(full_stack, "sqs", "uploads")
    mappings = full_stack.all("Lambda::EventSourceMapping").values()
    alias = "<TriggersMessagesAlias>"
    assert {m["EventSourceArn"] for m in mappings if m["FunctionName"] == alias} == queues
    assert full_stack.all("Lambda::Alias")[alias]["FunctionName"] == "<ControlWatcher>"
    for action in ("ReceiveMessage", "DeleteMessage", "GetQueueAttributes"):
        assert grants(full_stack, "watcher")[f"sqs:{action}"] == queues
    assert full_stack.functions["watcher"]["Timeout"] <= 30


@pytest.mark.parametrize(
    ("policy", "routes"),
    [
        ("ReadOnly", ["GET *"]),
        ("Publisher", ["GET assets", "GET assets/*", "POST assets/events", "POST signals"]),
        ("Operator", ["* *"]),
    ],
)
def test_a_ready_made_policy_allows_its_routes(stack, policy, routes):
    allowed = stack.allowed_by(stack.outputs[f"{policy}PolicyArn"])
    assert set(allowed) == {"execute-api:Invoke", "cloudformation:DescribeStacks"}
    found = [
        each.split("/", 2)[2].replace("/api/v2/", " ") for each in allowed["execute-api:Invoke"]
    ]
    assert sorted(found) == routes
