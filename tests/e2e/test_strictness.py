"""`running_dev` fails at its end if a request broke AWS's rules. This shows that it would see."""

import json
import os
import subprocess
import sys

from tests.support.strictness import Strictness


def test_the_requests_of_the_stacks_own_functions_are_checked(dev):
    # Only the registrar has made these so far, the second through PynamoDB.
    assert {"lambda.GetAccountSettings", "dynamodb.TransactWriteItems"} <= dev.strictness.calls


def test_a_request_that_the_emulator_takes_and_aws_would_not_is_recorded(dev, tmp_path):
    strictness = Strictness(tmp_path / "requests")
    request = {"Name": "has a space", "EventPattern": json.dumps({"source": ["nobody"]})}
    subprocess.run(
        [sys.executable, "-c", f"import boto3; boto3.client('events').put_rule(**{request})"],
        env={**os.environ, **strictness.environment, "AWS_ENDPOINT_URL": dev.stack.endpoint_url},
        capture_output=True,
    )
    [found] = strictness.violations
    assert found.startswith("events.PutRule.Name: 'has a space' does not match")
