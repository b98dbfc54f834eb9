import json

import boto3
import pytest

from tests.support.world import START
from tidegate.aws.alerts import SnsAlerts
from tidegate.aws.bus import EventBridgeBus, KeptRules
from tidegate.aws.machine import StepFunctions
from tidegate.aws.wake_ups import EventBridgeScheduler
from tidegate.errors import Refused
from tidegate.model.strands import aws_name
from tidegate.model.watchers import EventPattern

ROLE = "arn:aws:iam::123456789012:role/any"

CONSOLE = "https://console.example.com"


def test_a_wake_up_is_a_one_off_utc_schedule_that_deletes_itself(aws):
    scheduler = boto3.client("scheduler")
    scheduler.create_schedule_group(Name="group")
    wake_ups = EventBridgeScheduler(
        group="group",
        function_arn="arn:aws:lambda:us-east-1:123456789012:function:scheduler",
        role_arn=ROLE,
        dead_letter_arn="arn:aws:sqs:us-east-1:123456789012:dead",
    )
    for _ in range(2):
        wake_ups.arrange("name", START, {"job": "1"})
    schedule = scheduler.get_schedule(Name="name", GroupName="group")
    assert schedule["ScheduleExpression"] == "at(2026-03-02T00:00:30)"
    assert schedule["ActionAfterCompletion"] == "DELETE"
    assert json.loads(schedule["Target"]["Input"]) == {"job": "1"}


def test_an_execution_is_started_once_under_a_legal_name(aws):
    states = boto3.client("stepfunctions")
    definition = {"StartAt": "End", "States": {"End": {"Type": "Succeed"}}}
    arn = states.create_state_machine(name="m", definition=json.dumps(definition), roleArn=ROLE)[
        "stateMachineArn"
    ]
    machine = StepFunctions(arn)
    name = aws_name("é" * 250 + "-manual__2026-03-02T00:00:30+00:00", "identity")
    assert not machine.is_running(name)
    machine.start(name, {"first": True})
    machine.start(name, {"first": False})
    assert machine.is_running(name)
    assert len(states.list_executions(stateMachineArn=arn)["executions"]) == 1
    states.stop_execution(executionArn=machine.arn(name))
    assert not machine.is_running(name)


def test_an_alerts_subject_is_cut_to_what_sns_takes(aws):
    topic = boto3.client("sns").create_topic(Name="alerts")["TopicArn"]
    queue = boto3.resource("sqs").create_queue(QueueName="inbox")
    boto3.client("sns").subscribe(
        TopicArn=topic, Protocol="sqs", Endpoint=queue.attributes["QueueArn"]
    )
    SnsAlerts(topic, CONSOLE).send("two\nlines\x1b " + "x" * 200, "the message", "/dags/etl")
    received = json.loads(queue.receive_messages()[0].body)
    assert received["Subject"] == ("two lines " + "x" * 200)[:99]
    assert received["Message"] == f"the message\n\nIn the console: {CONSOLE}/#/dags/etl"


def test_an_alert_that_is_empty_or_too_large_is_still_sent(aws):
    topic = boto3.client("sns").create_topic(Name="alerts")["TopicArn"]
    queue = boto3.resource("sqs").create_queue(QueueName="inbox")
    boto3.client("sns").subscribe(
        TopicArn=topic,
        Protocol="sqs",
        Endpoint=queue.attributes["QueueArn"],
        Attributes={"RawMessageDelivery": "true"},
    )
    SnsAlerts(topic, CONSOLE).send("subject", "")
    SnsAlerts(topic, CONSOLE).send("subject", "€" * 100_000)
    received = [message.body for message in queue.receive_messages(MaxNumberOfMessages=2)]
    assert sorted(received) == ["subject", "€" * (256 * 1024 // 3)]


def test_a_kept_rule_brings_its_pattern_to_the_watcher_and_can_be_removed_twice(aws):
    events, watcher = boto3.client("events"), "arn:aws:lambda:us-east-1:123456789012:function:w"
    dead = "arn:aws:sqs:us-east-1:123456789012:dead"
    bus = EventBridgeBus(
        "shop", KeptRules(prefix="kept-", watcher_arn=watcher, dead_letter_arn=dead)
    )
    pattern = EventPattern(pattern='{"source":["erp"]}')
    bus.listen(pattern)
    [rule] = events.list_rules()["Rules"]
    [target] = events.list_targets_by_rule(Rule=rule["Name"])["Targets"]
    assert (rule["EventPattern"], target["Arn"]) == (pattern.pattern, watcher)
    assert pattern.id in target["InputTransformer"]["InputTemplate"]
    for _ in range(2):
        bus.stop_listening(pattern)
    assert events.list_rules()["Rules"] == []
    with pytest.raises(Refused, match="refused the rule"):
        bus.listen(EventPattern(pattern=pattern.pattern, bus="gone"))
