import json

import boto3
import pytest
from botocore.exceptions import ClientError
from botocore.stub import Stubber
from moto import mock_aws

from tests.support.bench import Bench, release_of
from tidegate.runtime.vault import AwsVault
from tidegate_cli.client.aws import Aws
from tidegate_cli.client.parameters import Parameters

DAGS = """
@single
def careless():
    db = BaseHook.get_connection("db")
    values = [Variable.get(key) for key in ("plain", "secure", "managed", "api_key")]
    raise ValueError(*values, db.host, db.password, db.extra_dejson, db.get_uri())
"""


def test_stored_values_are_read_and_the_secret_ones_masked(tmp_path, monkeypatch):
    release = release_of(tmp_path, DAGS)
    monkeypatch.setenv("AIRFLOW_VAR_API_KEY", "hush-four")
    db = {"host": "db.example", "password": "hush five", "extra": {"token": "hush-six", "a": "b"}}
    with mock_aws():
        client = boto3.Session("test", "test", region_name="us-east-1").client
        ssm, manager = client("ssm"), client("secretsmanager")
        ssm.put_parameter(Name="/t/s/variables/plain", Value="visible", Type="String")
        ssm.put_parameter(Name="/t/s/variables/secure", Value="hush-1\nhush-2", Type="SecureString")
        manager.create_secret(Name="/t/s/variables/managed", SecretString="hush-three")
        manager.create_secret(Name="/t/s/connections/db", SecretString=json.dumps(db))
        bench = Bench(release, vault=AwsVault("/t/s", {"ssm": ssm, "secretsmanager": manager}.get))
        error = bench.run_dag("careless").error
    assert "('visible', '***', '***', '***', 'db.example', '***', {'token': '***', 'a'" in error
    assert error in bench.log
    assert "hush" not in bench.log


@pytest.mark.parametrize(
    "value", ["select '{{ ds }}'", "{{{é}}}", '{"a": "{{\n}}"}', "tidegate:escaped:1", "{plain}"]
)
def test_any_value_is_stored_in_a_form_that_parameter_store_takes(aws, value):
    variables = Parameters(Aws(boto3.Session()), "/t/s", "variables")
    variables.set("query", value, secret=False)
    stored = boto3.client("ssm").get_parameter(Name="/t/s/variables/query")["Parameter"]["Value"]
    assert "{{" not in stored
    assert variables.get("query").text == value


def test_a_secret_that_awaits_deletion_is_missing(aws):
    manager = boto3.client("secretsmanager")
    manager.create_secret(Name="/t/s/variables/old", SecretString="gone")
    manager.delete_secret(SecretId="/t/s/variables/old")
    assert AwsVault("/t/s", boto3.client).find("variables", "old") is None


def test_a_throttled_read_is_waited_out_and_a_refused_one_is_not(aws):
    ssm, pauses = boto3.client("ssm"), []
    vault = AwsVault("/t/s", {"ssm": ssm}.get, pauses.append)
    with Stubber(ssm) as answers:
        for _ in range(6):
            answers.add_client_error("get_parameter", "ThrottlingException")
        answers.add_response("get_parameter", {"Parameter": {"Value": "v", "Type": "String"}})
        answers.add_client_error("get_parameter", "AccessDeniedException")
        assert vault.find("variables", "busy").text == "v"
        with pytest.raises(ClientError, match="AccessDenied"):
            vault.find("variables", "closed")
    assert len(pauses) == 6
    assert sum(pauses) > 20
