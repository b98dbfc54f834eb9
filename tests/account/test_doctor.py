"""`tidegate doctor` on an emulator: an account that is ready, and then each cause planted in it."""

import json
import os
from contextlib import ExitStack
from dataclasses import replace

import boto3
import pytest
from botocore.stub import Stubber

from tests.e2e.harness import tidegate
from tidegate.model.watchers import EventPattern
from tidegate.settings import load_settings
from tidegate_cli.account.readiness import examine
from tidegate_cli.client.aws import Aws
from tidegate_cli.local import emulator, sandbox
from tidegate_cli.project.loading import load
from tidegate_infra.shape import shape_of

VERSION = "/cdk-bootstrap/hnb659fds/version"
ACCOUNT = "000000000000"
ASSETS = f"cdk-hnb659fds-assets-{ACCOUNT}-us-east-1"
DAGS = """\
from airflow.providers.amazon.aws.triggers.sqs import SqsSensorTrigger
from airflow.sdk import DAG, Asset, AssetWatcher, task

from tidegate import EventBridgeTrigger

triggers = [SqsSensorTrigger(sqs_queue="inbox"), EventBridgeTrigger({"source": ["a"]}, bus="erp")]
news = Asset("news", watchers=[AssetWatcher(f"w{n}", each) for n, each in enumerate(triggers)])

with DAG("all", schedule=news | Asset("s3://lake/in/", watch=True)):
    task(lambda: 1, task_id="small", outlets=[Asset("s3://reports/out/")])()
    task(lambda: 1, task_id="large", executor_config={"cpu": 4, "memory": "8Gi"})()
"""
SETTINGS = """\
stack = "shop"
alert_topic = "arn:aws:sns:us-east-1:{account}:{topic}"

[profiles.inside]
memory = {memory}
subnets = ["{subnet}"]
security_groups = ["{group}"]
"""


class Account:
    """Has all that the project names. What the emulator cannot be made to say is stubbed."""

    def __init__(self, url, project):
        self.url, self.project, self.aws = url, project, Aws.emulated(url)
        self.client = client = self.aws.client
        client("ssm").put_parameter(Name=VERSION, Value="30", Type="String")
        for bucket in (ASSETS, "lake", "reports"):
            client("s3").create_bucket(Bucket=bucket)
        client("events").create_event_bus(Name="erp")
        client("sqs").create_queue(QueueName="inbox")
        client("sns").create_topic(Name="alerts")
        self.named = {"account": ACCOUNT, "topic": "alerts", "memory": 1024, **self.network()}
        (project / "dags").mkdir()
        (project / "dags/all.py").write_text(DAGS)
        (project / "tidegate.toml").write_text(SETTINGS.format(**self.named))
        settings, loaded = load(project)
        assert loaded.release, loaded.errors
        self.release, self.shape = loaded.release, shape_of(project, settings, loaded.release)

    def network(self, way_out="nat"):
        ec2 = self.client("ec2")
        vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24")["Subnet"]["SubnetId"]
        group = ec2.create_security_group(VpcId=vpc, GroupName="g", Description="g")["GroupId"]
        table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
        ec2.associate_route_table(RouteTableId=table, SubnetId=subnet)
        if way_out == "nat":
            nat = ec2.create_nat_gateway(SubnetId=subnet, ConnectivityType="private")["NatGateway"]
            target = {"NatGatewayId": nat["NatGatewayId"]}
        else:
            gateway = ec2.create_internet_gateway()["InternetGateway"]
            target = {"GatewayId": gateway["InternetGatewayId"]}
        ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **target)
        return {"subnet": subnet, "group": group}

    def settings(self, **named):
        folder = self.project / "other"
        folder.mkdir(exist_ok=True)
        (folder / "tidegate.toml").write_text(SETTINGS.format(**self.named | named))
        return load_settings(folder)

    def findings(self, *, vcpus=4_000.0, stub=None, aws=None, **shape):
        """By check. `stub` is a service, and what it answers."""
        aws = aws or self.aws
        quota = ("service-quotas", [("get_service_quota", {"Quota": {"Value": vcpus}})])
        with ExitStack() as stubs:
            for service, answers in filter(None, [quota, stub]):
                stubber = stubs.enter_context(Stubber(aws.client(service)))
                for call, answer in answers:
                    if isinstance(answer, str):
                        stubber.add_client_error(call, answer)
                    else:
                        stubber.add_response(call, answer)
            found = examine(lambda: aws, self.project, replace(self.shape, **shape), self.release)
            return {each.check: each for each in found}

    def wrong(self, **planted):
        """The one finding that is not ok, in a line."""
        [one] = (each for each in self.findings(**planted).values() if each.status != "ok")
        assert one.remedy or one.status == "not made"
        return f"{one.check}, {one.status}: {one.detail} {one.remedy}"

    def doctor(self, *options, **variables):
        environment = dict(os.environ)
        sandbox.seal(environment, self.url)
        environment = {name: value for name, value in (environment | variables).items() if value}
        return tidegate("doctor", *options, cwd=self.project, env=environment)


@pytest.fixture(scope="module")
def account(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doctor")
    with emulator.launch(folder / "emulator.log") as running:
        running.wait_until_ready()
        yield Account(running.url, folder)


def concurrency(total, times=1):
    limit = {"ConcurrentExecutions": total, "UnreservedConcurrentExecutions": total}
    return [("get_account_settings", {"AccountLimit": limit})] * times


def test_a_ready_account_passes_every_check_that_the_emulator_can_answer(account):
    done = account.doctor("--json")

    assert done.returncode == 0, done.stdout + done.stderr
    checks = {each["check"]: each["status"] for each in json.loads(done.stdout)["checks"]}
    assert checks.pop("Fargate quota") == "not made"
    assert checks == dict.fromkeys(
        [
            *("project", "Node.js", "credentials", "region", "bootstrap", "stack shop"),
            *("Lambda concurrency", "Lambda memory", "bucket lake", "bucket reports", "bus erp"),
            *("queue inbox", "alert topic", "subnets of inside"),
        ],
        "ok",
    )


def test_without_credentials_it_fails_and_says_what_to_do(account):
    done = account.doctor(AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="")

    assert done.returncode == 1
    assert "credentials: Log in" in done.stdout
    assert "1 failed, 1 not made." in done.stdout


def test_it_only_reads(account):
    aws, calls = Aws.emulated(account.url), set()
    aws.session.events.register("before-call", lambda model, **_: calls.add(model.name))
    account.findings(aws=aws)
    assert len(calls) > 10
    assert [each for each in calls if not each.startswith(("Get", "Describe", "Head"))] == []


def test_no_region(account, monkeypatch):
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name)
    aws = Aws(boto3.Session(), endpoint_url=account.url)
    found = examine(lambda: aws, account.project, account.shape, account.release)
    assert [(each.check, each.status) for each in found] == [
        ("region", "failed"),
        ("the rest", "not made"),
    ]


def test_no_bootstrap_or_an_old_or_broken_one(account):
    ssm, s3 = account.client("ssm"), account.client("s3")
    ssm.delete_parameter(Name=VERSION)
    assert "bootstrap, failed: The account is not bootstrapped" in account.wrong()
    ssm.put_parameter(Name=VERSION, Value="4", Type="String")
    assert "bootstrap, failed: Its version is 4" in account.wrong()
    ssm.put_parameter(Name=VERSION, Value="30", Type="String", Overwrite=True)
    s3.delete_bucket(Bucket=ASSETS)
    assert "Delete the stack CDKToolkit" in account.wrong()
    s3.create_bucket(Bucket=ASSETS)


def test_a_stack_that_is_stuck(account):
    stack = {"StackName": "shop", "CreationTime": 0, "StackStatus": "UPDATE_ROLLBACK_FAILED"}
    stub = ("cloudformation", [("describe_stacks", {"Stacks": [stack]})])
    assert account.wrong(stub=stub).startswith("stack shop, failed: It is in UPDATE_ROLLBACK")


def test_little_concurrency(account):
    new = account.wrong(stub=("lambda", concurrency(10)))
    assert new.startswith("Lambda concurrency, warning: 10 concurrent executions, so 6 tasks")
    assert account.wrong(stub=("lambda", concurrency(2))).startswith("Lambda concurrency, failed")


def test_more_memory_than_a_new_account_allows(account):
    answers = [*concurrency(10), ("list_functions", {"Functions": []}), *concurrency(10)]
    large = account.settings(memory=4096)
    found = account.findings(settings=large, stub=("lambda", answers))["Lambda memory"]
    assert (found.status, "profiles.inside.memory" in found.remedy) == ("failed", True)
    assert account.wrong(settings=large).startswith("Lambda memory, not made")


def test_a_small_fargate_quota(account):
    assert account.wrong(vcpus=6.0).startswith("Fargate quota, warning: 6 vCPUs, which hold 1")
    assert account.wrong(vcpus=2.0).startswith("Fargate quota, failed")


def test_a_bucket_that_is_missing_or_far_away(account):
    missing = account.wrong(watched={"sales": ("",)})
    assert missing.startswith("bucket sales, failed")
    assert 'buckets = ["sales"]' in missing
    assert account.wrong(writable={"gone": ("*",)}).startswith("bucket gone, warning")
    where = {"LocationConstraint": "eu-west-1"}
    account.client("s3").create_bucket(Bucket="far", CreateBucketConfiguration=where)
    assert "Deploy to eu-west-1" in account.wrong(watched={"far": ("",)})


@pytest.mark.parametrize(("own", "status"), [([], "failed"), ([{"Name": "lake"}], "not made")])
def test_a_bucket_that_refuses_is_foreign_unless_the_account_lists_it(account, own, status):
    answers = [("head_bucket", {}), ("get_bucket_location", "AccessDenied")]
    answers += [("list_buckets", {"Buckets": own}), ("head_bucket", {})]
    assert account.wrong(stub=("s3", answers)).startswith(f"bucket lake, {status}")


@pytest.mark.parametrize(
    ("bus", "cause"),
    [
        ("gone", "no such bus"),
        (f"arn:aws:events:eu-west-1:{ACCOUNT}:event-bus/erp", "It is in eu-west-1"),
        ("arn:aws:events:us-east-1:123456789012:event-bus/erp", "in the account 123456789012"),
    ],
)
def test_a_bus_that_no_rule_can_be_put_on(account, bus, cause):
    wrong = account.wrong(patterns=(EventPattern(pattern="{}", bus=bus),))
    assert wrong.startswith(f"bus {bus}, failed")
    assert cause in wrong


def test_a_queue_that_is_missing_or_that_lambda_would_refuse(account):
    assert account.wrong(queues=("gone",)).startswith("queue gone, failed: There is no such")
    account.client("sqs").create_queue(QueueName="hasty", Attributes={"VisibilityTimeout": "5"})
    assert account.wrong(queues=("hasty",)).startswith("queue hasty, failed: Its visibility")


def test_a_missing_topic(account):
    assert account.wrong(settings=account.settings(topic="gone")).startswith("alert topic, failed")


def test_subnets_that_are_missing_apart_or_cut_off(account):
    def wrong(**named):
        return account.wrong(settings=account.settings(**named)).removeprefix("subnets of inside, ")

    public = account.network(way_out="internet")
    assert wrong(subnet="subnet-0123456789abcdef0").startswith("failed")
    assert wrong(subnet=public["subnet"]).startswith("failed: They are spread over")
    assert wrong(**public).startswith("warning: Nothing leads out")


def test_a_check_that_the_caller_may_not_make_is_not_made(account):
    iam = account.client("iam")
    iam.create_user(UserName="guest")
    key = iam.create_access_key(UserName="guest")["AccessKey"]
    session = boto3.Session(key["AccessKeyId"], key["SecretAccessKey"], region_name="us-east-1")

    found = account.findings(aws=Aws(session, endpoint_url=account.url))

    made = {check for check, each in found.items() if each.status != "not made"}
    # The emulator tells anyone the account's concurrency.
    assert made - {"Lambda concurrency"} == {
        "credentials",
        "region",
        "Lambda memory",
        "Fargate quota",
    }
    assert found["bootstrap"].detail == "You may not call GetParameter."
