import json

import boto3
from moto import mock_aws

from tests.support.bench import Bench, release_of
from tidegate.runtime.vault import AwsVault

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
