import pytest

from tests.support.world import dag, every, task
from tidegate import limits

JANUARY = {"dag_id": "daily", "from_date": "2026-01-01", "to_date": "2026-01-05"}


@pytest.fixture
def api(serve):
    seoul = {"time": every("@daily", timezone="Asia/Seoul"), "timezone": "Asia/Seoul"}
    return serve(
        dag("daily", task("load", outlets=["sales"]), **seoul),
        dag("hourly", time=every("@hourly")),
        dag("report", on="sales"),
    )


def progress(api, backfill):
    found = api.get(f"/backfills/{backfill['id']}")
    return [found[name] for name in ("slots", "started", "passed_over", "succeeded", "failed")]


@pytest.mark.parametrize(("downstream", "reports"), [("each", 5), ("once", 1), ("none", 0)])
def test_a_backfill_makes_the_runs_that_its_dry_run_names(api, downstream, reports):
    body = {**JANUARY, "downstream": downstream}
    preview = api.ok("POST", "/backfills/dry_run", body)
    assert preview["downstream"] == [{"dag_id": "report", "runs": reports, "note": None}]
    assert not preview["truncated"]
    backfill = api.ok("POST", "/backfills", body)
    api.stack.settle()
    made = api.get("/dags/daily/dagRuns")["dag_runs"]
    assert [run["logical_date"] for run in made] == [
        slot["logical_date"] for slot in preview["backfills"]
    ]
    assert progress(api, backfill) == [5, 5, 0, 5, 0]
    assert api.get("/dags/report/dagRuns")["total_entries"] == reports


def test_a_date_with_no_offset_is_in_the_zone_of_the_dag(api):
    assert api.ok("POST", "/backfills", JANUARY)["from_date"] == "2025-12-31T15:00:00Z"


def test_a_paused_backfill_waits_and_a_cancelled_one_is_over(api):
    backfill = api.ok("POST", "/backfills", JANUARY)
    path = f"/backfills/{backfill['id']}"
    assert api.ok("PUT", f"{path}/pause")["is_paused"]
    api.stack.settle()
    assert progress(api, backfill) == [5, 0, 0, 0, 0]
    assert api.send("POST", "/backfills", JANUARY)[0] == 409
    assert not api.ok("PUT", f"{path}/unpause")["is_paused"]
    assert api.ok("PUT", f"{path}/cancel")["cancelled"]
    api.stack.settle()
    assert api.stack.runs("daily") == []
    assert api.send("PUT", f"{path}/unpause")[0] == 409


def test_backfills_are_listed_for_one_dag_or_for_all(api):
    api.ok("POST", "/backfills", JANUARY)
    api.ok("POST", "/backfills", {**JANUARY, "dag_id": "hourly"})
    listed = api.get("/backfills", order_by="-id")["backfills"]
    assert [backfill["dag_id"] for backfill in listed] == ["hourly", "daily"]
    assert api.get("/backfills", dag_id="daily")["total_entries"] == 1
    assert api.send("GET", "/backfills", dag_id="dialy")[0] == 404


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"from_date": "2026-02-01"}, 422),
        ({"from_date": "2030-01-01", "to_date": "2030-01-02"}, 422),
        ({"dag_id": "report"}, 422),
        ({"dag_id": "dialy"}, 404),
        ({"downstream": "all"}, 422),
        ({"max_active_runs": 0}, 422),
    ],
)
def test_a_bad_request_changes_nothing(api, change, status):
    assert api.send("POST", "/backfills", JANUARY | change)[0] == status
    assert api.get("/backfills")["backfills"] == []


def test_a_long_dry_run_says_that_its_list_is_cut(api):
    body = {"dag_id": "hourly", "from_date": "2025-01-01", "to_date": "2025-03-31T23:00"}
    preview = api.ok("POST", "/backfills/dry_run", body)
    assert (preview["total_entries"], preview["truncated"]) == (90 * 24, True)
    assert len(preview["backfills"]) == limits.PREVIEW_SLOTS


def test_the_next_runs_start_with_the_one_that_the_dag_shows(api):
    coming = api.get("/dags/daily/nextRuns", limit=2)["next_runs"]
    assert [run["run_after"] for run in coming] == ["2026-03-02T15:00:00Z", "2026-03-03T15:00:00Z"]
    assert api.get("/dags/daily")["next_dagrun_logical_date"] == coming[0]["logical_date"]
    assert api.get("/dags/report/nextRuns")["next_runs"] == []


def test_a_manual_run_can_ask_for_the_last_complete_interval(api):
    run = api.trigger("daily", last_interval=True)
    assert run["data_interval_start"] == "2026-02-28T15:00:00Z"
    assert run["data_interval_end"] == "2026-03-01T15:00:00Z"
