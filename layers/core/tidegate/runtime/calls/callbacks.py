"""A task's callbacks, and those that the control plane orders once a run or a worker has ended."""

from dataclasses import replace
from datetime import datetime

from tidegate.model.orders import CallbackOrder, WorkOrder
from tidegate.model.runs import TaskInstance
from tidegate.model.strands import Instance
from tidegate.runtime.context.building import RunContext
from tidegate.runtime.context.instance import TaskInstanceView
from tidegate.runtime.context.views import in_utc
from tidegate.runtime.session import Session, Surroundings, open_session
from tidegate.runtime.waits.waiting import Waiting
from tidegate.scheduling.board import Board
from tidegate.sdk.context import Context, running_in
from tidegate.sdk.exceptions import AirflowException
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.states import TaskInstanceState

_NAMES = {
    "success": "on_success_callback",
    "skipped": "on_skipped_callback",
    "failed": "on_failure_callback",
    "up_for_retry": "on_retry_callback",
    "killed": "on_kill",
}


def end_instance(session: Session, context: Context, state: str) -> None:
    instance: TaskInstanceView = context["ti"]
    instance.state = TaskInstanceState(state)
    instance.end_date = in_utc(session.around.clock.now())
    if state in instance.task.mails_on:
        from tidegate.mail.alerts import send_alert  # Slow to import, and seldom needed.

        session.call_each("Sending mail", [send_alert], context)
    session.call_each(_NAMES[state], getattr(instance.task, _NAMES[state]), context)


def run_callbacks(order: CallbackOrder, around: Surroundings) -> None:
    attempt, name = order.attempt, _NAMES[order.state]
    with open_session(around, order) as session, session.errors_logged(name):
        session.log.info("Calling %s: %s", name, order.reason)
        with session.limits.for_callback():
            dag = session.load_dag()
        context = session.context(dag)
        context["reason"] = order.reason
        with running_in(context):
            if attempt:
                record = around.store.get(
                    TaskInstance.at(order.dag_id, order.run_id, attempt.task_id, attempt.map_index)
                )
                _add_past_instance(session, context, dag, attempt, record)
                context["exception"] = AirflowException(order.reason)
                if order.state == "killed":
                    _kill(session, context, attempt)
                else:
                    end_instance(session, context, order.state)
            else:
                _add_telling_instance(session, context, dag, order)
                session.call_each(name, getattr(dag, name), context)


def _kill(session: Session, context: RunContext, attempt: WorkOrder) -> None:
    instance: TaskInstanceView = context["ti"]
    with session.limits.for_callback():
        task = context["task"] = instance.task = instance.task.prepared_for(context)
    Waiting(attempt, session).kill(task, context)


def _add_telling_instance(
    session: Session, context: RunContext, dag: DAG, order: CallbackOrder
) -> None:
    """A DAG's callback gets the instance that last failed or was cut short, or else ended last."""
    history, now = session.history, session.around.clock.now()
    run, board = history.run, history.board(history.run)
    telling = "skipped" if run.stopped == "timed_out" else order.state

    def rank(record: TaskInstance) -> tuple[bool, datetime]:
        unended = now if record.start_date else run.queued_at
        return record.state == telling, record.end_date or unended

    records = session.around.store.query(TaskInstance.of_run(order.dag_id, order.run_id))
    ended = (_as_it_ended(each, board) for each in records if history.holds(each))
    if record := max(ended, key=rank, default=None):
        attempt = WorkOrder(
            dag_id=order.dag_id,
            run_id=order.run_id,
            task_id=record.task_id,
            map_index=record.map_index,
            try_number=record.try_number,
            max_tries=record.max_tries,
            code=order.code,
            file=order.file,
        )
        _add_past_instance(session, context, dag, attempt, record)


def _as_it_ended(record: TaskInstance, board: Board) -> TaskInstance:
    """The item of a try that was cut short may not say so yet."""
    instance = Instance(record.task_id, record.map_index)
    if instance in board and board[instance].final:
        return replace(record, state=board[instance].name.lower())  # type: ignore[arg-type]
    return record


def _add_past_instance(
    session: Session, context: RunContext, dag: DAG, order: WorkOrder, record: TaskInstance | None
) -> None:
    xcoms = session.xcoms(order)
    start = (record and record.start_date) or session.around.clock.now()
    instance = session.add_instance(context, order, dag.get_task(order.task_id), xcoms, start)
    if record:
        xcoms.pushed.update(record.xcoms)
        instance.state = TaskInstanceState(record.state or "scheduled")
        instance.end_date = in_utc(record.end_date) if record.end_date else None
