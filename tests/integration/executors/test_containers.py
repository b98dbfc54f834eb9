"""What ECS is asked for, checked against its API's model, and what its answers come to."""

import json

import boto3
import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.stub import Stubber

from tidegate import limits
from tidegate.aws.containers import Containers
from tidegate.control.execution.outcomes import was_throttled
from tidegate.errors import Refused
from tidegate.executors.bootstrap import signed_headers
from tidegate.model.manifest import Placement
from tidegate.model.strands import Crash

LARGEST = Placement(executor="container", cpu=16384, memory=122880)
STARTED = {"tasks": [{"taskArn": "started"}], "failures": []}


class Fargate:
    def __init__(self):
        ecs = boto3.Session("test", "test", region_name="us-east-1").client("ecs")
        self.answers, self.requests, self.objects = Stubber(ecs), [], {}
        self.answers.activate()
        ecs.meta.events.register("provide-client-params.ecs", self._record)
        self.containers = Containers("shop-", {"default": {"subnets": ["s"]}}, self, lambda _: ecs)

    def _record(self, params, **_):
        self.requests.append(params)

    def put(self, key, content):
        self.objects[key] = content

    def start(self, answer=STARTED, order=None, name="one"):
        self.answers.add_response("run_task", answer)
        return self.containers.start(LARGEST, order or {}, "t" * 2048, name)


@pytest.fixture
def fargate():
    return Fargate()


def test_the_overrides_fit_with_the_longest_ids_and_token(fargate):
    order = dict.fromkeys(("dag_id", "run_id", "task_id"), "𝔸" * limits.ID_CHARS)  # noqa: RUF001
    order["memory"] = {"text": '"' * limits.INLINE_XCOM_BYTES}
    assert fargate.start(order=order, name="n" * 90) == "started"
    [request] = fargate.requests
    overrides = request["overrides"]
    assert len(json.dumps(overrides)) <= limits.CONTAINER_OVERRIDES_CHARS
    assert (overrides["cpu"], overrides["memory"]) == ("16384", "122880")
    key = overrides["containerOverrides"][0]["environment"][0]["value"]
    assert json.loads(fargate.objects[key]) == order
    assert len(request["clientToken"]) <= 64


def test_a_repeated_dispatch_is_the_same_request_and_another_try_is_not(fargate):
    for name in ("one", "one", "two"):
        fargate.start(name=name)
    first, repeat, other = fargate.requests
    assert repeat == first
    assert other["clientToken"] != first["clientToken"]


def test_a_failure_in_a_successful_reply_is_raised_with_its_reason(fargate):
    with pytest.raises(Refused, match="did not start the container: ATTRIBUTE"):
        fargate.start({"tasks": [], "failures": [{"reason": "ATTRIBUTE"}]})


def test_having_no_room_reaches_the_runner_as_a_throttle(fargate):
    full = {"tasks": [], "failures": [{"reason": "Capacity is unavailable at this time."}]}
    with pytest.raises(Exception, match="Capacity") as raised:
        fargate.start(full)
    assert was_throttled(Crash(Error=raised.typename, Cause=str(raised.value)))


@pytest.mark.parametrize(
    ("tasks", "why"),
    [
        ([{"lastStatus": "PROVISIONING"}], None),
        ([], "Its container has stopped, and ECS no longer knows why."),
        (
            [{"lastStatus": "STOPPED", "containers": [{"reason": "OutOfMemory", "exitCode": 137}]}],
            "Its container stopped: OutOfMemory; status 137",
        ),
    ],
)
def test_a_stopped_container_says_why(fargate, tasks, why):
    fargate.answers.add_response("describe_tasks", {"tasks": tasks})
    assert fargate.containers.why_stopped("arn") == why


def test_stopping_a_container_that_is_gone_does_nothing_and_other_errors_are_raised(fargate):
    gone = "The referenced task was not found."
    fargate.answers.add_client_error("stop_task", "InvalidParameterException", gone)
    fargate.answers.add_client_error("stop_task", "ServerException", "Try again.")
    fargate.containers.stop("arn")
    with pytest.raises(Exception, match="Try again"):
        fargate.containers.stop("arn")


def test_the_bootstrap_signs_a_request_as_botocore_does():
    request = AWSRequest("GET", "https://s3.eu-west-1.amazonaws.com/assets/0123.zip")
    S3SigV4Auth(Credentials("id", "secret", "session"), "s3", "eu-west-1").add_auth(request)
    keys = {"AccessKeyId": "id", "SecretAccessKey": "secret", "Token": "session"}
    ours = signed_headers(request.url, keys, "eu-west-1", request.headers["X-Amz-Date"])
    assert ours["authorization"] == request.headers["Authorization"]
