"""`dags take-over`, with runs as Airflow's command and its REST API list them."""

import json
from datetime import UTC, datetime

import pytest

LAST = "2026-03-12T00:00:00+00:00"
ENDED = {"dag_id": "daily", "state": "success"}
AIRFLOW_2 = [
    ENDED | {"run_id": "manual__2026-03-13", "execution_date": "2026-03-13T00:00:00+00:00"},
    ENDED | {"run_id": f"scheduled__{LAST}", "execution_date": LAST},
]
REST = {"dag_runs": [ENDED | {"dag_run_id": f"scheduled__{LAST}", "logical_date": LAST}]}


@pytest.fixture
def paused(dev, tidegate):
    tidegate("dags pause daily")
    dev.stack.run_until(datetime(2026, 3, 13, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    "listing",
    [
        f"[2026-03-13T01:00:00] INFO - Filling up the DagBag\n{json.dumps(AIRFLOW_2)}\n",
        json.dumps({"RestApiStatusCode": 200, "RestApiResponse": REST}, indent=4),
    ],
)
def test_the_tick_after_airflows_last_runs(paused, tidegate, listing):
    done = tidegate("dags take-over daily --runs -", stdin=listing.encode())
    assert done.out == "daily is active, after the run of Thu 2026-03-12 09:00 KST.\n"
    [run] = tidegate("runs list daily --json").json["dag_runs"]
    assert run["dag_run_id"] == "scheduled__2026-03-13T00:00:00+00:00"


@pytest.mark.parametrize(
    ("runs", "reason"),
    [
        ([AIRFLOW_2[1] | {"state": "running"}], "has not ended"),
        (AIRFLOW_2[:1], "no scheduled run"),
        ([AIRFLOW_2[1] | {"dag_id": "hourly"}], "has the runs of hourly"),
        ({"dag_runs": AIRFLOW_2[:1], "total_entries": 2}, "List more of them"),
        ("No data found", "no list of runs"),
    ],
)
def test_a_list_that_gives_no_safe_date_leaves_the_dag_paused(paused, tidegate, runs, reason):
    done = tidegate("dags take-over daily --runs -", stdin=json.dumps(runs).encode())
    assert (done.code, reason in done.err) == (1, True)
    assert tidegate("dags show daily --json").json["is_paused"]
