"""`tidegate verify` on an emulator that enforces the roles: a sound stack, then a broken one.

A sound tick takes minutes, and is left to `tests/install/test_update.py`.
"""

import json
import os
import signal
import subprocess
import time
from urllib.parse import quote_plus

import pytest

from tests.e2e.harness import TIDEGATE, running_dev, tidegate
from tidegate.model.probes import PREFIX
from tidegate_cli.account.deployed import Deployed
from tidegate_cli.account.verification import verify
from tidegate_cli.client.api import route
from tidegate_cli.client.aws import Aws
from tidegate_cli.client.target import Target
from tidegate_cli.commands.verify import Check

pytestmark = pytest.mark.slow

SETTINGS = 'stack = "verified"\nbuckets = ["sales"]\n[profiles.big]\nmemory = 2048\n'
DAGS = """\
from tidegate import DAG, Asset, AssetWatcher, EventBridgeTrigger, task

anything = AssetWatcher("w", EventBridgeTrigger({"detail-type": ["Probe", "Invoice"]}))
news = Asset("news", watchers=[anything])

with DAG("own", schedule=news | Asset("s3://sales/", watch=True)):
    task(lambda: 1, task_id="large", executor="container")()
    task(lambda: 1, task_id="remote", executor="queue")()
"""


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    project = tmp_path_factory.mktemp("verified")
    (project / "dags").mkdir()
    (project / "dags/own.py").write_text(DAGS)
    (project / "tidegate.toml").write_text(SETTINGS)
    with running_dev(project) as dev:
        yield dev


@pytest.fixture(autouse=True)
def nothing_is_left_or_changed(dev):
    def contents():
        stack, events = dev.stack, dev.stack.client("events")
        items = stack.client("dynamodb").scan(TableName=stack.outputs["Table"])["Items"]
        objects = stack.s3.list_objects_v2(Bucket=stack.outputs["Bucket"])["Contents"]
        return {
            # A pool's item is made by the first task that ever runs.
            "items": {
                (item["pk"]["S"], item["sk"]["S"]): json.loads(item["body"]["S"]) | {"version": 0}
                for item in items
                if item["kind"]["S"] != "pool"
            },
            "objects": [each["Key"] for each in objects if PREFIX in each["Key"]],
            "buckets": [each["Name"] for each in stack.s3.list_buckets()["Buckets"]],
            "rules": [each["Name"] for each in events.list_rules()["Rules"]],
            "buses": [each["Name"] for each in events.list_event_buses()["EventBuses"]],
            "schedules": stack.client("scheduler").list_schedules(NamePrefix=PREFIX)["Schedules"],
            "executions": stack.running_executions(""),
            "workers": [pool["occupied_slots"] for pool in stack.api.get("/pools")["pools"]],
        }

    before = contents()
    yield
    assert contents() == before


def verified(dev, checks, hooks, patient):
    """`hooks` are called on the events of botocore that they name."""
    aws = Aws.emulated(dev.stack.endpoint_url)
    for event, hook in hooks.items():
        aws.session.events.register(event, hook)
    stack = Deployed(Target(aws, aws.stack(dev.stack.name), dev.stack.api))
    deadline = time.monotonic() + 240
    found = verify(stack, checks, lambda now: time.monotonic() < deadline and patient(lines(now)))
    return lines(found)


def lines(findings):
    return {each.check: f"{each.status}: {each.detail}" for each in findings}


def test_a_sound_stack_passes_with_its_latencies(dev):
    command = [TIDEGATE, "worker", "--project", dev.project]
    strict = os.environ | dev.strictness.environment
    with subprocess.Popen(command) as worker:
        try:
            done = tidegate("verify", "--skip", "tick", "--json", cwd=dev.project, env=strict)
        finally:
            worker.terminate()

    assert done.returncode == 0, done.stdout + done.stderr
    checks = {each["check"]: each for each in json.loads(done.stdout)["checks"]}
    assert {each["status"] for each in checks.values()} == {"ok"}
    assert [name for name, each in checks.items() if each["seconds"] is not None] == [
        *("upload", "event", "parallel", "chain"),
        *("lambda big", "lambda default", "container default", "queue default"),
    ]
    assert checks["chain"]["seconds"] > 0


def test_a_key_that_arrives_encoded_is_found(dev):
    def encode(params, **_):
        params["Key"] = quote_plus(params["Key"], safe="/")

    found = verified(dev, {"upload"}, {"provide-client-params.s3.PutObject": encode}, bool)

    assert found["upload"] == "failed: The key 'a b+c=d.csv' arrived as 'a+b%2Bc%3Dd.csv'."


def test_ctrl_c_removes_the_probe(dev):
    command = [TIDEGATE, "verify", "--only", "tick", "--only", "queue", "--only", "chain"]
    with subprocess.Popen(command, cwd=dev.project, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("Waiting for") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130


def test_each_check_fails_when_its_cause_is_planted(dev):
    stack = dev.stack
    functions, iam, events = map(stack.client, ("lambda", "iam", "events"))
    named = {each["FunctionName"]: each for each in functions.list_functions()["Functions"]}
    roles = {each["Description"].split()[-1]: each["Role"] for each in named.values()}
    refused = {
        "watcher": ["dynamodb:PutItem"],
        "scheduler": ["scheduler:CreateSchedule", "states:SendTaskSuccess"],
        "runner": ["ecs:RunTask", "states:SendTaskSuccess"],
    }
    for function, actions in refused.items():
        deny = {"Effect": "Deny", "Action": actions, "Resource": "*"}
        iam.put_role_policy(
            RoleName=roles[function].rpartition("/")[2],
            PolicyName="planted",
            PolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [deny]}),
        )
    [big] = (name for name in named if name.endswith("-worker-big"))
    functions.put_function_concurrency(FunctionName=big, ReservedConcurrentExecutions=0)
    [rule] = (each["Name"] for each in events.list_rules()["Rules"] if "-s3-" in each["Name"])
    events.disable_rule(Name=rule)
    stack.client("sqs").send_message(QueueUrl=stack.outputs["DeadLetterQueueUrl"], MessageBody="x")

    def cut_the_chain(**_):
        stack.api.patch(route("dags", f"{PREFIX}chain-4"), {"is_paused": True})

    def as_a_new_account(parsed, **_):
        parsed["AccountLimit"].update(ConcurrentExecutions=4, UnreservedConcurrentExecutions=4)

    hooks = {
        "before-call.s3.CreateBucket": cut_the_chain,
        "after-call.lambda.GetAccountSettings": as_a_new_account,
    }
    expected = {
        "wiring": f"failed: Switched off: the rule {rule}.",
        "concurrency": "failed: 4 concurrent executions",
        "dead-letters": "warning: 1 could not be delivered.",
        "upload": "failed: No upload became an asset event.",
        "event": "failed: No event became an asset event.",
        "tick": "failed: No schedule was made for its tick.",
        "parallel": "failed: The run has ended, and its execution is RUNNING.",
        "chain": "failed: Only 3 of 20 DAGs ran.",
        "lambda big": "failed: Its task has not ended, and waits for",
        "lambda default": "ok",
        "container default": "failed: Its task failed: AWS did not start the worker.",
        "queue default": "failed: Its task has not ended.",
        "clean-up": "ok",
    }
    settled = []

    def until_stuck_for_ten_looks(waiting):
        stuck = all(
            line.startswith(expected[name]) and name not in ("lambda default", "container default")
            for name, line in waiting.items()
        )
        settled.append(stuck)
        return settled[-10:] != [True] * 10

    found = verified(dev, set(Check), hooks, until_stuck_for_ten_looks)

    assert {name: found[name][: len(start)] for name, start in expected.items()} == expected, found
