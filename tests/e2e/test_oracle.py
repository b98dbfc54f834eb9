"""Task graphs with the final states that Airflow 3.3.2 gave them, on the real state machine."""

import json
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.e2e.harness import GRAPHS

pytestmark = pytest.mark.slow

CASES = [json.loads(line) for line in GRAPHS.read_text().splitlines()]
RUNS_AT_ONCE = 2


@pytest.fixture(scope="module")
def runs(stack):
    """A future of each graph's ended run."""

    def run(dag_id):
        return stack.wait_for_end(stack.trigger(dag_id))

    pool = ThreadPoolExecutor(RUNS_AT_ONCE)
    yield {case["dag_id"]: pool.submit(run, case["dag_id"]) for case in CASES}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("case", CASES, ids=[case["dag_id"] for case in CASES])
def test_a_graph_ends_as_in_airflow(stack, runs, case):
    run = runs[case["dag_id"]].result()

    tasks = stack.tasks(run)
    assert {name: task["state"] for name, task in tasks.items()} == {
        name: spec["state"] for name, spec in case["tasks"].items()
    }
    assert run["state"] == case["state"]
    assert max(task["try_number"] for task in tasks.values()) == 1


def test_no_execution_outlives_its_run(stack, runs):
    wait(runs.values())

    stack.wait_until(lambda: not stack.running_executions("graph_"), "the executions to end")
