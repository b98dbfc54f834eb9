"""The engine is moto's, or LocalStack's where `make test-localstack` names its Python."""

import json
import os
from uuid import uuid4

import boto3
import pytest
from moto import mock_aws

pytest.register_assert_rewrite("tests.engines.rig")

from tests.adapters.conftest import table  # noqa: E402, F401
from tests.engines.engines import localstack_engine, moto_engine  # noqa: E402
from tests.engines.rig import LambdaServer, Rig  # noqa: E402
from tidegate.aws.clients import client  # noqa: E402
from tidegate.testing.deployment import environment  # noqa: E402
from tidegate_functions import worker  # noqa: E402
from tidegate_functions.environment import services  # noqa: E402
from tidegate_infra.definition import definition  # noqa: E402

ROLE = "arn:aws:iam::123456789012:role/any"
RUNNER = "arn:aws:lambda:us-east-1:123456789012:function:runner"


@pytest.fixture(scope="module")
def lambda_server():
    with LambdaServer() as server:
        yield server


@pytest.fixture(scope="module")
def endpoints(lambda_server, tmp_path_factory):
    if python := os.environ.get("TIDEGATE_TEST_LOCALSTACK_PYTHON"):
        engine = localstack_engine(lambda_server.url, python, tmp_path_factory.mktemp("localstack"))
    else:
        engine = moto_engine(lambda_server.url)
    with engine as variables:
        yield variables


@pytest.fixture
def aws(endpoints):
    config = {"stepfunctions": {"execute_state_machine": True}}
    with environment(endpoints), mock_aws(config=config):
        yield


def _cold_start():
    for kept in (client, services, worker._worker):
        kept.cache_clear()


@pytest.fixture
def rig(lambda_server, table):  # noqa: F811
    machine = boto3.client("stepfunctions").create_state_machine(
        name=uuid4().hex, definition=json.dumps(definition(RUNNER)), roleArn=ROLE
    )["stateMachineArn"]
    boto3.client("s3").create_bucket(Bucket="bucket")
    variables = {
        "TIDEGATE_STACK": "stack",
        "TIDEGATE_TABLE": table,
        "TIDEGATE_BUCKET": "bucket",
        "TIDEGATE_BUCKETS": "{}",
        "TIDEGATE_MACHINE_ARN": machine,
        "TIDEGATE_WORKER_PREFIX": "worker-",
        "TIDEGATE_SECRETS_PREFIX": "/tidegate/stack",
        "TIDEGATE_SCHEDULE_GROUP": "default",
        "TIDEGATE_SCHEDULER_ARN": RUNNER.replace("runner", "scheduler"),
        "TIDEGATE_WAKE_ROLE_ARN": ROLE,
        "TIDEGATE_DEAD_LETTER_ARN": "arn:aws:sqs:us-east-1:123456789012:dead",
        "TIDEGATE_ALERT_TOPIC_ARN": boto3.client("sns").create_topic(Name="alerts")["TopicArn"],
    }
    with environment(variables):
        _cold_start()
        rig = Rig(lambda_server, table, machine)
        yield rig
        # After a failure, they would go on to call the next test's functions.
        for execution in rig.executions():
            if execution["status"] == "RUNNING":
                rig.states.stop_execution(executionArn=execution["executionArn"])
        _cold_start()
