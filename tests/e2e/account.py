"""A stack that the stock CDK command line deploys, as it would for a user."""

import os
import re
import secrets
from contextlib import contextmanager

import pytest

from tests.e2e.harness import REPOSITORY, Stack, share_bundles
from tidegate_cli.client.aws import Aws
from tidegate_cli.client.target import Target
from tidegate_cli.local import sandbox
from tidegate_cli.local.keeper import kept

CDK_SECONDS = 1800


def cdk(endpoint_url, *arguments):
    """From the repository's root. Without an endpoint, it goes where the environment says."""
    environment = os.environ | {
        "CDK_DISABLE_CLI_TELEMETRY": "true",
        "CDK_DISABLE_VERSION_CHECK": "true",
        "npm_config_update_notifier": "false",
    }
    if endpoint_url:
        sandbox.seal(environment, endpoint_url)
        environment["AWS_ENDPOINT_URL_S3"] = endpoint_url
    command = ["npx", "--no", "--", "cdk", *map(str, arguments), "--no-notices"]
    # Kept, so that a time-out ends Node too. What it prints shows when a test fails.
    with kept(command, cwd=REPOSITORY, env=environment) as process:
        assert process.wait(CDK_SECONDS) == 0


@contextmanager
def deployed_to_account(project, account, endpoint_url):
    """Under a new name, and destroyed with all its data. A real account must be bootstrapped."""
    aws = Aws.emulated(endpoint_url) if endpoint_url else Aws.of_user()
    if (actual := aws.client("sts").get_caller_identity()["Account"]) != account:
        pytest.exit(f"The credentials are for the account {actual}, not {account}.")
    name = f"tidegate-e2e-{secrets.token_hex(4)}"
    settings = project / "tidegate.toml"
    own = f'stack = "{name}"\nkeep_data = false'
    settings.write_text(re.sub(r"(?m)^stack = .*$", own, settings.read_text(), count=1))
    share_bundles(project)
    assembly = project / "cdk.out"
    cdk(endpoint_url, "synth", "--quiet", "-c", f"project={project}", "--output", assembly)
    if endpoint_url:
        cdk(endpoint_url, "bootstrap", "--app", assembly)
    try:
        cdk(endpoint_url, "deploy", "--app", assembly, "--require-approval", "never")
        yield Stack(name, endpoint_url, Target.deployed(aws, name).api)
    finally:
        cdk(endpoint_url, "destroy", "--app", assembly, "--force")
