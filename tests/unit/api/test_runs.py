from urllib.parse import quote

import pytest

from tidegate import limits

RUNS = "/dags/etl/dagRuns"


def ids(page):
    return [run["dag_run_id"] for run in page["dag_runs"]]


def test_a_triggered_run_is_queued_and_then_runs(api):
    run = api.trigger(conf={"_sample": 1, "none": None}, note="by hand")
    assert (run["state"], run["dag_run_id"]) == ("queued", "manual__2026-03-01T12:00:00+00:00")

    api.stack.settle()

    [run] = api.get(RUNS)["dag_runs"]
    assert (run["state"], run["note"], run["dag_display_name"]) == ("success", "by hand", "ETL")
    assert run["conf"] == {"_sample": 1, "none": None}


def test_a_run_names_the_callers_role_without_the_session(api):
    assert api.trigger()["triggering_user_name"] == "arn:aws:iam::123456789012:role/analyst"


@pytest.mark.parametrize("spell", [str, lambda run_id: quote(run_id, safe="")])
def test_a_run_id_is_found_encoded_or_not(api, spell):
    run = api.trigger()
    assert api.get(f"{RUNS}/{spell(run['dag_run_id'])}") == run


@pytest.mark.parametrize(
    "typed", ["2026-01-31", "2026-01-31 00:00", "2026-01-30T15:00:00Z", "2026-01-30T16:00:00+01:00"]
)
def test_a_date_without_an_offset_is_in_the_dags_zone(api, typed):
    assert api.trigger(logical_date=typed)["logical_date"] == "2026-01-30T15:00:00Z"


def test_an_id_or_a_logical_date_is_given_to_one_run_only(api):
    api.trigger(dag_run_id="first", logical_date="2026-01-31")
    assert api.send("POST", RUNS, {"dag_run_id": "first", "logical_date": None})[0] == 409
    assert api.send("POST", RUNS, {"logical_date": "2026-01-31"})[0] == 409


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (None, 422, "required"),
        ("{", 422, "not JSON"),
        ("[]", 422, "body"),
        ('{"logical_date": null, "conf": {"x": NaN}}', 422, "not JSON"),
        ('{"logical_date": null, "note": "\\ud800"}', 422, "not JSON"),
        ('{"logical_date": null, "conf": {"x": 1e999}}', 422, "not JSON"),
        ({}, 422, "logical_date"),
        ({"logical_date": "yesterday"}, 422, "logical_date"),
        ({"logical_date": "0001-01-01"}, 422, "out of range"),
        ({"logical_date": None, "config": {}}, 422, "config"),
        ({"logical_date": None, "data_interval_start": "2026-01-01"}, 422, "both"),
        ({"logical_date": None, "conf": {"x": "y" * limits.CONF_BYTES}}, 422, "64 KiB"),
        ({"logical_date": None, "dag_run_id": "scheduled__x"}, 400, "kept for scheduled"),
    ],
)
def test_a_bad_request_names_its_cause_and_makes_no_run(api, body, status, cause):
    got, reply = api.send("POST", RUNS, body)
    assert got == status
    assert cause in str(reply["detail"])
    assert ids(api.get(RUNS)) == []


def test_what_does_not_exist_is_a_404(api):
    assert api.send("GET", "/dags/etk/dagRuns") == (
        404,
        {"detail": "There is no DAG 'etk'. Did you mean 'etl'?"},
    )
    assert api.send("GET", f"{RUNS}/none")[0] == 404
    assert api.send("GET", "/jobs") == (404, {"detail": "There is no route GET /api/v2/jobs."})


def test_a_route_asked_with_another_method_names_those_it_takes(api):
    assert api.send("DELETE", "/dags/etl") == (
        405,
        {"detail": "/api/v2/dags/etl takes GET, PATCH, not DELETE."},
    )


def test_a_wrong_query_value_is_located_as_in_airflow(api):
    status, body = api.send("GET", "/dags", limit=-1)
    assert (status, body["detail"][0]["loc"]) == (422, ["query", "limit"])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, ["Jan", "feb", "dec"]),
        ({"order_by": "-run_after"}, ["dec", "feb", "Jan"]),
        ({"order_by": "logical_date"}, ["feb", "Jan", "dec"]),
        ({"order_by": ["state", "-run_after"]}, ["dec", "feb", "Jan"]),
        ({"state": "queued"}, ["dec"]),
        ({"state": ["queued", "success"], "offset": 1, "limit": 1}, ["feb"]),
        ({"run_after_gte": "2026-02-01", "run_after_lte": "2026-02-01"}, ["feb"]),
        ({"run_after_gt": "2026-02-01T00:00:00 09:00"}, ["dec"]),
        ({"logical_date_lt": "2025-06-01"}, ["feb"]),
        ({"run_id_pattern": "j_n | EC"}, ["Jan", "dec"]),
        ({"run_id_prefix_pattern": "j"}, []),
    ],
)
def test_runs_are_filtered_and_ordered(api, query, expected):
    api.trigger(dag_run_id="feb", run_after="2026-02-01", logical_date="2025-01-01")
    api.trigger(dag_run_id="Jan", run_after="2026-01-01", logical_date="2025-06-01")
    api.trigger(dag_run_id="dec", run_after="2026-12-01")
    api.stack.settle()
    assert ids(api.get(RUNS, **query)) == expected


def test_a_tilde_lists_the_runs_of_all_dags_in_order(api):
    for day in range(1, 10):
        api.trigger(["etl", "report"][day % 2], dag_run_id=f"r{day}", run_after=f"2026-01-0{day}")
    assert ids(api.get("/dags/%7E/dagRuns")) == [f"r{day}" for day in range(1, 10)]


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ({"conf_contains": "x"}, 422),
        ({"state": "done"}, 422),
        ({"limit": -1}, 422),
        ({"cursor": "nonsense"}, 422),
        ({"order_by": "conf"}, 400),
    ],
)
def test_a_parameter_that_cannot_be_honoured_is_refused(api, query, status):
    assert api.send("GET", RUNS, **query)[0] == status
