"""The stock CDK command line, from the repository's root, against an emulator."""

import os

import pytest

from tests.e2e.account import cdk
from tests.e2e.harness import EXAMPLE, Stack, tidegate
from tidegate_cli.client.aws import Aws
from tidegate_cli.client.target import Target
from tidegate_cli.local import emulator, sandbox

pytestmark = pytest.mark.slow

NAME = "tidegate-example"


def test_after_cdk_deploy_an_upload_runs_the_consumer(tmp_path):
    # The emulator does not let the CDK's bootstrap roles do their work when it enforces roles.
    with emulator.launch(tmp_path / "emulator.log", enforce_roles=False) as aws:
        environment = dict(os.environ)
        sandbox.seal(environment, aws.url)
        aws.wait_until_ready()
        outdir = str(tmp_path / "cdk.out")

        cdk(aws.url, "bootstrap", "--output", outdir)
        cdk(aws.url, "deploy", "--output", outdir, "--require-approval", "never")

        stack = Stack(NAME, aws.url, Target.deployed(Aws.emulated(aws.url), NAME).api)
        sales = EXAMPLE / "data/sales.csv"
        stack.put("sales", "incoming/boto3.csv", sales.read_bytes())
        stack.wait_for_runs("clean_sales", 1)

        done = tidegate("upload", sales, "s3://sales/incoming/", "--stack", NAME, env=environment)
        assert f"Using the stack {NAME}" in done.stderr
        stack.wait_for_runs("clean_sales", 2)
