"""The stock CDK command line takes the first release's stack to this one, with waits in flight."""

import json
import os
import shlex
import subprocess
import sys

from tests.e2e.cdk_account import NAME, empty_account
from tests.e2e.harness import EXAMPLE, REPOSITORY

RELEASE = "9492ab3"
PACKAGES = ("layers/core", "functions", "infra", "cli")
FIXED = ("ServiceToken", "Name", "FunctionName", "StateMachineName", "KeySchema", "BucketName")
STATEFUL = ("Table", "Bucket", "Buckets", "MachineArn", "ApiUrl", "DeadLetterQueueUrl")


def released_app(folder):
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, *PACKAGES], cwd=REPOSITORY)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    path = os.pathsep.join(str(folder / each) for each in PACKAGES)
    return shlex.join(["env", f"PYTHONPATH={path}", sys.executable, "-m", "tidegate_infra"])


def unchangeable(account):
    """By logical id: what CloudFormation refuses to update, or updates only by replacing."""
    template = json.loads((account.assembly / f"{NAME}.template.json").read_text())
    return {
        name: [each["Type"], *(each.get("Properties", {}).get(key) for key in FIXED)]
        for name, each in template["Resources"].items()
    }


def test_an_update_keeps_the_data_and_the_waits_and_the_stack_can_then_be_destroyed(tmp_path):
    sales = (EXAMPLE / "data/sales.csv").read_bytes()
    with empty_account(tmp_path) as account:
        account.synthesize("--app", released_app(tmp_path / RELEASE))
        account.cdk("bootstrap")
        old = account.deploy()
        old.put("sales", "incoming/before.csv", sales)
        old.wait_for_runs("clean_sales", 1)
        woken, _ = account.park(old, "woken"), account.park(old, "for-good")
        assert "older Tidegate" in account.tidegate("verify", "--stack", NAME).stderr

        before = unchangeable(account)
        account.synthesize()
        after = unchangeable(account)
        assert {name: after[name] for name in before} == before
        stack = account.deploy()

        assert [stack.outputs[key] for key in STATEFUL] == [old.outputs[key] for key in STATEFUL]
        stack.api.post("/signals", {"name": "go-woken"})
        assert stack.wait_for_end(woken)["state"] == "success"
        stack.put("sales", "incoming/after.csv", sales)
        stack.wait_for_runs("clean_sales", 2)
        verified = account.tidegate("verify", "--stack", NAME, "--timeout", 240)
        assert verified.returncode == 0, verified.stdout + verified.stderr
        stack.wait_until(lambda: len(stack.running_executions("parked")) == 1, "one execution")
        account.destroy_while_in_use(stack)
