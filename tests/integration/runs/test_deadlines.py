from datetime import timedelta

import pytest

from tests.support.served import NOW, Served
from tidegate import (
    DAG,
    AsyncCallback,
    BaseNotifier,
    DeadlineAlert,
    DeadlineReference,
    SyncCallback,
)
from tidegate.errors import Invalid
from tidegate.operators import ApprovalOperator

HOUR = timedelta(hours=1)
QUEUED = DeadlineReference.DAGRUN_QUEUED_AT


@pytest.fixture
def missed():
    return []


@pytest.fixture
def alert(missed):
    def note(context):
        due = context["deadline"]["deadline_time"]
        missed.append((context["dag_run"]["dag_run_id"], due - NOW))

    return lambda reference, interval=HOUR: DeadlineAlert(reference, interval, SyncCallback(note))


def serve(deadline, **arguments):
    """Each run lasts until it is answered."""
    with DAG("d", deadline=deadline, **arguments) as dag:
        ApprovalOperator(task_id="ask", subject="Done?", fail_on_reject=True)
    return Served(dag)


def end(api, run_id="r", answer="Approve"):
    path = f"/dags/d/dagRuns/{run_id}/taskInstances/ask/-1/hitlDetails"
    api.ok("PATCH", path, {"chosen_options": [answer]})


def test_each_deadline_calls_back_once_and_leaves_the_run_alone(alert, missed):
    api = serve([alert(QUEUED, 2 * HOUR), alert(DeadlineReference.FIXED_DATETIME(NOW))])
    api.start()
    api.pass_time(minutes=59)
    assert missed == []
    api.pass_time(days=1)
    assert missed == [("r", HOUR), ("r", 2 * HOUR)]
    assert api.state() == "running"


@pytest.mark.parametrize(("answer", "alerts"), [("Approve", 0), ("Reject", 1)])
def test_only_success_keeps_a_deadline(alert, missed, answer, alerts):
    api = serve(alert(QUEUED))
    api.start()
    end(api, answer=answer)
    api.pass_time(days=1)
    assert len(missed) == alerts


def test_a_run_that_never_started_misses_its_deadline(alert, missed):
    api = serve(alert(QUEUED), is_paused_upon_creation=True)
    api.start()
    api.pass_time(hours=2)
    assert (api.state(), missed) == ("queued", [("r", HOUR)])


def test_a_deadline_by_logical_date_needs_one_and_may_have_passed_already(alert, missed):
    api = serve(alert(DeadlineReference.DAGRUN_LOGICAL_DATE))
    api.start(run_id="undated")
    api.start(run_id="old", logical_date=(NOW - 3 * HOUR).isoformat())
    assert missed == [("old", -2 * HOUR)]
    api.pass_time(days=1)
    assert len(missed) == 1


def test_each_run_of_a_catchup_has_its_deadline(alert, missed):
    timed = {"schedule": "@hourly", "start_date": NOW - 29 * HOUR, "catchup": True}
    api = serve(alert(QUEUED), max_active_runs=30, dagrun_timeout=5 * HOUR, **timed)
    api.pass_time(minutes=61)
    assert len(set(missed)) == len(missed) == 30


def test_an_average_counts_once_there_are_enough_runs(alert, missed):
    api = serve(alert(DeadlineReference.AVERAGE_RUNTIME(max_runs=2)))
    for hours in (2, 4):
        api.start(run_id=f"of_{hours}")
        api.pass_time(hours=hours)
        end(api, f"of_{hours}")
    api.start()
    api.pass_time(days=1)
    assert missed == [("r", (6 + 3 + 1) * HOUR)]


def test_a_callback_may_be_a_coroutine_or_a_notifier(missed):
    async def page(team):
        missed.append(team)

    class Chat(BaseNotifier):
        template_fields = ("text",)

        def __init__(self, text):
            super().__init__()
            self.text = text

        def notify(self, context):
            missed.append(self.text)

    callbacks = [
        AsyncCallback(page, kwargs={"team": "data"}),
        AsyncCallback(Chat, kwargs={"text": "{{ dag_run.dag_id }} is late"}),
    ]
    api = serve([DeadlineAlert(QUEUED, HOUR, each) for each in callbacks])
    api.start()
    api.pass_time(hours=2)
    assert sorted(missed) == ["d is late", "data"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: DAG("d", deadline=HOUR),
        lambda: DeadlineAlert(QUEUED, 60, SyncCallback(print)),
        lambda: DeadlineAlert(QUEUED, HOUR, print),
        lambda: SyncCallback("nowhere.at_all"),
        lambda: DeadlineReference.AVERAGE_RUNTIME(max_runs=2, min_runs=3),
    ],
)
def test_a_deadline_that_could_not_work_is_refused(make):
    with pytest.raises(Invalid):
        make()


def test_a_callback_gets_the_run_with_the_fields_of_airflows_api():
    runs = []
    note = SyncCallback(lambda context: runs.append(context["dag_run"]))
    api = serve(DeadlineAlert(QUEUED, HOUR, note), dag_display_name="Payouts")
    api.start()
    api.pass_time(minutes=10)
    end(api, answer="Reject")
    api.pass_time(hours=1)

    [run], served = runs, api.get("/dags/d/dagRuns/r")
    for name in ("dag_display_name", "duration", "triggering_user_name", "state"):
        assert run[name] and run[name] == served[name]
