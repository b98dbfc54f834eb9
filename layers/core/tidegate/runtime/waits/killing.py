"""Stops the outside job of a task that has deferred."""

from typing import Any

from tidegate import limits
from tidegate.runtime.session import Session
from tidegate.runtime.waits.deferrals import built, is_native
from tidegate.runtime.waits.memory import DeferCall, set_since
from tidegate.sdk.context import Context
from tidegate.sdk.graph.operator import BaseOperator

_SCALARS = (str, int, float, bool)


def has_on_kill(task: BaseOperator) -> bool:
    return type(task).on_kill is not BaseOperator.on_kill


def noted_by(task: BaseOperator, before: dict[str, Any]) -> dict[str, Any]:
    """What it has set on itself since. Its `on_kill` looks there for the id of its job."""
    return {name: value for name, value in set_since(task, before).items() if _is_brief(value)}


def _is_brief(value: object) -> bool:
    parts = [*value, *value.values()] if type(value) is dict else value
    plain = all(type(each) in _SCALARS for each in (parts if type(parts) is list else [parts]))
    return plain and len(str(value)) <= limits.INLINE_XCOM_BYTES


def kill(session: Session, task: BaseOperator, call: DeferCall, context: Context) -> None:
    """Both are told, since many a provider can stop its job only from the operator."""

    def through_trigger() -> None:
        from tidegate.runtime.waits.slices import kill_trigger  # asyncio is slow to import.

        trigger = built(call.trigger_class, call.trigger_kwargs)
        trigger.task_instance = context["ti"]
        if not is_native(trigger):
            kill_trigger(trigger)

    def through_operator() -> None:
        vars(task).update(call.noted)
        task.on_kill()

    session.call_each("on_kill", [through_trigger, through_operator])
