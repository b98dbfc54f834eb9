import importlib
import subprocess
import sys

import pytest

import tidegate
from tidegate.airflow_compat import airflow_names, table
from tidegate.airflow_compat.refusals import refusal


def test_every_name_in_the_table_can_be_imported():
    with airflow_names():
        for module in table.MODULES:
            for name in table.names_in(module):
                if not refusal(module, name):
                    found = getattr(importlib.import_module(module), name)
                    expected = table.look_up(module, name)
                    assert found is expected or found == expected
        assert importlib.import_module("airflow.datasets").Dataset is tidegate.Asset
    assert "airflow" not in sys.modules


def test_a_module_that_airflow_lacks_too_is_an_import_error_that_names_the_nearest():
    with airflow_names(), pytest.raises(ImportError, match=r"Did you mean airflow.operators\?"):
        importlib.import_module("airflow.operator.bash")


def test_an_installed_airflow_is_set_aside_and_put_back(tmp_path, monkeypatch):
    (tmp_path / "airflow.py").write_text("DAG = 'theirs'")
    monkeypatch.syspath_prepend(tmp_path)
    theirs = importlib.import_module("airflow")
    with airflow_names():
        assert importlib.import_module("airflow").DAG is tidegate.DAG
    assert sys.modules.pop("airflow") is theirs


def test_the_authoring_api_imports_no_heavy_library():
    script = (
        "import sys\n"
        "from tidegate.airflow_compat import airflow_names\n"
        "with airflow_names():\n"
        "    from airflow.sdk import Asset, asset, dag, task\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic", "boto3", "jinja2", "holidays", "croniter", "pendulum"} & set(loaded)


@pytest.mark.parametrize(
    ("module", "name", "words"),
    [
        (
            "airflow.providers.postgres.operators.postgres",
            "PostgresOperator",
            "after release 5.14.0. Use SQLExecuteQueryOperator from",
        ),
        ("airflow.operators.postgres_operator", "PostgresOperator", "SQLExecuteQueryOperator"),
        ("airflow.operators.http_operator", "SimpleHttpOperator", "Use HttpOperator from"),
        ("airflow.kubernetes.secret", "Secret", "apache-airflow-providers-cncf-kubernetes"),
        ("airflow.hooks.S3_hook", "S3Hook", "requirements.txt: apache-airflow-providers-amazon"),
        ("airflow.operators.bash", "BashOperater", "Did you mean airflow.operators.bash.BashOp"),
    ],
)
def test_a_name_that_cannot_be_imported_says_what_to_use(module, name, words):
    assert words in refusal(module, name)
