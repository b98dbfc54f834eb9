import json
from dataclasses import replace
from datetime import UTC, datetime

from tidegate.model import jobs
from tidegate_functions import metrics
from tidegate_functions.scheduler import names_in

STACK = {"TIDEGATE_STACK": "shop"}


def job(work):
    return jobs.Job(id="1", work=work, due_at=datetime(2026, 1, 1, tzinfo=UTC))


def ended(state):
    return job(jobs.CloseRun(dag_id="etl", run_id="r", generation=0, state=state))


def test_runs_and_events_are_counted_once_and_by_stack_alone(capsys):
    delivery = job(jobs.Deliver(event_id=1, asset_id=2))
    batch = [ended("success"), ended("success"), ended("failed"), delivery]

    metrics.emit(metrics.counts_of([*batch, replace(delivery, failures=1)]), STACK)

    line = json.loads(capsys.readouterr().out)
    assert (line["RunsSucceeded"], line["RunsFailed"], line["AssetEvents"]) == ([2], [1], [1])
    [declared] = line["_aws"]["CloudWatchMetrics"]
    assert (declared["Namespace"], declared["Dimensions"]) == ("Tidegate", [["stack"]])


def test_an_idle_stack_emits_no_metric(capsys):
    metrics.emit({"ItemsSwept": 0}, STACK)
    metrics.emit(metrics.counts_of([job(jobs.Evaluate(dag_id="etl"))]), STACK)

    assert capsys.readouterr().out == ""


def test_a_jobs_log_lines_name_its_dag_and_run():
    names = {"job": "1", "work": "close_run", "dag_id": "etl", "run_id": "r"}
    assert names_in(ended("failed")) == names
