"""Warnings about a DAG that is valid, but may not do what its author expects."""

import os
import re
from datetime import datetime

from tidegate import limits
from tidegate.loading.problems import Problems
from tidegate.loading.schedules import Schedule
from tidegate.loading.shared_files import warn_of_shared_files
from tidegate.loading.task_texts import templates_of, texts_in_code
from tidegate.mail.sending import NO_ROUTE
from tidegate.model.ticks import CountDue, Watermark
from tidegate.scheduling.ticks import answer
from tidegate.sdk.configuration.options import given_option
from tidegate.sdk.graph.airflow2 import IMPLICIT_SCHEDULE
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.graph.task_arguments import OTHER_ARGUMENTS, parameters_of
from tidegate.sdk.secrets.lookup import environment_name

_START, _END = "data_interval_start", "data_interval_end"
_BOUND = re.compile(rf"\b(?:{_START}|{_END})\b")


def warn_of_dag(dag: DAG, schedule: Schedule, now: datetime, problems: Problems) -> None:
    if not dag.task_dict:
        problems.warn(dag.defined_at, f"DAG {dag.dag_id} has no task. Call its @task functions.")
        return
    for name in _unused_defaults(dag):
        problems.warn(dag.defined_at, f"No task takes {name}, so default_args sets it in vain.")
    if dag.schedule is IMPLICIT_SCHEDULE and schedule.time:
        problems.warn(
            dag.defined_at,
            f"DAG {dag.dag_id} names no schedule, so as in Airflow 2 it runs every day. To run it "
            "only by hand, give it schedule=None.",
        )
    if reason := schedule.resolved.idle_because:
        problems.warn(dag.defined_at, f"DAG {dag.dag_id} runs only by hand. {reason}")
    if dag.is_paused_upon_creation is False and _others_start_paused():
        problems.warn(
            dag.defined_at,
            f"DAG {dag.dag_id} has is_paused_upon_creation=False, so it starts in spite of "
            "start_paused. If Airflow still runs it, remove that argument.",
        )
    if any(task.mails_on for task in dag.tasks) and not _names_a_mail_route():
        problems.warn(
            dag.defined_at, f"Tasks have an email, but no way to send mail is known. {NO_ROUTE}"
        )
    _warn_of_interval(dag, schedule, problems)
    warn_of_shared_files(dag, problems)
    _warn_of_catchup(dag, schedule, now, problems)


def _others_start_paused() -> bool:
    return str(given_option("core.dags_are_paused_at_creation")).lower() == "true"


def _names_a_mail_route() -> bool:
    """A connection that is stored in the stack cannot be seen from here."""
    options = ("email.email_backend", "email.email_conn_id", "email.from_email", "smtp.smtp_host")
    connection = environment_name("connections", "smtp_default")
    return any(map(given_option, options)) or connection in os.environ


def _unused_defaults(dag: DAG) -> list[str]:
    taken = {name for task in dag.tasks for name in parameters_of(task.operator_class)}
    return [name for name in dag.default_args if name not in taken and name not in OTHER_ARGUMENTS]


def _warn_of_catchup(dag: DAG, schedule: Schedule, now: datetime, problems: Problems) -> None:
    time, timetable = schedule.time, schedule.resolved.timetable
    if time is None or timetable is None or not (time.catchup and time.periodic):
        return
    cap = limits.CATCHUP_RUNS_COUNTED
    question = CountDue(watermark=Watermark(active_since=now), now=now, cap=cap)
    if count := answer(timetable, time, question).count:
        runs = f"more than {cap:,} runs" if count > cap else f"{count:,} run{'s' * (count > 1)}"
        problems.warn(
            dag.defined_at,
            f"DAG {dag.dag_id} has catchup=True{' by default' * ('catchup' in dag.defaulted)}, so "
            f"its first deploy starts {runs}. To leave out those that have run elsewhere, set "
            "catchup_from in tidegate.toml, or start_paused and then `tidegate dags take-over`.",
        )


def _warn_of_interval(dag: DAG, schedule: Schedule, problems: Problems) -> None:
    kind = schedule.resolved.interval_kind
    if kind not in ("zero", "widened"):
        return
    needed = {_START} if kind == "widened" else {_START, _END}
    reader = next((task for task in dag.tasks if needed <= _bounds_read_by(task)), None)
    if reader is None:
        return
    problems.warn(
        reader.defined_at,
        f"Task {reader.task_id} reads {_START}, which here is the tick before, and "
        "in Airflow 3 the tick itself. To choose, give schedule= a timetable object, or set "
        "schedule_semantics in tidegate.toml."
        if kind == "widened"
        else f"Task {reader.task_id} reads {_START} and {_END}, which under this schedule are the "
        "same moment, so the window between them is empty. Use a timetable with interval=, as in "
        "CronTriggerTimetable('@daily', timezone='UTC', interval=timedelta(days=1)).",
    )


def _bounds_read_by(task: BaseOperator) -> set[str]:
    """As a parameter, a key of the context, an attribute of the run, or in a template."""
    texts = [*templates_of(task), *texts_in_code(task)]
    return {bound for text in texts for bound in _BOUND.findall(text)}
