"""Every state of the machine, and each way out of it, on an engine that holds it to AWS's rules."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import boto3

from tests.engines.rig import Throttled
from tests.support.world import FAILURE, SUCCESS, dag, in_turn, task
from tidegate import limits
from tidegate.aws.task_tokens import TaskToken
from tidegate.control.assets import signals
from tidegate.control.jobs.registration import register
from tidegate.control.strands import strands, tokens
from tidegate.control.transaction import transact
from tidegate.loading import load_project
from tidegate.model import codec
from tidegate.model.manifest import Placement
from tidegate.model.orders import Outcome, WaitRequest
from tidegate.model.strands import Strand
from tidegate.model.topics import signal_topic
from tidegate.settings import Settings

CHAIN = """
from airflow.sdk import DAG, task

with DAG("chain"):
    @task
    def first():
        return 20

    @task
    def second(number):
        return number + 1

    @task
    def third(number):
        return number * 2

    third(second(first()))
"""


def succeed(order):
    return SUCCESS


def raising(error):
    def work(order):
        raise error

    return work


def defer(**duration):
    def work(order):
        until = datetime.now(UTC) + timedelta(**duration)
        deferral = WaitRequest(until=until, topics=(signal_topic("go"),), waiting_for="a signal")
        return codec.to_plain(Outcome(state="deferred", deferral=deferral))

    return work


def awaiting(rig, run):
    """The run's first strand, once only news can move it."""
    strand = rig.services.store.get(Strand.at(run.dag_id, run.run_id, 0))
    return strand if strand and strand.has_token and not strand.woken else None


def one_task(rig, *replies, **settings):
    rig.deploy(dag("d", task("work", **settings)))
    rig.script["work"] = in_turn(*replies)
    return rig.trigger("d")


def test_a_chain_of_real_tasks_passes_its_values_within_one_execution(rig, tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags" / "chain.py").write_text(CHAIN)
    register(rig.services, load_project(tmp_path, Settings()).release)

    run = rig.finish(rig.trigger("chain"))

    assert (run.state, rig.statuses()) == ("success", ["SUCCEEDED"])
    assert rig.instance(run, "third").xcoms["return_value"].text == "42"
    assert rig.path(run.execution) == ["Work", "Work", "Work", "Succeed"]


def test_after_a_fan_out_the_join_runs_once_and_the_root_awaits_the_end(rig):
    slow = task("slow", "split", retries=1, retry_delay=timedelta(seconds=1))
    rig.deploy(dag("d", task("split"), task("quick", "split"), slow, task("join", "quick", "slow")))
    rig.script = dict.fromkeys(["split", "quick", "join"], succeed)
    rig.script["slow"] = in_turn(FAILURE, SUCCESS)

    run = rig.finish(rig.trigger("d"))

    ran = [order["task_id"] for order in rig.orders]
    assert (sorted(ran), ran[-1]) == (["join", "quick", "slow", "slow", "split"], "join")
    assert (run.state, rig.statuses()) == ("success", ["SUCCEEDED"] * 2)
    assert rig.path(run.execution) == ["Work", "Work", "Await", "Succeed"]


def test_a_retry_waits_out_its_delay_in_a_wait_state(rig):
    delay = timedelta(seconds=1.5)
    run = rig.finish(one_task(rig, FAILURE, SUCCESS, retries=1, retry_delay=delay))

    work = rig.instance(run, "work")
    assert (run.state, work.try_number) == ("success", 2)
    assert work.start_date >= work.past_tries[0].end_date + delay
    assert set(rig.path(run.execution)) == {"Work", "Sleep", "Succeed"}


def test_a_crash_is_caught_and_fails_the_task_the_run_and_its_execution(rig):
    run = rig.finish(one_task(rig, raising(MemoryError("out of memory"))))

    assert (run.state, rig.statuses()) == ("failed", ["FAILED"])
    assert "out of memory" in rig.instance(run, "work").error
    assert rig.path(run.execution) == ["Work", "Fail"]


def test_a_throttle_is_retried_by_the_machine_and_costs_no_try(rig):
    run = rig.finish(one_task(rig, raising(Throttled), SUCCESS))

    assert (run.state, rig.instance(run, "work").try_number) == ("success", 1)
    assert rig.path(run.execution) == ["Work", "Succeed"]


def test_a_deferred_task_is_woken_by_its_token(rig):
    # It looks a second time after subscribing.
    run = one_task(rig, defer(days=1), defer(days=1), SUCCESS)
    rig.until(lambda: awaiting(rig, run))
    assert len(rig.orders) == 2

    signals.send(rig.services, "go", {})

    run = rig.finish(run)
    assert (run.state, rig.instance(run, "work").try_number) == ("success", 1)
    assert rig.path(run.execution)[-3:] == ["Await", "Work", "Succeed"]


def test_an_await_that_nothing_wakes_ends_at_its_own_time_out(rig):
    run = rig.finish(one_task(rig, defer(days=1), defer(seconds=1), SUCCESS))

    assert (run.state, rig.statuses()) == ("success", ["SUCCEEDED"])
    assert rig.path(run.execution)[-3:] == ["Await", "Work", "Succeed"]


def test_a_dispatched_try_that_is_lost_is_made_again_and_reports_by_token(rig):
    queue = boto3.resource("sqs").create_queue(
        QueueName="worker-default.fifo", Attributes={"FifoQueue": "true"}
    )

    def take_order():
        [message] = rig.until(queue.receive_messages)
        message.delete()
        # LocalStack misses an answer that comes before it has begun to listen for heartbeats.
        rig.until(lambda: rig.history(*rig.executions())[-1]["type"] == "TaskSubmitted")
        token = TaskToken(rig.states, json.loads(message.body)["token"])
        rig.until(token.is_awaited)
        return token

    run = one_task(rig, placement=Placement(executor="queue"))
    take_order().report_lost("Its machine was switched off.")
    take_order().report(json.dumps({**SUCCESS, "xcoms": {"return_value": {"text": "7"}}}))

    run = rig.finish(run)
    work = rig.instance(run, "work")
    assert (run.state, work.try_number, work.xcoms["return_value"].text) == ("success", 2, "7")
    assert rig.path(run.execution) == ["Dispatch", "Dispatch", "Succeed"]


def test_a_timer_sleeps_until_its_run_is_due_and_starts_it(rig):
    rig.deploy(dag("d", task("work")))
    rig.script["work"] = succeed
    due = datetime.now(UTC) + timedelta(seconds=2)

    run = rig.finish(rig.trigger("d", run_after=due))

    [timer] = {execution["name"] for execution in rig.executions()} - {run.execution}
    assert (run.state, set(rig.path(timer))) == ("success", {"Sleep", "Succeed"})
    assert run.start_date >= due


def test_an_execution_at_its_last_step_hands_the_outcome_to_a_successor(rig):
    def nearly_spent(tx):
        strand = replace(strands.hand_over(tx, waiting), step=limits.STEPS_PER_EXECUTION - 1)
        tx.put(replace(strand, woken=True))
        tx.then(partial(tokens.resume, rig.services, waiting))
        tx.then(partial(strands.start, rig.services, strand))

    run = one_task(rig, defer(days=1), defer(days=1), SUCCESS)
    waiting = rig.until(lambda: awaiting(rig, run))
    transact(rig.services, nearly_spent)

    assert (rig.finish(run).state, len(rig.orders)) == ("success", 3)
    assert rig.path(f"{waiting.name}-1") == ["Work", "Succeed"]
    assert rig.path(f"{waiting.name}-2") == ["Succeed"]


def test_the_largest_inline_outcome_fits_even_when_every_character_is_escaped(rig):
    text = json.dumps("é" * (limits.INLINE_OUTCOME_BYTES // 2), ensure_ascii=False)

    run = rig.finish(one_task(rig, {**SUCCESS, "xcoms": {"return_value": {"text": text}}}))

    assert rig.instance(run, "work").xcoms["return_value"].text == text


def test_a_reply_past_the_payload_limit_fails_its_try_and_is_not_run_again(rig):
    run = rig.finish(one_task(rig, {**SUCCESS, "error": "x" * 256 * limits.KIB}))

    assert (run.state, len(rig.orders)) == ("failed", 1)
    assert "States.DataLimitExceeded" in rig.instance(run, "work").error
