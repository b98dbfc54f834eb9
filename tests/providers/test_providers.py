"""Real provider packages on `tidegate dev`, against what Airflow made of the same DAGs."""

import shutil
from pathlib import Path

import pytest

from tests.docs.pages import python_at
from tests.e2e.harness import EXAMPLE
from tests.providers.comparing import DAY, deployed, expected_in, results_of, start_chosen

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
WAREHOUSE = EXAMPLE / "warehouse"
EXPECTED = expected_in(HERE)
EVERYDAY = (HERE / "project/dags/everyday.py").read_text()
LINKED = """
from airflow.providers.amazon.aws.operators.athena import AthenaOperator
from airflow.sdk import DAG

with DAG("linked"):
    AthenaOperator(task_id="query", query="SELECT 1", database="shop", aws_conn_id="lake",
                   output_location="s3://results/", sleep_time=1)
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    project = tmp_path_factory.mktemp("providers") / "project"
    shutil.copytree(WAREHOUSE, project, ignore=shutil.ignore_patterns(".tidegate"))
    # `dev` does not start unless it loads.
    [sample] = python_at("providers#providers")
    (project / "dags/sample.py").write_text(sample.replace('"@daily"', "None"))
    (project / "dags/linked.py").write_text(LINKED)
    with deployed(HERE, project) as stack:
        yield stack


@pytest.fixture(scope="module")
def runs(request, stack):
    return start_chosen(request, stack)


@pytest.mark.parametrize(
    "dag_id",
    [
        pytest.param(dag_id, marks=() if f'"{dag_id}"' in EVERYDAY else pytest.mark.providers)
        for dag_id in EXPECTED
    ],
)
def test_a_dag_gives_airflows_states_and_values(stack, runs, dag_id):
    found, errors = results_of(stack, runs[dag_id])
    assert found == EXPECTED[dag_id], errors


def test_the_example_is_woken_by_its_upload_and_reads_it_with_the_workers_role(stack):
    run = stack.trigger("load_orders", logical_date=DAY)
    awaited = stack.wait_until(lambda: stack.tasks(run)["wait"]["waiting_for"], "the sensor's wait")
    assert "s3://" in awaited
    assert "poll" not in awaited

    stack.put("orders", "incoming/2026-01-02.csv", (WAREHOUSE / "data/orders.csv").read_bytes())

    assert stack.wait_for_end(run)["state"] == "success", stack.tasks(run)
    rendered = stack.of_run(run, "taskInstances", "announce")["rendered_fields"]
    assert rendered["message"] == "Revenue on 2026-01-02: 220.00"


def test_a_providers_links_are_served(stack):
    run = stack.wait_for_end(stack.trigger("linked"))
    links = stack.of_run(run, "taskInstances", "query", "links")["extra_links"]
    assert links["Query Results"].startswith("https://console.aws.amazon.com/athena/")
