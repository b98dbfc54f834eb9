"""Providers that work on other machines."""

from pathlib import Path

import pytest

from tests.providers.comparing import deployed, expected_in, results_of, start_chosen

pytestmark = [pytest.mark.slow, pytest.mark.providers]

HERE = Path(__file__).parent
EXPECTED = expected_in(HERE)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with deployed(HERE, tmp_path_factory.mktemp("machines") / "project") as stack:
        yield stack


@pytest.fixture(scope="module")
def runs(request, stack):
    return start_chosen(request, stack)


@pytest.mark.parametrize("dag_id", EXPECTED)
def test_a_dag_gives_airflows_states_and_values(stack, runs, dag_id):
    found, errors = results_of(stack, runs[dag_id])
    assert found == EXPECTED[dag_id], errors
