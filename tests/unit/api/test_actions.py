"""Who cancelled, cleared, marked or paused what, and what that makes of a try."""

from datetime import timedelta

import pytest

from tests.support.world import FAILURE, dag, every, task

ANA = "user:ana@example.com"
RUN = "/dags/etl/dagRuns/r"
WORK = f"{RUN}/taskInstances/work"


@pytest.fixture
def api(serve):
    work = task("work", retries=1, retry_delay=timedelta(hours=1))
    etl = dag("etl", work, task("after", "work"), max_consecutive_failures=1)
    api = serve(etl, dag("daily", time=every("0 0 * * *")))
    api.claims = {"sub": "1", "email": "ana@example.com", "cognito:groups": "operators"}
    return api


def begin(api, minutes=0):
    api.stack.tasks_take(minutes=minutes)
    api.trigger(dag_run_id="r")
    api.stack.pass_time(minutes=1)


def deed(action):
    return action and (action["kind"], action["by"])


def tries(api):
    found = api.get(f"{WORK}/tries")["task_instances"]
    return [(made["state"], made["duration"], deed(made["action"])) for made in found]


def test_a_cancelled_run_says_by_whom_and_does_not_count_as_failing(api):
    begin(api, minutes=10)

    api.ok("POST", f"{RUN}/cancel")
    api.stack.pass_time(hours=1)

    run, overview = api.get(RUN), api.get("/ui/overview")
    assert (run["state"], run["cancelled"]) == ("failed", True)
    assert [deed(action) for action in run["actions"]] == [("cancelled", ANA)]
    assert tries(api) == [("failed", 60, ("cancelled", ANA))]
    assert overview["failing_dags"] == overview["failed_runs"] == []
    assert api.get("/dags/etl")["is_paused"] is False


def test_a_run_that_has_ended_is_not_cancelled(api):
    begin(api)

    status, reply = api.send("POST", f"{RUN}/cancel")

    assert (status, "This run has already ended" in reply["detail"]) == (409, True)
    assert (api.get(RUN)["state"], api.get(RUN)["actions"]) == ("success", [])


def test_a_try_that_is_marked_ends_then(api):
    begin(api, minutes=10)

    api.ok("PATCH", WORK, {"new_state": "success"})
    at_once = tries(api)
    api.stack.pass_time(hours=1)

    assert at_once == tries(api) == [("success", 60, ("marked_success", ANA))]
    assert deed(api.get(WORK)["action"]) == ("marked_success", ANA)
    assert api.get(f"{RUN}/taskInstances/after")["action"] is None


def test_a_try_that_failed_by_itself_stays_failed_when_its_task_is_marked(api):
    api.stack.script["work"] = FAILURE
    begin(api)
    assert api.get(WORK)["retry_at"] == "2026-03-02T01:00:30Z"

    api.ok("PATCH", WORK, {"new_state": "success"})
    api.stack.settle()

    marked = api.get(WORK)
    assert (marked["state"], marked["retry_at"]) == ("success", None)
    assert deed(marked["action"]) == ("marked_success", ANA)
    assert tries(api) == [("failed", 0, None)]


def test_a_try_that_is_cleared_ends_then_and_the_next_is_its_own(api):
    begin(api, minutes=10)

    api.ok("POST", f"{RUN}/clear", {"dry_run": False})
    api.stack.pass_time(hours=1)

    assert tries(api) == [("failed", 60, ("cleared", ANA)), ("success", 600, None)]
    assert api.get(WORK)["action"] is None


def test_a_run_keeps_its_last_ten_actions(api):
    begin(api)

    for state in ["failed", "success"] * 6:
        api.ok("PATCH", RUN, {"state": state})

    kinds = [action["kind"] for action in api.get(RUN)["actions"]]
    assert kinds == ["marked_failed", "marked_success"] * 5


def test_a_paused_dag_and_a_cancelled_backfill_say_by_whom(api):
    api.ok("PATCH", "/dags/daily", {"is_paused": True})
    dates = {"from_date": "2026-01-01T00:00:00", "to_date": "2026-01-03T00:00:00"}
    backfill = api.ok("POST", "/backfills", {"dag_id": "daily", **dates})
    api.claims["email"] = "kim@example.com"

    cancelled = api.ok("PUT", f"/backfills/{backfill['id']}/cancel")

    assert (cancelled["created_by"], cancelled["changed_by"]) == (ANA, "user:kim@example.com")
    assert (
        "It was paused by ana@example.com." in api.get("/dags/daily/why")["reasons"][0]["message"]
    )
