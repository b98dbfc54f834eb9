"""Calling what a DAG has for a deadline that one of its runs has missed."""

import inspect
from typing import Any

from tidegate.model import codec
from tidegate.model.orders import DeadlineOrder
from tidegate.model.runs import Run
from tidegate.runtime.session import Surroundings, open_session
from tidegate.sdk.context import Context, running_in
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.deadlines import Callback
from tidegate.sdk.templating.notifier import BaseNotifier

_RUN_FIELDS = (
    *("dag_id", "run_id", "run_type", "state", "conf", "note", "partition_key", "logical_date"),
    *("data_interval_start", "data_interval_end", "run_after", "queued_at", "start_date"),
    "end_date",
)


def call_deadline(order: DeadlineOrder, around: Surroundings) -> None:
    with open_session(around, order) as session, session.errors_logged("The deadline's callback"):
        session.log.info("The run had not succeeded by its deadline, %s", order.due_at)
        with session.limits.for_callback():
            dag = session.load_dag()
        alert = dag.deadline[order.number]
        context = {
            "dag_run": _as_the_api_gives(session.history.run, dag),
            "deadline": {
                "id": f"{order.dag_id}/{order.run_id}/{order.number}",
                "name": alert.name,
                "deadline_time": order.due_at,
            },
        }
        # The callback may read variables and connections, as code of a run may.
        with running_in(session.context(dag)), session.limits.for_callback():
            _call(alert.callback, context)


def _as_the_api_gives(run: Run, dag: DAG) -> dict[str, Any]:
    plain, start, end = codec.to_plain(run), run.start_date, run.end_date
    return {name: plain.get(name) for name in _RUN_FIELDS} | {
        "dag_run_id": run.run_id,
        "dag_display_name": dag.dag_display_name,
        "duration": (end - start).total_seconds() if start and end else None,
        "triggering_user_name": run.triggered_by,
    }


def _call(callback: Callback, context: dict[str, Any]) -> None:
    function = callback.function
    if isinstance(function, type) and issubclass(function, BaseNotifier):
        function(**callback.kwargs)(Context(context))
        return
    taken = inspect.signature(function).parameters.values()
    wants = any(each.name == "context" or each.kind is each.VAR_KEYWORD for each in taken)
    result = function(**callback.kwargs, **({"context": context} if wants else {}))
    if inspect.isawaitable(result):
        import asyncio  # Slow to import, and seldom needed.

        asyncio.run(asyncio.wait_for(result, None))
