"""What ECS is asked for, checked against its API's model, and what its answers come to."""

import json
from functools import partial

import boto3
import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.stub import Stubber

from tests.support.world import World, dag, task
from tidegate import limits
from tidegate.aws.containers import Containers
from tidegate.executors.bootstrap import signed_headers
from tidegate.model.manifest import Placement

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


def refused_until_told(fargate, refuse):
    """A world whose container task meets the real adapter, and ECS's refusal, each time."""
    world = World(dag("d", task("work", placement=Placement(executor="container"))))
    world.refusing, start = True, world.workers.dispatch

    def dispatch(*request):
        if not world.refusing:
            return start(*request)
        refuse()
        return fargate.containers.start(*request)

    world.workers.dispatch = dispatch
    return world, world.trigger("d")


def failure(fargate, reason):
    answer = {"tasks": [], "failures": [{"reason": reason}]}
    return partial(fargate.answers.add_response, "run_task", answer)


def test_a_failure_in_a_successful_reply_fails_the_try_with_its_reason(fargate):
    world, run = refused_until_told(fargate, failure(fargate, "ATTRIBUTE"))
    assert world.latest(run).state == "failed"
    assert "ATTRIBUTE" in world.instance(run, "work").error


@pytest.mark.parametrize(
    ("reason", "waiting_for"),
    [
        ("You've reached the limit on the number of vCPUs you can run concurrently", "quota"),
        ("Capacity is unavailable at this time.", "capacity"),
    ],
)
def test_a_full_fargate_is_asked_every_few_minutes_and_the_task_says_so(
    fargate, reason, waiting_for
):
    # The runner does not raise, or this would: its errors sound an alarm.
    world, run = refused_until_told(fargate, failure(fargate, reason))
    world.pass_time(hours=2)
    assert 24 < len(fargate.requests) < 45
    assert waiting_for in world.instance(run, "work").waiting_for
    world.refusing = False
    world.pass_time(minutes=6)
    instance = world.instance(run, "work")
    assert (instance.state, instance.try_number) == ("success", 1)


@pytest.mark.parametrize("code", ["ServerException", "ThrottlingException"])
def test_a_passing_error_of_ecs_uses_no_retry(fargate, code):
    refuse = partial(fargate.answers.add_client_error, "run_task", code)
    world, run = refused_until_told(fargate, refuse)
    world.pass_time(minutes=3)
    world.refusing = False
    world.pass_time(minutes=6)
    assert world.latest(run).state == "success"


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
