"""Drives `tidegate dev` as a user would: a subprocess, HTTP and plain boto3."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.strictness import Strictness
from tidegate_cli.client.api import Api, route
from tidegate_cli.client.aws import Aws
from tidegate_cli.client.gateway import Gateway

REPOSITORY = Path(__file__).parents[2]
EXAMPLE = REPOSITORY / "examples"
GRAPHS = REPOSITORY / "tests/oracle/graphs.jsonl"
TIDEGATE = str(Path(sys.executable).with_name("tidegate"))
# The first start on a machine builds the bundles.
START_SECONDS = 240
# Building them is most of a first start, so projects share them. A build removes what its project
# does not need, so only those that take turns, in one process, may share.
BUNDLES = REPOSITORY / ".pytest_cache" / "bundles" / os.getenv("PYTEST_XDIST_WORKER", "gw0")
ENDED = ("success", "failed")


def tidegate(*arguments, **options):
    command = [TIDEGATE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=START_SECONDS, **options)


def client(service, endpoint_url):
    return Aws.of_user().session.client(service, endpoint_url=endpoint_url)


def wait_until(look, what, timeout=90, explain=str):
    """The first true value that `look` returns."""
    began = time.monotonic()
    while not (found := look()):
        waited = time.monotonic() - began
        if waited > timeout:
            pytest.fail(f"Waited {timeout} s for {what}.\n{explain()}", pytrace=False)
        # A look takes the processor from what it is waiting for.
        time.sleep(min(0.1 + waited / 10, 1))
    return found


class Stack:
    """A deployed stack. Without an endpoint, it is on AWS."""

    def __init__(self, name, endpoint_url, api):
        self.name = name
        self.endpoint_url = endpoint_url
        self.api = api
        self.s3 = self.client("s3")
        [described] = self.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
        self.outputs = {item["OutputKey"]: item["OutputValue"] for item in described["Outputs"]}
        self.buckets = json.loads(self.outputs["Buckets"])

    def client(self, service):
        return client(service, self.endpoint_url)

    def put(self, bucket, key, body=b"content"):
        self.s3.put_object(Bucket=self.buckets.get(bucket, bucket), Key=key, Body=body)

    def emit(self, asset_name, **extra):
        return self.api.post("/assets/events", {"asset_name": asset_name, "extra": extra})

    def trigger(self, dag_id, **body):
        return self.api.post(route("dags", dag_id, "dagRuns"), {"logical_date": None, **body})

    def runs(self, dag_id):
        """Oldest first."""
        runs = self.api.get(route("dags", dag_id, "dagRuns"), limit=100)["dag_runs"]
        return sorted(runs, key=lambda run: (run["run_after"], run["queued_at"]))

    def of_run(self, run, *segments):
        return self.api.get(route("dags", run["dag_id"], "dagRuns", run["dag_run_id"], *segments))

    def tasks(self, run):
        return {
            task["task_id"]: task for task in self.of_run(run, "taskInstances")["task_instances"]
        }

    def returned(self, run, task_id):
        return self.of_run(run, "taskInstances", task_id, "xcomEntries", "return_value")["value"]

    def log(self, run, task_id, try_number=1):
        lines = self.of_run(run, "taskInstances", task_id, "logs", try_number)["content"]
        return "\n".join(line["event"] for line in lines)

    def consumed(self, run):
        return self.of_run(run, "upstreamAssetEvents")["asset_events"]

    def events(self, asset_name):
        assets = self.api.get("/assets", name_pattern=asset_name)["assets"]
        [asset_id] = [asset["id"] for asset in assets if asset["name"] == asset_name]
        return self.api.get("/assets/events", asset_id=asset_id, limit=100)["asset_events"]

    def deliveries(self, event):
        found = self.api.get(route("assets", "events", event["id"], "deliveries"))["deliveries"]
        return {delivery["dag_id"]: delivery for delivery in found}

    def executions(self):
        pages = self.client("stepfunctions").get_paginator("list_executions")
        return pages.paginate(stateMachineArn=self.outputs["MachineArn"]).search("executions[]")

    def running_executions(self, prefix):
        named = (each for each in self.executions() if each["name"].startswith(prefix))
        return [each for each in named if each["status"] == "RUNNING"]

    def wait_until(self, look, what, timeout=90):
        return wait_until(look, what, timeout, self.function_logs)

    def wait_for_end(self, run, timeout=90):
        """The run as it ended."""

        def ended():
            now = self.of_run(run)
            return now["state"] in ENDED and now

        return self.wait_until(ended, f"a run of {run['dag_id']} to end", timeout)

    def wait_for_runs(self, dag_id, count, state="success", timeout=90):
        """Wait until `count` runs have ended. There must be no more, and all in `state`."""

        def ended():
            runs = self.runs(dag_id)
            return sum(run["state"] in ENDED for run in runs) >= count and runs

        runs = self.wait_until(ended, f"{count} runs of {dag_id} to end", timeout)
        assert [run["state"] for run in runs] == [state] * count, self.function_logs()
        return runs

    def function_logs(self, lines=25):
        """The last lines that each function wrote."""
        logs = self.client("logs")
        report = []
        # A real account holds others' logs too.
        ours = {} if self.endpoint_url else {"logGroupNamePrefix": self.name}
        for group in logs.describe_log_groups(**ours)["logGroups"]:
            pages = logs.get_paginator("filter_log_events").paginate(
                logGroupName=group["logGroupName"]
            )
            written = [
                event["message"].rstrip()[:2000]
                for event in pages.search("events[]")
                if not event["message"].startswith(("START ", "END ", "REPORT "))
            ]
            report += [f"--- {group['logGroupName']}", *written[-lines:]]
        return "\n".join(report)


class Dev:
    """A running `tidegate dev`."""

    def __init__(self, project, process, transcript):
        self.project = project
        self.process = process
        self.file = project / ".tidegate" / "dev.json"
        self.output = transcript.read_text

    def wait_until_ready(self):
        wait_until(
            lambda: self.file.exists() or self.process.poll() is not None,
            "tidegate dev to start",
            START_SECONDS,
            self.output,
        )
        assert self.process.poll() is None, self.output()
        addresses = json.loads(self.file.read_text())
        self.api_url = addresses["api_url"]
        api = Api(Gateway(self.api_url))
        self.stack = Stack(addresses["stack"], addresses["aws_endpoint_url"], api)

    def wait_until(self, look, what, timeout=90):
        return wait_until(look, what, timeout, self.output)

    def edit(self, change, expected="Reloaded"):
        """Make a change to the project, and wait for `dev` to take it or refuse it."""
        before = len(self.output())
        change()
        outcome = self.wait_until(
            lambda: re.search("Reloaded|last good version", self.output()[before:]),
            "a reload",
            START_SECONDS,
        )
        assert outcome[0] == expected, self.output()


def share_bundles(project):
    link = project / ".tidegate" / "bundles"
    if not link.exists():
        BUNDLES.mkdir(parents=True, exist_ok=True)
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(BUNDLES)


@contextmanager
def unwatched_dev(project, *options, variables=()):
    """As a user runs it. Benchmarks take this, since checking each request takes time."""
    share_bundles(project)
    transcript, environment = project / "dev.out", os.environ | dict(variables)
    command = [TIDEGATE, "dev", "--project", project, "--port", "0", *options]
    with (
        transcript.open("w") as stream,
        subprocess.Popen(command, stdout=stream, stderr=stream, env=environment) as process,
    ):
        try:
            dev = Dev(project, process, transcript)
            dev.wait_until_ready()
            yield dev
        finally:
            process.terminate()


@contextmanager
def running_dev(project, *options):
    """At its end, every request of `dev` and of the stack must have been one that AWS takes."""
    (project / ".tidegate").mkdir(exist_ok=True)
    strictness = Strictness(project / ".tidegate" / "requests")
    with unwatched_dev(project, *options, variables=strictness.environment) as dev:
        dev.strictness = strictness
        yield dev
    assert strictness.violations == []
