"""The stock CDK command line, from the repository's root, against an emulator."""

import pytest

from tests.e2e.cdk_account import NAME, empty_account
from tests.e2e.harness import EXAMPLE

pytestmark = pytest.mark.slow


def test_from_an_empty_account_to_an_upload_and_back(tmp_path):
    with empty_account(tmp_path) as account:
        assert "bootstrap: Run `npx cdk bootstrap`." in account.tidegate("doctor").stdout
        account.synthesize()
        account.cdk("bootstrap")
        assert account.tidegate("doctor").returncode == 0
        stack = account.deploy()

        sales = EXAMPLE / "data/sales.csv"
        stack.put("sales", "incoming/boto3.csv", sales.read_bytes())
        stack.wait_for_runs("clean_sales", 1)
        done = account.tidegate("upload", sales, "s3://sales/incoming/", "--stack", NAME)
        assert f"Using the stack {NAME}" in done.stderr
        stack.wait_for_runs("clean_sales", 2)

        account.park(stack, "for-good")
        account.destroy_while_in_use(stack)
