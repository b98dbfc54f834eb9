"""Clearing across DAGs, by `ExternalTaskMarker`."""

from datetime import timedelta

import pytest

from tests.support.served import NOW, Served
from tidegate import DAG
from tidegate.operators import EmptyOperator
from tidegate.sensors import ExternalTaskMarker


def link(dag_id, onward=None, **arguments):
    with DAG(dag_id) as dag:
        middle = EmptyOperator(task_id="first") >> EmptyOperator(task_id="middle")
        if onward:
            middle >> ExternalTaskMarker(
                task_id="marker", external_dag_id=onward, external_task_id="middle", **arguments
            )
    return dag


def run_once(*dags):
    api = Served(*dags)
    for dag in dags:
        api.start(dag.dag_id, logical_date=NOW.isoformat())
    return api


def repeated(api, dag_id, run_id="r"):
    return {name: n for name, n in api.tasks("try_number", dag_id, run_id).items() if n > 1}


def test_a_clear_follows_markers_from_dag_to_dag_and_round_a_circle_once():
    api = run_once(link("d", "e"), link("e", "f"), link("f", "d"))
    assert api.clear("first", include_downstream=True, dry_run=True)["total_entries"] == 7
    assert repeated(api, "e") == {}

    api.clear("first", include_downstream=True)

    assert repeated(api, "d") == {"first": 2, "middle": 2, "marker": 2}
    assert repeated(api, "e") == repeated(api, "f") == {"middle": 2, "marker": 2}


def test_a_clear_without_downstream_stays_in_its_dag():
    api = run_once(link("d", "e"), link("e"))
    assert api.clear("marker")["total_entries"] == 1


@pytest.mark.parametrize(
    "date", [NOW - timedelta(days=1), "{{ logical_date - macros.timedelta(days=1) }}"]
)
def test_a_marker_may_name_another_date(date):
    api = run_once(link("d", "e", logical_date=date), link("e"))
    api.start("e", "earlier", logical_date=(NOW - timedelta(days=1)).isoformat())
    api.clear("marker", include_downstream=True)
    assert (repeated(api, "e"), repeated(api, "e", "earlier")) == ({}, {"middle": 2})


def test_a_marker_with_no_run_to_clear_leads_nowhere():
    api = Served(link("d", "e"), link("e"))
    api.start(logical_date=NOW.isoformat())
    assert api.clear("marker", include_downstream=True)["total_entries"] == 1


def test_a_chain_past_the_recursion_depth_is_refused_whole():
    api = run_once(link("d", "e", recursion_depth=1), link("e", "f"), link("f"))
    body = {"dag_run_id": "r", "include_downstream": True, "only_failed": False, "dry_run": False}
    status, reply = api.send("POST", "/dags/d/clearTaskInstances", body)
    assert status == 400 and "recursion_depth" in reply["detail"]
    assert repeated(api, "d") == {}
