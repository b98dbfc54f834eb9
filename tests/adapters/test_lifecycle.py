"""The registrar's part in a deploy and a destroy."""

import json
from datetime import UTC, datetime

import boto3
import pytest
from botocore.stub import Stubber

from tidegate.aws.teardown import see_through, stop_containers
from tidegate.errors import Refused
from tidegate.memory.clock import VirtualClock
from tidegate_functions.lifecycle import Lifecycle

ACCOUNT = "123456789012"
STACK = f"arn:aws:cloudformation:us-east-1:{ACCOUNT}:stack/shop/1"
ROLE = f"arn:aws:iam::{ACCOUNT}:role/any"
QUEUE = {"QueueArn": f"arn:aws:sqs:us-east-1:{ACCOUNT}:theirs", "Events": ["s3:ObjectCreated:*"]}


class Account:
    """moto, but for the stack's status."""

    def __init__(self):
        self.clients, self.status, self.environment = {}, "CREATE_IN_PROGRESS", {}
        self.clock = VirtualClock(datetime(2026, 1, 1, tzinfo=UTC))
        self.lifecycle = Lifecycle(self.client, self.clock, self.environment)
        self.s3 = self.client("s3")

    def client(self, service):
        if service == "cloudformation":
            return self
        return self.clients.get(service) or self.clients.setdefault(service, boto3.client(service))

    def describe_stacks(self, StackName):
        return {"Stacks": [{"StackStatus": self.status}]}

    def watch(self, *buckets, kind="Create"):
        self.lifecycle.watch_buckets(request(kind, Buckets=buckets))


def request(kind, **properties):
    return {"RequestType": kind, "StackId": STACK, "ResourceProperties": properties}


@pytest.fixture
def account(aws):
    return Account()


def test_a_watched_bucket_gets_eventbridge_and_keeps_its_other_notifications(account):
    account.s3.create_bucket(Bucket="lake")
    account.s3.put_bucket_notification_configuration(
        Bucket="lake", NotificationConfiguration={"QueueConfigurations": [{"Id": "t", **QUEUE}]}
    )
    # moto does not show the setting for EventBridge, so the request is looked at.
    sent = []
    account.s3.meta.events.register(
        "provide-client-params.s3.PutBucketNotificationConfiguration",
        lambda params, **_: sent.append(params["NotificationConfiguration"]),
    )
    account.watch("lake")
    account.watch("lake", kind="Delete")
    assert sent == [{"QueueConfigurations": [{"Id": "t", **QUEUE}], "EventBridgeConfiguration": {}}]


def test_a_missing_bucket_is_named_with_the_setting_that_creates_it(account):
    with pytest.raises(Refused, match=r'no such bucket.*buckets = \["sales"\]'):
        account.watch("sales")


def test_a_bucket_in_another_region_is_named_with_its_region(account):
    where = {"LocationConstraint": "eu-west-1"}
    account.s3.create_bucket(Bucket="far", CreateBucketConfiguration=where)
    with pytest.raises(Refused, match="s3://far, which is in eu-west-1"):
        account.watch("far")


def test_a_refusal_is_believed_only_once_a_new_grant_has_had_time(account):
    with Stubber(account.s3) as answers:
        answers.add_client_error("get_bucket_location", "AccessDenied")
        answers.add_response("get_bucket_location", {})
        answers.add_response(
            "get_bucket_notification_configuration", {"EventBridgeConfiguration": {}}
        )
        account.watch("mine")
        for _ in range(4):
            answers.add_client_error("get_bucket_location", "AccessDenied")
        with pytest.raises(Refused, match=f"not a bucket of the account {ACCOUNT}"):
            account.watch("theirs")


def test_a_bucket_that_is_gone_fails_an_update_but_not_a_rollback(account):
    account.status = "UPDATE_IN_PROGRESS"
    with pytest.raises(Refused):
        account.watch("gone", kind="Update")
    account.status = "UPDATE_ROLLBACK_IN_PROGRESS"
    account.watch("gone", kind="Update")


@pytest.mark.parametrize(
    ("kind", "status", "keep", "removed"),
    [
        ("Delete", "ROLLBACK_IN_PROGRESS", "true", True),
        ("Delete", "DELETE_IN_PROGRESS", "false", True),
        ("Delete", "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "false", True),
        ("Delete", "DELETE_IN_PROGRESS", "true", False),
        ("Delete", "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "true", False),
        ("Delete", "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", "false", False),
        ("Update", "ROLLBACK_IN_PROGRESS", "false", False),
    ],
)
def test_a_bucket_is_emptied_only_when_it_is_to_go(account, kind, status, keep, removed):
    s3, account.status = account.s3, status
    s3.create_bucket(Bucket="data")
    s3.put_object(Bucket="data", Key="plain", Body=b"")
    s3.put_bucket_versioning(Bucket="data", VersioningConfiguration={"Status": "Enabled"})
    s3.put_object(Bucket="data", Key="versioned", Body=b"")
    s3.delete_object(Bucket="data", Key="versioned")
    account.lifecycle.remove_bucket(request(kind, Bucket="data", Keep=keep))
    if removed:
        assert s3.list_buckets()["Buckets"] == []
    else:
        assert len(s3.list_object_versions(Bucket="data")["Versions"]) == 2


def test_winding_down_leaves_no_execution_wake_up_or_attached_policy(account):
    states, scheduler, iam = map(account.client, ("stepfunctions", "scheduler", "iam"))
    machine = states.create_state_machine(name="m", definition="{}", roleArn=ROLE)
    machine = machine["stateMachineArn"]
    states.start_execution(stateMachineArn=machine)
    scheduler.create_schedule_group(Name="group")
    for name in ("sweep", "tick"):
        scheduler.create_schedule(
            Name=name,
            GroupName="group",
            ScheduleExpression="rate(5 minutes)",
            FlexibleTimeWindow={"Mode": "OFF"},
            Target={"Arn": machine, "RoleArn": ROLE},
        )
    statement = {"Effect": "Allow", "Action": "execute-api:Invoke", "Resource": "*"}
    document = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    policy = iam.create_policy(PolicyName="p", PolicyDocument=document)["Policy"]["Arn"]
    iam.create_role(RoleName="erp", AssumeRolePolicyDocument="{}")
    iam.create_user(UserName="ann")
    iam.create_group(GroupName="team")
    iam.attach_role_policy(RoleName="erp", PolicyArn=policy)
    iam.attach_user_policy(UserName="ann", PolicyArn=policy)
    iam.attach_group_policy(GroupName="team", PolicyArn=policy)
    account.environment.update(TIDEGATE_MACHINE_ARN=machine, TIDEGATE_SCHEDULE_GROUP="group")

    # There is no such cluster, and that must hold nothing up.
    account.lifecycle.wind_down(request("Delete", Policies=[policy], Cluster="c"), lambda: None)

    [execution] = states.list_executions(stateMachineArn=machine)["executions"]
    assert execution["status"] == "ABORTED"
    assert [each["Name"] for each in scheduler.list_schedules()["Schedules"]] == ["sweep"]
    assert iam.get_policy(PolicyArn=policy)["Policy"]["AttachmentCount"] == 0


def test_a_container_is_stopped_and_waited_for_until_it_is_down(account):
    ecs = account.client("ecs")
    with Stubber(ecs) as answers:
        answers.add_response("list_tasks", {"taskArns": ["task"]})
        answers.add_response("stop_task", {})
        for status in ("DEPROVISIONING", "DEPROVISIONING", "STOPPED", "STOPPED"):
            answers.add_response("list_tasks", {"taskArns": []})
            answers.add_response("list_tasks", {"taskArns": ["task"]})
            answers.add_response("describe_tasks", {"tasks": [{"lastStatus": status}]})
        see_through([lambda: stop_containers(ecs, "cluster")], account.clock)
        answers.assert_no_pending_responses()
