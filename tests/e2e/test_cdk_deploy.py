"""The stock CDK command line, from the repository's root, against an emulator."""

import os

from tests.e2e.harness import EXAMPLE, REPOSITORY, START_SECONDS, Stack, tidegate
from tidegate_cli.aws import Aws
from tidegate_cli.local import emulator, sandbox
from tidegate_cli.local.keeper import kept
from tidegate_cli.target import Target

NAME = "tidegate-example"


def cdk(environment, *arguments):
    command = ["npx", "--no", "--", "cdk", *arguments, "--no-notices"]
    # Kept, so that a time-out ends Node too. What it prints shows when the test fails.
    with kept(command, cwd=REPOSITORY, env=environment) as process:
        assert process.wait(START_SECONDS) == 0


def test_after_cdk_deploy_an_upload_runs_the_consumer(tmp_path):
    # The emulator does not let the CDK's bootstrap roles do their work when it enforces roles.
    with emulator.launch(tmp_path / "emulator.log", enforce_roles=False) as aws:
        environment = os.environ | {
            "CDK_DISABLE_CLI_TELEMETRY": "true",
            "CDK_DISABLE_VERSION_CHECK": "true",
            "npm_config_update_notifier": "false",
        }
        sandbox.seal(environment, aws.url)
        environment["AWS_ENDPOINT_URL_S3"] = aws.url
        aws.wait_until_ready()
        outdir = str(tmp_path / "cdk.out")

        cdk(environment, "bootstrap", "--output", outdir)
        cdk(environment, "deploy", "--output", outdir, "--require-approval", "never")

        stack = Stack(NAME, aws.url, Target.deployed(Aws.emulated(aws.url), NAME).api)
        sales = EXAMPLE / "data/sales.csv"
        stack.put("sales", "incoming/boto3.csv", sales.read_bytes())
        stack.wait_for_runs("clean_sales", 1)

        done = tidegate("upload", sales, "s3://sales/incoming/", "--stack", NAME, env=environment)
        assert f"Using the stack {NAME}" in done.stderr
        stack.wait_for_runs("clean_sales", 2)
