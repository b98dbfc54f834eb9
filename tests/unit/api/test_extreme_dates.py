"""Placeholder dates are served or refused, wherever a date is taken."""

from datetime import timedelta

import pytest

from tests.support.api import Api
from tests.support.world import START, World, dag, every

EXTREMES = ["0001-01-01", "0001-01-01T00:00:00+14:00", "9999-12-31", "9999-12-31T23:59:59-12:00"]
ORDINARY = "2026-03-01T00:00:00Z"
RUNS = "/dags/d/dagRuns"


def requests_with(date):
    yield RUNS, {"logical_date": date}
    yield RUNS, {"logical_date": None, "run_after": date}
    yield RUNS, {"logical_date": ORDINARY, "data_interval_start": date, "data_interval_end": date}
    yield "/dags/d/clearTaskInstances", {"start_date": date, "end_date": date}
    yield "/dags/d/takeOver", {"logical_date": date}
    for path in ("/backfills/dry_run", "/backfills"):
        yield path, {"dag_id": "d", "from_date": date, "to_date": ORDINARY}
        yield path, {"dag_id": "d", "from_date": ORDINARY, "to_date": date}


@pytest.mark.parametrize("date", EXTREMES)
@pytest.mark.parametrize("schedule", [timedelta(days=30), "@monthly"], ids=["step", "cron"])
def test_no_date_is_a_fault_of_the_server(schedule, date):
    world = World(dag("d", time=every(schedule, start_date=START, timezone="Asia/Seoul")))
    api = Api(world)
    statuses = {
        (path, str(body)): api.send("POST", path, body)[0] for path, body in requests_with(date)
    }
    for path, name in [
        (RUNS, "run_after"),
        (RUNS, "logical_date"),
        ("/assets/events", "timestamp"),
    ]:
        for bound in (f"{name}_gt", f"{name}_lte"):
            statuses[path, bound] = api.send("GET", path, **{bound: date})[0]
    assert [request for request, status in statuses.items() if status >= 500] == []


def test_a_run_with_such_a_date_is_refused_with_the_years_that_are_allowed():
    status, reply = Api(World(dag("d"))).send("POST", RUNS, {"logical_date": "0001-01-02"})
    assert (status, "from 1000 to 8999" in reply["detail"]) == (422, True)
