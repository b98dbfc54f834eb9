import pytest

from tests.support.projects import load

pytestmark = pytest.mark.usefixtures("dev")

DAGS = """
from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import DAG, Param

with DAG("refunds"):
    ApprovalOperator.partial(
        task_id="ask",
        body="It was [late].",
        params={"amount": Param(5, type="integer"), "why": "late"},
        map_index_template="{{ task.subject[:-1] }}",
    ).expand(subject=["Oslo?", "Lima?"])
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return load(tmp_path_factory.mktemp("project"), {"refunds.py": DAGS}).release


def test_a_question_is_listed_shown_and_answered(tidegate):
    tidegate("dags trigger refunds --run-id r")
    assert sum(row.endswith("Approve, Reject") for row in tidegate("questions").rows) == 2
    assert "It was [late]." in tidegate("questions show refunds r ask --map-index 1").out
    assert "Give a map_index" in tidegate("questions answer refunds r ask Approve").error

    answer = "questions answer refunds latest ask --map-index 1 --json"
    assert "is not an option" in tidegate(answer, "Later").error
    given = tidegate(answer, "approve", "--params", '{"amount": 7}').json

    assert (given["chosen_options"], given["params_input"]) == (
        ["Approve"],
        {"amount": 7, "why": "late"},
    )
    assert "That was answered" in tidegate(answer, "Reject").error
    assert len(tidegate("questions list --json").json["hitl_details"]) == 1
    assert any(row.startswith("ask[1] Lima success") for row in tidegate("runs show refunds").rows)
