"""An empty account on an emulator, which the stock CDK command line deploys a project to."""

import os
import shutil
from contextlib import contextmanager

from tests.e2e.account import cdk
from tests.e2e.harness import EXAMPLE, Stack, share_bundles, tidegate
from tidegate_cli.client.aws import Aws
from tidegate_cli.client.target import Target
from tidegate_cli.local import emulator, sandbox

NAME = "tidegate-example"
PARKED = """\
from tidegate import DAG
from tidegate.sensors import SignalSensor

with DAG("parked"):
    SignalSensor(task_id="wait", name="go-{{ run_id }}")
"""


class CdkAccount:
    """Its project is the example, and a DAG that waits for a signal."""

    def __init__(self, url, folder):
        self.url, self.aws = url, Aws.emulated(url)
        self.project, self.assembly = folder / "project", folder / "cdk.out"
        shutil.copytree(EXAMPLE, self.project, ignore=shutil.ignore_patterns(".tidegate"))
        (self.project / "dags/parked.py").write_text(PARKED)
        share_bundles(self.project)

    def synthesize(self, *options):
        context = ("-c", f"project={self.project}", "--output", self.assembly)
        cdk(self.url, "synth", "--quiet", *context, *options)

    def cdk(self, *arguments):
        cdk(self.url, *arguments, "--app", self.assembly)

    def deploy(self):
        self.cdk("deploy", "--require-approval", "never")
        return Stack(NAME, self.url, Target.deployed(self.aws, NAME).api)

    def tidegate(self, *arguments):
        environment = dict(os.environ)
        sandbox.seal(environment, self.url)
        return tidegate(*arguments, cwd=self.project, env=environment)

    def park(self, stack, run_id):
        run = stack.trigger("parked", dag_run_id=run_id)
        stack.wait_until(lambda: stack.tasks(run)["wait"]["state"] == "deferred", "the wait")
        return run

    def destroy_while_in_use(self, stack):
        """A sensor must be parked. The emulator would delete its machine without a word."""
        iam, states = self.aws.client("iam"), self.aws.client("stepfunctions")
        iam.create_user(UserName="ann")
        iam.attach_user_policy(UserName="ann", PolicyArn=stack.outputs["OperatorPolicyArn"])
        [parked] = stack.running_executions("parked")

        self.cdk("destroy", "--force")

        assert self.aws.describe_stack(NAME) is None
        assert states.describe_execution(executionArn=parked["executionArn"])["status"] == "ABORTED"
        assert iam.list_attached_user_policies(UserName="ann")["AttachedPolicies"] == []
        assert self.aws.client("scheduler").list_schedules()["Schedules"] == []
        assert self.aws.client("lambda").list_functions()["Functions"] == []
        assert self.aws.client("dynamodb").list_tables()["TableNames"] == [stack.outputs["Table"]]
        assert stack.s3.list_objects_v2(Bucket=stack.buckets["sales"])["KeyCount"]


@contextmanager
def empty_account(folder):
    # The emulator does not let the CDK's bootstrap roles do their work when it enforces roles.
    with emulator.launch(folder / "emulator.log", enforce_roles=False) as running:
        running.wait_until_ready()
        yield CdkAccount(running.url, folder)
