"""The kinds of order, and the code that carries each out in whatever process it is called in."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from tidegate.model import codec
from tidegate.model.orders import (
    CallbackOrder,
    CheckOrder,
    CheckReply,
    DeadlineOrder,
    MapperOrder,
    MapperReply,
    Outcome,
    PollOrder,
    PollReply,
    TimetableOrder,
    TimetableReply,
    WorkOrder,
    callback_log_folder,
    check_log_folder,
    log_folder,
)
from tidegate.runtime.calls.asset_code import ask_mapper, run_checks
from tidegate.runtime.calls.callbacks import run_callbacks
from tidegate.runtime.calls.deadlines import call_deadline
from tidegate.runtime.calls.polls import poll
from tidegate.runtime.calls.timetables import ask_timetable
from tidegate.runtime.code import AssetOrder, DagSource, Order
from tidegate.runtime.process.deaths import Death
from tidegate.runtime.session import Surroundings
from tidegate.runtime.tasks.attempt import run_attempt
from tidegate.sdk.secrets.lookup import reading_from

AnyOrder = Order | AssetOrder
Json = dict[str, Any]

_ACTIONS: dict[Any, Callable[[Any, Surroundings], object]] = {
    WorkOrder: run_attempt,
    CallbackOrder: run_callbacks,
    DeadlineOrder: call_deadline,
    TimetableOrder: ask_timetable,
    MapperOrder: ask_mapper,
    CheckOrder: run_checks,
    PollOrder: poll,
}
_KINDS: dict[str, type[AnyOrder]] = {kind.kind: kind for kind in _ACTIONS}


def order_in(payload: Json) -> AnyOrder:
    return codec.from_plain(_KINDS[payload.get("kind", "task")], payload)


def carry_out(order: AnyOrder, around: Surroundings) -> Json:
    with reading_from(around.vault):
        return _plain(_ACTIONS[type(order)](order, around))


def code_of(order: AnyOrder, dags: DagSource) -> AbstractContextManager[Callable[[], object]]:
    return dags.open_assets(order) if isinstance(order, AssetOrder) else dags.open(order)


def log_folder_of(order: AnyOrder) -> str | None:
    match order:
        case (WorkOrder() as attempt) | CallbackOrder(attempt=WorkOrder() as attempt):
            return log_folder(attempt)
        case CallbackOrder() | DeadlineOrder():
            return callback_log_folder(order.dag_id, order.run_id)
        case CheckOrder():
            return check_log_folder(order.event_id)
    return None


def reply_after(death: Death, order: AnyOrder) -> Json:
    """What the worker answers for a process that could not."""
    reason = death.reason
    replies = {
        WorkOrder: Outcome(state="failed", error=reason, died=True, exhausted=death.exhausted),
        TimetableOrder: TimetableReply(error=reason),
        MapperOrder: MapperReply(error=reason),
        CheckOrder: CheckReply(failure=reason),
        PollOrder: PollReply(error=reason),
    }
    return _plain(replies.get(type(order)))


def _plain(reply: object) -> Json:
    return dict(codec.to_plain(reply)) if reply else {}
