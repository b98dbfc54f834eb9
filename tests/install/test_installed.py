"""Tidegate as a user gets it: installed by pip, in an empty folder, with no checkout to lean on."""

import json
import os
import sys

import pytest

from tests.e2e.harness import REPOSITORY, START_SECONDS, Dev, Stack
from tidegate_cli.client.aws import Aws
from tidegate_cli.client.target import Target
from tidegate_cli.local import emulator, sandbox
from tidegate_cli.local.keeper import kept

INSTALL_SECONDS = 900
CDK = json.loads((REPOSITORY / "package.json").read_text())["devDependencies"]["aws-cdk"]


class User:
    """Someone with a new virtual environment, which is activated, and an empty cache."""

    def __init__(self, home):
        self.home = home
        self.environment = os.environ | {
            "PATH": f"{home / 'venv/bin'}{os.pathsep}{os.environ['PATH']}",
            "XDG_CACHE_HOME": str(home / "cache"),
            "CDK_DISABLE_CLI_TELEMETRY": "true",
        }
        self.environment.pop("PYTHONPATH", None)

    def run(self, *command, cwd=None, timeout=START_SECONDS, env=None):
        """What it printed."""
        transcript = self.home / "transcript"
        options = {"cwd": cwd or self.home, "env": env or self.environment}
        with (
            transcript.open("w") as stream,
            kept(list(map(str, command)), stdout=stream, stderr=stream, **options) as process,
        ):
            assert process.wait(timeout) == 0, transcript.read_text()
        return transcript.read_text()


@pytest.fixture(scope="module", params=["wheel", "git"])
def user(request, tmp_path_factory):
    """From git, it is the last commit that is installed."""
    user = User(tmp_path_factory.mktemp(request.param))
    user.run(sys.executable, "-m", "venv", "venv")
    # The pip that comes with Python 3.11 refuses a git URL with no host.
    source = REPOSITORY.as_uri().replace("file://", "git+file://localhost")
    if request.param == "wheel":
        user.run("pip", "wheel", "--no-deps", "--wheel-dir", "dist", REPOSITORY)
        [wheel] = user.home.glob("dist/*.whl")
        source = wheel.as_uri()
    # Downloads may come from the caches that this machine has.
    user.run(
        *(user.home / "venv/bin/pip", "install", f"tidegate[local] @ {source}"),
        env=dict(os.environ),
        timeout=INSTALL_SECONDS,
    )
    return user


@pytest.fixture(scope="module")
def project(user):
    user.run("tidegate", "init", "shop")
    return user.home / "shop"


def test_the_demo_runs_to_its_end(user):
    assert "The backfill is complete" in user.run("tidegate", "demo")


def test_dev_runs_the_project_that_init_wrote_and_tells_of_its_runs(user, project):
    transcript = user.home / "dev.out"
    options = {"cwd": project, "env": user.environment}
    with (
        transcript.open("w") as stream,
        kept(
            ["tidegate", "dev", "--port", "0"], stdout=stream, stderr=stream, **options
        ) as process,
    ):
        dev = Dev(project, process, transcript)
        dev.wait_until_ready()

        user.run("tidegate", "dags", "trigger", "count_orders", "--wait", cwd=project)

        dev.wait_until(lambda: "report_orders succeeded" in dev.output(), "the consumer's line")


def test_the_cdk_deploys_the_project_that_init_wrote(user, project):
    # The emulator does not let the CDK's bootstrap roles do their work when it enforces roles.
    with emulator.launch(user.home / "emulator.log", enforce_roles=False) as aws:
        environment = dict(user.environment)
        sandbox.seal(environment, aws.url)
        environment["AWS_ENDPOINT_URL_S3"] = aws.url
        aws.wait_until_ready()

        for arguments in (["bootstrap"], ["deploy", "--require-approval", "never"]):
            cdk = ["npx", "--yes", f"cdk@{CDK}", *arguments, "--no-notices"]
            user.run(*cdk, cwd=project, env=environment)

        stack = Stack("shop", aws.url, Target.deployed(Aws.emulated(aws.url), "shop").api)
        trigger = ["tidegate", "dags", "trigger", "count_orders", "--wait", "--stack", "shop"]
        user.run(*trigger, cwd=project, env=environment)
        stack.wait_until(
            lambda: "success" in [run["state"] for run in stack.runs("report_orders")],
            "the consumer to succeed",
        )
