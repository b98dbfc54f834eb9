"""Random graphs with mapping, as the scheduler of Airflow 3.3.2 ran them."""

import json
from importlib import import_module
from pathlib import Path

import pytest

from tests.oracle.mapped.generate import draw
from tests.support.recorded import by_instance
from tidegate.airflow_compat import airflow_names
from tidegate.testing import Simulation

LINES = (Path(__file__).parents[2] / "oracle/mapped/graphs.jsonl").read_text().splitlines()
CASES = [json.loads(line) for line in LINES]


@pytest.fixture(scope="module")
def build():
    with airflow_names():
        return import_module("tests.oracle.mapped.build").build


def test_the_recording_has_the_graph_of_each_seed():
    drawn = [{name: case[name] for name in case if name != "airflow"} for case in CASES]
    assert drawn == [draw(seed) for seed in range(170)]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=[case["dag_id"] for case in CASES])
def test_each_instance_ends_as_in_airflow_and_is_given_the_same_values(build, case):
    run = Simulation(build(case), run_tasks=True, isolate=False).trigger(case["dag_id"])

    airflow = case["airflow"]
    assert (run.state, run.tasks) == (airflow["state"], by_instance(airflow["states"]))
    given = {name: xcoms["given"] for name, xcoms in run.xcoms.items() if "given" in xcoms}
    assert given == by_instance(airflow["given"])
