"""The stock CDK command line, from the repository's root, against an emulator."""

import os
import subprocess

from tests.e2e.harness import EXAMPLE, REPOSITORY, START_SECONDS, Stack, tidegate
from tidegate_cli.aws import Aws
from tidegate_cli.local import emulator, sandbox
from tidegate_cli.target import Target

NAME = "tidegate-example"


def cdk(environment, *arguments):
    done = subprocess.run(
        ["npx", "--no", "--", "cdk", *arguments, "--no-notices"],
        cwd=REPOSITORY,
        env=environment,
        capture_output=True,
        text=True,
        timeout=START_SECONDS,
    )
    assert done.returncode == 0, done.stdout + done.stderr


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
