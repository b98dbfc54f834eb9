"""DAGs that astronomer-cosmos, dag-factory and gusty build, and dbt on DuckDB."""

import shutil
from pathlib import Path

import pytest

from tests.support.commands import printed_by

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tidegate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generators")
    project = shutil.copytree(Path(__file__).with_name("project"), folder / "project")
    environment = {"DO_NOT_TRACK": "true", "SHOP_DATABASE": str(folder / "shop.duckdb")}
    return lambda *arguments: printed_by(project, *arguments, **environment)


def test_each_generator_builds_its_graph(tidegate):
    report = tidegate("check")

    graphs = {
        dag["dag_id"]: {task["task_id"]: task["upstream"] for task in dag["tasks"]}
        for dag in report["dags"]
    }
    assert graphs["dbt_whole"] == {
        "orders_seed": [],
        "totals.run": ["orders_seed"],
        "totals.test": ["totals.run"],
        "regulars_run": ["totals.test"],
    }
    assert graphs["factory_orders"] == {
        "extract": [],
        "load.each": ["extract"],
        "shout": ["load.each"],
    }
    assert graphs["gusty_orders"] == {"extract": [], "daily": ["extract"]}
    assert any("dbt needs multiprocessing" in each["message"] for each in report["warnings"])


def test_dbt_builds_and_tests_its_models_and_each_is_an_asset_event(tidegate):
    run = tidegate("run", "dbt_group")

    assert run["tasks"]["shop.totals.test"] == "success"
    assert run["xcoms"]["regulars"]["return_value"] == [["ada"]]
    assert {"totals", "regulars"} <= {event["uri"].rpartition("/")[2] for event in run["emitted"]}
