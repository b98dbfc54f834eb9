"""`wait_for_downstream`, and the other arguments that look at the run before."""

from datetime import timedelta

import pytest

from tests.support.served import NOW, Served
from tidegate import DAG, task
from tidegate.control.jobs.registration import register
from tidegate.testing.deployment import of_dags

DAY = timedelta(days=1)


def work(conf, ti):
    assert conf.get("failing") != ti.task_id


def chain(*names, dag_arguments=None, **arguments):
    """The first task has the arguments."""
    with DAG("d", **dag_arguments or {}) as dag:
        last = task(work, task_id=names[0], **arguments)()
        for name in names[1:]:
            last = last >> task(work, task_id=name)()
    return dag


def start(api, run_id, days_ago, failing=None):
    date = NOW - days_ago * DAY
    api.start(run_id=run_id, logical_date=date.isoformat(), conf={"failing": failing})


def test_wait_for_downstream_waits_for_the_direct_downstream_of_the_run_before():
    api = Served(chain("load", "use", "report", wait_for_downstream=True))
    start(api, "a", 3, failing="report")
    start(api, "b", 2, failing="use")
    start(api, "r", 1)
    assert api.tasks(run_id="b")["load"] == "success"
    assert "success of use in the run before, b" in api.tasks("waiting_for")["load"]

    api.mark("use", "success", run_id="b")

    assert api.state() == "success"


@pytest.mark.parametrize(
    ("arguments", "state"), [({}, "success"), ({"ignore_first_depends_on_past": False}, "running")]
)
def test_a_new_task_goes_ahead_unless_it_is_told_to_wait(arguments, state):
    newer = chain("new", "old", depends_on_past=True, **arguments)
    api = Served(newer)
    register(api.services, of_dags([chain("old")]).release)
    start(api, "before", 2)
    register(api.services, of_dags([newer]).release)
    start(api, "r", 1)
    assert api.state() == state


def test_with_catchup_a_run_made_by_hand_holds_up_no_scheduled_one():
    timed = {"schedule": "@daily", "start_date": NOW - DAY, "catchup": True}
    api = Served(chain("load", depends_on_past=True, dag_arguments=timed))
    api.stack.settle()
    start(api, "by_hand", 0, failing="load")
    api.pass_time(days=1)
    runs = api.get("/dags/d/dagRuns", order_by="run_after")["dag_runs"]
    assert [run["state"] for run in runs] == ["success", "failed", "success"]
