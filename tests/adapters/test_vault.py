import json
import re

import boto3
import pytest
from botocore.exceptions import ClientError
from botocore.stub import Stubber
from moto import mock_aws

from tests.support.bench import Bench, release_of
from tidegate.aws.secret_names import AwsSecretNames
from tidegate.errors import Invalid
from tidegate.model.secret_names import Prefixes
from tidegate.runtime.vault import AwsVault
from tidegate.sdk.secrets.connections import Connection
from tidegate.sdk.secrets.lookup import Stored
from tidegate_cli.client.aws import Aws
from tidegate_cli.client.parameters import Parameters
from tidegate_cli.project.exports import exported_connections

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
    "value",
    ["select '{{ ds }}'", "{{{é}}}", '{"a": "{{\n}}"}', "tidegate:escaped:1", "{plain}", ""],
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


@pytest.mark.parametrize("key", ["my key", "größe:2", "/a//b/", "team/region"])
def test_any_key_of_airflows_is_stored_under_a_name_that_parameter_store_takes(aws, key):
    vault = AwsVault("/t/s", boto3.client)
    vault.keep("variables", key, Stored("v"))
    [parameter] = boto3.client("ssm").describe_parameters()["Parameters"]
    assert re.fullmatch(r"(/[\w.-]+)+", parameter["Name"], re.ASCII)
    assert (vault.keys("variables"), vault.find("variables", key).text) == ([key], "v")
    assert (vault.forget("variables", key), vault.forget("variables", key)) == (True, False)


@pytest.fixture
def airflows_secrets(aws):
    """As MWAA teams keep them, with a secret that RDS has made."""
    made_by_rds = {"engine": "postgres", "username": "me", "host": "h", "dbInstanceIdentifier": "x"}
    manager = boto3.client("secretsmanager")
    manager.create_secret(Name="airflow/connections/db", SecretString=json.dumps(made_by_rds))
    manager.create_secret(Name="airflow/variables/region", SecretString="eu")
    boto3.client("ssm").put_parameter(Name="/airflow/variables/size", Value="3", Type="String")


def test_airflows_secrets_are_read_after_the_stacks_own(airflows_secrets):
    vault = AwsVault("/t/s", boto3.client, airflows_prefix="airflow")
    db = Connection.parse(vault.find("connections", "db").text, "db")
    assert (db.get_uri(), vault.find("variables", "size").text) == ("postgres://me@h", "3")
    vault.keep("variables", "region", Stored("us"))
    assert vault.find("variables", "region") == Stored("us", secret=True)
    assert AwsVault("/t/s", boto3.client).find("variables", "size") is None
    listed = AwsSecretNames(Prefixes("/t/s", "airflow"), boto3.client).listed("variables")
    assert [(each.name, each.kept_in) for each in listed] == [
        ("region", "Parameter Store"),
        ("region", "Secrets Manager"),
        ("size", "Parameter Store"),
    ]


def test_an_import_hides_nothing_that_is_in_use_and_goes_on_past_a_failure(airflows_secrets):
    variables = Parameters(Aws(boto3.Session()), "/t/s", "variables", "airflow")
    variables.set("mine", "new", secret=False)
    values = {"region": "stale", "mine": "old", "huge": "x" * 9_000, "fresh": "1"}
    done = variables.set_all({key: Stored(text) for key, text in values.items()}, overwrite=False)
    assert [list(part) for part in done] == [["fresh"], ["region", "mine"], ["huge"]]
    assert [variables.get(key).text for key in ("region", "mine", "fresh")] == ["eu", "new", "1"]
    assert variables.set_all({"mine": Stored("old")}, overwrite=True).stored == ["mine"]


@pytest.mark.parametrize(
    "export",
    [
        '{"db": {"conn_type": "postgres", "login": null, "host": "h", "port": 1, "extra": ""}}',
        "db:\n  conn_type: postgres\n  description: null\n  host: h\n  port: 1\n",
        "db=postgres://h:1\r\n\r\n",
        'db={"conn_type": "postgres", "host": "h", "port": 1}\n',
        "db: postgres://h:1\n",
    ],
)
def test_each_format_of_airflows_export_gives_the_connection(export):
    [(conn_id, text)] = exported_connections(export, "file").items()
    assert (conn_id, Connection.parse(text, conn_id).get_uri()) == ("db", "postgres://h:1")


@pytest.mark.parametrize(
    "export", ['{"db": {\n"password": "hunter2",}}', "db:\n\tpassword: hunter2"]
)
def test_a_broken_export_is_refused_with_its_line_and_none_of_its_text(export):
    with pytest.raises(Invalid, match=r"writes\. See line 2\.$"):
        exported_connections(export, "file")
