import json

import pytest

from tests.support.bench import PRELUDE, Bench, release_of
from tests.support.projects import load
from tidegate.errors import Invalid
from tidegate.memory.vault import MemoryVault
from tidegate.sdk.secrets.connections import Connection
from tidegate.sdk.secrets.lookup import Stored
from tidegate.settings import Settings

DAGS = """
STAGE = Variable.get("stage", default="none")

@single
def stage():
    return [STAGE, Variable.get("stage", default_var=None)]

with DAG("templated"):
    task(lambda text: text, task_id="t")(
        "{{ var.json.shape.n }} {{ var.value.get('absent', 'x') }} {{ conn.db.port }}"
    )

@single
def writer():
    count = Variable.setdefault("count", 0, deserialize_json=True)
    Variable.set("count", count + 1, serialize_json=True)
    Variable.set("api_key", "swordfish")
    print(Variable.get("api_key"))
    Variable.delete("spent")
    return [Variable.get("count"), Variable.get("spent", None), Variable.keys()]
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return release_of(tmp_path_factory.mktemp("project"), DAGS)


def test_a_template_reads_variables_and_connections(release, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_SHAPE", '{"n": 3}')
    assert "no connection 'db'" in Bench(release).run_dag("templated").error
    monkeypatch.setenv("AIRFLOW_CONN_DB", "postgres://host:5432/db")
    assert Bench(release).result("templated") == "3 x 5432"


def test_while_a_file_is_imported_only_the_variables_fixed_with_its_code_count(
    release, tmp_path, monkeypatch
):
    monkeypatch.setenv("AIRFLOW_VAR_STAGE", "changed")
    assert Bench(release).result("stage") == ["none", "changed"]
    settings = Settings(profiles={"default": {"environment": {"AIRFLOW_VAR_STAGE": "prod"}}})
    release = load(tmp_path, {"dags.py": PRELUDE + DAGS}, settings).release
    assert Bench(release).result("stage") == ["prod", "changed"]


def test_a_variable_with_no_value_at_import_is_an_error_with_its_line(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_A", "only in this shell")
    [error] = load(
        tmp_path, {"dag.py": "from airflow.sdk import *  # dag\nVariable.get('a')"}
    ).errors
    assert error.line == 2
    assert "AIRFLOW_VAR_A" in error.message


def test_what_a_task_sets_and_deletes_holds_for_the_next(release):
    vault = MemoryVault({("variables", "spent"): Stored("x")})
    first, second = Bench(release, vault=vault), Bench(release, vault=vault)
    assert first.result("writer") == ["1", None, ["api_key", "count"]]
    assert second.result("writer")[0] == "2"
    assert vault.find("variables", "api_key").secret
    assert "swordfish" not in second.log


def test_the_variables_file_and_a_fixed_connection_are_read_on_import(tmp_path):
    exported = {"tables": ["a", "b"], "region": {"value": "eu", "description": "Where"}}
    (tmp_path / "variables.json").write_text(json.dumps(exported), encoding="utf-8-sig")
    source = """
        from airflow.sdk import *
        with DAG(f"{Variable.get('region')}_{BaseHook.get_connection('db').host}"):
            for table in Variable.get("tables", deserialize_json=True):
                task(lambda: 1, task_id=table)()
    """
    environment = {"AIRFLOW_CONN_DB": "postgres://main"}
    settings = Settings(
        variables_file="variables.json", profiles={"default": {"environment": environment}}
    )
    files = {"d.py": source, "sets.py": "from airflow.sdk import *  # dag\nVariable.set('a', 1)"}
    loaded = load(tmp_path, files, settings)
    [graph], [error] = loaded.graphs, loaded.errors
    assert (graph.dag_id, list(graph.positions)) == ("eu_main", ["a", "b"])
    assert str(error).startswith("dags/sets.py:2: The variable 'a' is changed while")


@pytest.mark.parametrize(
    "uri",
    [
        "postgres://me:p%40ss%2Fw0rd@host:5432/db?sslmode=require",
        "http://https://example.com:8443",
        "my-type://host/?__extra__=%7B%22a%22%3A+%5B1%5D%7D",
    ],
)
def test_a_connection_is_the_same_as_a_uri_and_as_json(uri):
    assert Connection.parse(Connection.parse(f"{uri}\n", "c").as_json(), "c").get_uri() == uri


def test_a_malformed_connection_is_named_without_its_password():
    with pytest.raises(Invalid, match=r"'c'.*percent-encode") as raised:
        Connection.parse("postgres://me:hush/hush@host/db", "c")
    assert "hush" not in str(raised.value)
