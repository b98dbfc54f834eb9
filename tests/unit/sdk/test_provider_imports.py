import importlib
import importlib.util

import pytest

import tidegate
from tidegate.airflow_compat import airflow_names
from tidegate.airflow_compat.refusals import refusal

FILES = {
    "acme/__init__.py": "from airflow import __version__ as built_for",
    "acme/hooks.py": "from airflow.sdk import BaseHook\nclass AcmeHook(BaseHook): ...",
    "acme/old/__init__.py": (
        "from airflow.utils.deprecation_tools import add_deprecated_classes\n"
        "moved = {'hook': {'Hook': 'airflow.providers.acme.hooks.AcmeHook'}}\n"
        "add_deprecated_classes(moved, __name__)"
    ),
    "common/compat/__init__.py": "",
    "common/compat/sdk.py": "DAG = 'theirs'",
    "standard/__init__.py": "raise RuntimeError('The standard provider is ours')",
}


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    for name, text in FILES.items():
        path = tmp_path / "airflow/providers" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.syspath_prepend(tmp_path)


def test_an_installed_provider_runs_on_our_core_and_stays_imported():
    with airflow_names():
        first = importlib.import_module("airflow.providers.acme.hooks")
        assert importlib.import_module("airflow.providers.acme").built_for == "3.3.2"
    with airflow_names():
        assert importlib.import_module("airflow.providers.acme.hooks") is first
    assert issubclass(first.AcmeHook, tidegate.BaseHook)


def test_a_providers_module_wins_and_the_table_fills_in_what_it_lacks():
    with airflow_names():
        from airflow.providers.common.compat.sdk import DAG, Asset
        from airflow.providers.standard.operators.empty import EmptyOperator
    assert (DAG, Asset) == ("theirs", tidegate.Asset)
    assert EmptyOperator.__module__.startswith("tidegate.")


@pytest.mark.parametrize(
    ("module", "line"),
    [
        ("slack.hooks.slack", "apache-airflow-providers-slack"),
        ("amazon.aws.hooks.s3", "apache-airflow-providers-amazon"),
        ("common.sql.hooks.sql", "apache-airflow-providers-common-sql"),
        ("cncf.kubernetes.operators.pod", "apache-airflow-providers-cncf-kubernetes"),
    ],
)
def test_a_missing_provider_gives_the_line_for_requirements(module, line):
    assert refusal(f"airflow.providers.{module}", "Anything").endswith(f"requirements.txt: {line}")
    with airflow_names(), pytest.raises(ModuleNotFoundError, match=f"requirements.txt: {line}$"):
        importlib.import_module(f"airflow.providers.{module}")


def test_a_module_that_the_installed_release_lacks_is_told_from_a_missing_provider():
    assert refusal("airflow.providers.acme.hooks", "AcmeHook") is None
    assert "not in the installed release" in refusal("airflow.providers.acme.gone", "Gone")


def test_code_that_probes_for_a_name_gets_no_error():
    with airflow_names():
        assert importlib.util.find_spec("airflow.providers.openlineage") is None
        assert not hasattr(importlib.import_module("airflow.sdk"), "Nothing")


def test_a_provider_can_keep_a_class_at_its_old_path():
    with airflow_names():
        from airflow.providers.acme.old.hook import Hook
    assert Hook.__name__ == "AcmeHook"
