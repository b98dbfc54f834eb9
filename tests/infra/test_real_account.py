"""What a real account would refuse or be left with, and no emulator shows."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.infra.projects import AWKWARD_PATTERN, full_plan
from tests.infra.templates import Template, listed, readable
from tests.infra.test_permissions import grants
from tidegate_infra.synth import add_stack

ARN = "arn:aws:sqs:eu-west-1:123456789012:"
# As commit 9492ab3 named the mapping of the queue `uploads`.
RELEASED_MAPPING = "TriggersMessagesc8bee8f19d65eb25803F3CF3"


class RefusingAws(BaseHTTPRequestHandler):
    """Refuses every call, and keeps what is meant for CloudFormation."""

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/answer":
            self.server.answers.append(json.loads(body))
        self.send_response(200 if self.path == "/answer" else 403)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


@pytest.fixture
def refusing():
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingAws) as server:
        server.answers, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def custom_resources(stack):
    return {name: each for name, each in stack.resources.items() if "Custom::" in each["Type"]}


def as_sent(value):
    if isinstance(value, bool):
        return str(value).lower()
    return readable(value) if not isinstance(value, str) else value


def request_of(stack, name, kind, url, folder):
    """Runs the function that stands behind a custom resource."""
    resource = stack.resources[name]
    function = stack.resources[resource["Properties"]["ServiceToken"]["Fn::GetAtt"][0]]
    function = readable(function["Properties"])
    if inline := function["Code"].get("ZipFile"):
        (folder / "index.py").write_text(inline)
    text = json.dumps({key: as_sent(value) for key, value in resource["Properties"].items()})
    event = {
        "RequestType": kind,
        "ResourceType": resource["Type"],
        "ResourceProperties": json.loads(text.replace("<", "").replace(">", "")),
        "ResponseURL": f"{url}/answer",
        "StackId": "arn:aws:cloudformation:eu-west-1:123456789012:stack/shop/1",
        **dict.fromkeys(("RequestId", "LogicalResourceId", "PhysicalResourceId"), name),
    }
    variables = function.get("Environment", {}).get("Variables", {})
    module = function["Handler"].removesuffix(".handler")
    context = "argparse.Namespace(log_stream_name='stream')"
    subprocess.run(
        [sys.executable, "-c", f"import argparse, {module}; {module}.handler({event}, {context})"],
        env={**os.environ, **variables, "AWS_ENDPOINT_URL": url},
        cwd=folder,
        check=True,
    )


@pytest.mark.slow
def test_every_custom_resource_is_deleted_though_aws_refuses_all_its_calls(
    scratch_stack, refusing, tmp_path
):
    stack = scratch_stack
    one_of_each = {each["Type"]: name for name, each in custom_resources(stack).items()}.values()
    with ThreadPoolExecutor() as threads:
        for name in one_of_each:
            threads.submit(request_of, stack, name, "Delete", refusing.url, tmp_path)
    answers = {each["LogicalResourceId"]: each["Status"] for each in refusing.answers}
    assert answers == dict.fromkeys(one_of_each, "SUCCESS")


def test_a_failed_first_deploy_retains_nothing(full_stack):
    policies = {each.get("DeletionPolicy") for each in full_stack.resources.values()}
    assert "RetainExceptOnCreate" in policies
    assert "Retain" not in policies


def test_the_registrar_is_never_called_after_cloudformation_has_given_up(stack):
    calls = stack.one("Lambda::EventInvokeConfig")
    assert (calls["FunctionName"], calls["MaximumRetryAttempts"]) == ("<ControlRegistrar>", 0)
    latest = calls["MaximumEventAgeInSeconds"] + stack.functions["registrar"]["Timeout"]
    assert latest < int(stack.one("Custom::TidegateRelease")["ServiceTimeout"])


def test_a_destroy_may_detach_each_policy_that_is_there_to_be_attached(full_stack):
    offered = {arn for key, arn in full_stack.outputs.items() if key.endswith("PolicyArn")}
    assert len(offered) == 4
    assert grants(full_stack, "registrar").get("iam:ListEntitiesForPolicy") == offered
    assert set(full_stack.one("Custom::TidegateRelease")["Policies"]) == offered
    statements = full_stack.statements(full_stack.functions["registrar"]["Role"])
    [detach] = (each for each in statements if "iam:DetachRolePolicy" in listed(each["Action"]))
    assert set(detach["Condition"]["ArnEquals"]["iam:PolicyARN"]) == offered


def test_a_destroy_may_stop_the_containers(full_stack):
    cluster = full_stack.one("ECS::Cluster")["ClusterName"]
    assert full_stack.one("Custom::TidegateRelease").get("Cluster") == cluster
    assert {"ecs:ListTasks", "ecs:StopTask"} <= set(grants(full_stack, "registrar"))


def test_a_pattern_reaches_the_template_as_it_was_written(full_stack):
    rules = full_stack.all("Events::Rule").values()
    [text] = (rule["EventPattern"] for rule in rules if rule.get("EventBusName") == "awkward")
    assert (json.loads(text) if isinstance(text, str) else text) == AWKWARD_PATTERN
    assert text.isascii()
    assert "{{" not in text


@pytest.mark.parametrize(
    ("key", "granted"),
    [
        ("売上/a.csv", True),
        ("été/📦/a.csv", True),
        ("売上高/a.csv", False),
        ("private/a.csv", False),
        ("ete/📦/a.csv", False),
    ],
)
def test_a_key_that_iam_cannot_spell_is_granted_as_narrowly_as_it_can_be(full_stack, key, granted):
    places = grants(full_stack, "worker-inside")["s3:PutObject"]
    assert max(map(ord, "".join(places))) <= 0xFF
    assert any(fnmatchcase(f"arn:aws:s3:::tokyo/{key}", each) for each in places) == granted


@pytest.mark.slow
def test_however_a_queue_is_written_an_update_never_maps_it_twice_to_one_target(shop, tmp_path):
    from aws_cdk import App

    plan = full_plan(shop)

    def mappings(number, *queues):
        app = App(outdir=str(tmp_path / str(number)))
        stack = add_stack(app, replace(plan, shape=replace(plan.shape, queues=queues)))
        app.synth()
        resources = Template(tmp_path / str(number) / stack.template_file).resources
        return {
            (found["EventSourceArn"], found["FunctionName"]): name
            for name, each in resources.items()
            if "sqs" in (found := readable(each.get("Properties", {}))).get("EventSourceArn", "")
        }

    by_name, by_arn = mappings(1, "uploads"), mappings(2, f"{ARN}uploads")
    assert by_name == by_arn
    assert list(by_name.values()) == [RELEASED_MAPPING]
    # These have the ids and the target that commit 9492ab3 gave to any queue written as an ARN.
    namesakes = mappings(3, f"{ARN}uploads", "arn:aws:sqs:eu-west-1:210987654321:uploads")
    assert {target for _, target in namesakes} == {"<ControlWatcher>"}
    assert len(set(namesakes.values())) == 2
    assert not namesakes.keys() & by_name.keys()
