"""Human-in-the-loop tasks, from the DAG to the answer."""

from datetime import timedelta

import pytest

from tests.support.served import Served
from tidegate import DAG, Param, task
from tidegate.control.jobs.retention import remove_run
from tidegate.errors import Invalid
from tidegate.model.questions import Question
from tidegate.model.runs import Run
from tidegate.model.topics import Subscription
from tidegate.operators import (
    ApprovalOperator,
    EmptyOperator,
    HITLBranchOperator,
    HITLEntryOperator,
    HITLOperator,
    request_input,
)
from tidegate.testing import Simulation

TASKS = "/dags/d/dagRuns/r/taskInstances"
ASKED = f"{TASKS}/ask/-1/hitlDetails"
HOUR = timedelta(hours=1)


def asking(kind=ApprovalOperator, **arguments):
    with DAG("d") as dag:
        arguments = {"subject": "Ship {{ run_id }}?"} | arguments
        kind(task_id="ask", **arguments) >> EmptyOperator(task_id="ship")
    return dag


def started(dag):
    api = Served(dag)
    api.start()
    return api


def inbox(api):
    only = {"state": "awaiting_input", "response_received": "false"}
    return api.get("/dags/~/dagRuns/~/hitlDetails", **only)["hitl_details"]


def test_a_question_waits_for_months_with_no_worker_and_goes_on_at_its_answer():
    told = []
    api = started(asking(notifiers=[lambda context: told.append(context["task"].subject)]))
    api.pass_time(days=400)

    [question] = inbox(api)
    assert (question["subject"], question["options"]) == ("Ship r?", ["Approve", "Reject"])
    assert api.tasks() == {"ask": "awaiting_input", "ship": None}
    reply = api.ok("PATCH", ASKED, {"chosen_options": ["Approve"]})

    assert reply["responded_by"]["id"] == "arn:aws:iam::123456789012:role/analyst"
    assert (api.state(), api.tasks("try_number")["ask"], told) == ("success", 1, ["Ship r?"])
    assert api.returned("ask")["chosen_options"] == ["Approve"]
    assert (inbox(api), api.stack.all(Subscription)) == ([], [])
    assert api.get(ASKED)["response_received"]


@pytest.mark.parametrize(
    ("arguments", "states"),
    [({}, ("success", "skipped")), ({"fail_on_reject": True}, ("failed", "upstream_failed"))],
)
def test_a_rejection_stops_what_follows(arguments, states):
    api = started(asking(**arguments))
    api.ok("PATCH", ASKED, {"chosen_options": ["Reject"]})
    assert tuple(api.tasks().values()) == states


def test_a_person_chooses_a_branch():
    with DAG("d") as dag:
        ask = HITLBranchOperator(
            task_id="ask", subject="Where?", options=["Up", "b"], options_mapping={"Up": "a"}
        )
        ask >> [EmptyOperator(task_id=name) for name in "ab"]
    api = started(dag)
    api.ok("PATCH", ASKED, {"chosen_options": ["Up"]})
    assert api.tasks() == {"ask": "success", "a": "success", "b": "skipped"}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"chosen_options": ["Maybe"]}, "is not an option"),
        ({"chosen_options": ["a", "b"]}, "Choose one of"),
        ({"chosen_options": ["a"], "params_input": {"rows": 0}}, "rows is not valid"),
        ({"chosen_options": ["a"], "params_input": {"row": 1}}, "no param 'row'"),
    ],
)
def test_a_wrong_answer_is_refused_and_the_question_stays(body, cause):
    form = {"rows": Param(5, type="integer", minimum=1), "why": ""}
    api = started(asking(HITLOperator, options=["a", "b"], params=form))

    status, reply = api.send("PATCH", ASKED, body)
    assert status == 400 and cause in reply["detail"]

    api.ok("PATCH", ASKED, {"chosen_options": ["a"], "params_input": {"rows": 9}})
    assert api.returned("ask")["params_input"] == {"rows": 9, "why": ""}
    assert api.send("PATCH", ASKED, {"chosen_options": ["b"]})[0] == 409


def test_only_an_assigned_person_may_answer():
    api = started(asking(assigned_users=[{"id": "Kim@example.com", "name": "Kim"}]))
    assert api.send("PATCH", ASKED, {"chosen_options": ["Approve"]})[0] == 403
    api.claims = {"sub": "1", "email": "kim@example.com", "cognito:groups": "operators"}
    assert api.send("PATCH", ASKED, {"chosen_options": ["Approve"]})[0] == 200


@pytest.mark.parametrize(("defaults", "state"), [("Approve", "success"), (None, "failed")])
def test_when_its_time_is_up_a_question_takes_its_defaults_or_fails(defaults, state):
    api = started(asking(defaults=defaults, response_timeout=HOUR))
    api.pass_time(minutes=59)
    assert inbox(api)[0]["due_at"] == "2026-03-01T13:00:00Z"
    api.pass_time(minutes=2)
    assert (api.state(), inbox(api)) == (state, [])
    assert api.send("PATCH", ASKED, {"chosen_options": ["Reject"]})[0] == 409


def test_a_cleared_task_asks_anew_and_a_cancelled_one_takes_no_answer():
    api = started(asking())
    api.ok("PATCH", ASKED, {"chosen_options": ["Approve"]})
    api.clear("ask")
    assert [each["task_instance"]["try_number"] for each in inbox(api)] == [2]
    assert api.get(f"{ASKED}/tries/1")["chosen_options"] == ["Approve"]

    api.ok("PATCH", "/dags/d/dagRuns/r", {"state": "failed"})
    assert inbox(api) == []
    assert api.send("PATCH", ASKED, {"chosen_options": ["Approve"]})[0] == 409


def test_each_instance_of_a_mapped_task_has_its_own_question():
    with DAG("d") as dag:
        HITLEntryOperator.partial(task_id="ask").expand(subject=["Oslo?", "Lima?"])
    api = started(dag)
    api.ok("PATCH", f"{TASKS}/ask/1/hitlDetails", {"chosen_options": ["OK"]})
    assert api.tasks() == {"ask[0]": "awaiting_input", "ask[1]": "success"}
    assert [each["subject"] for each in inbox(api)] == ["Oslo?"]


def test_a_task_asks_twice_from_its_body():
    with DAG("d") as dag:

        @task
        def ask():
            asked = [request_input(subject=each, options=["y", "n"]) for each in ("One?", "Two?")]
            return [each["chosen_options"] for each in asked]

        ask()
    sim = Simulation(dag, run_tasks=True)
    run = sim.answer(sim.trigger("d"), "ask", "y")
    assert run.tasks == {"ask": "awaiting_input"}
    assert sim.answer(run, "ask", "n").xcoms["ask"]["return_value"] == [["y"], ["n"]]


def test_a_link_opens_the_question_with_an_option_chosen():
    links = []

    def notify(context):
        links.append(
            HITLOperator.generate_link_to_ui_from_context(context=context, options="Reject")
        )

    started(asking(notifiers=notify))
    assert "ask" in links[0] and links[0].endswith("&_options=Reject")


def test_a_question_too_large_to_keep_fails_its_task():
    api = started(asking(body="x" * 200_000))
    assert "A question may have 128 KiB" in api.tasks("error")["ask"]


@pytest.mark.parametrize(("defaults", "state"), [("Approve", "success"), (None, "failed")])
def test_a_test_run_does_not_wait_for_an_answer_that_cannot_come(defaults, state):
    assert asking(defaults=defaults).test().state == state


@pytest.mark.parametrize(
    "arguments",
    [{"options": []}, {"options": "ab"}, {"defaults": "c"}, {"defaults": ["a", "b"]}],
)
def test_options_that_cannot_be_answered_are_refused_with_the_dag(arguments):
    with pytest.raises(Invalid):
        asking(HITLOperator, **{"options": ["a", "b"]} | arguments)


def test_a_question_is_removed_with_its_run():
    api = started(asking())
    api.ok("PATCH", ASKED, {"chosen_options": ["Approve"]})
    api.pass_time(days=1)
    remove_run(api.services, Run.at("d", "r"), ended_before=api.stack.clock.now())
    assert api.stack.all(Question) == []


class Refund(HITLEntryOperator):
    def validate_params_input(self, params_input):
        super().validate_params_input(params_input)
        if params_input["amount"] > self.serialized_params["amount"]["value"]:
            raise ValueError(f"Too much for: {self.hitl_summary['subject']}")


@pytest.mark.parametrize(
    ("amount", "error"), [(40, None), (60, "ValueError: Too much for: Ship r?")]
)
def test_a_subclass_may_judge_an_answer_by_rules_of_its_own(amount, error):
    api = started(asking(Refund, params={"amount": 50}))
    api.ok("PATCH", ASKED, {"chosen_options": ["OK"], "params_input": {"amount": amount}})
    assert (api.state(), api.tasks("error")["ask"]) == ("failed" if error else "success", error)
