"""One look at the trigger of a task that has deferred."""

import copy
import pkgutil
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, TypeGuard

from tidegate import limits
from tidegate.airflow_compat.overlaps import for_wait
from tidegate.runtime.waits import restarts
from tidegate.runtime.waits.job_logs import resume_job_logs
from tidegate.runtime.waits.memory import DeferCall, is_storable
from tidegate.sdk.exceptions import AirflowFailException, TaskDeferralError
from tidegate.sdk.waits.trigger import BaseTrigger, TriggerEvent
from tidegate.triggers.native import NativeTrigger

if TYPE_CHECKING:
    from tidegate.runtime.waits.slices import Slice

# The pause between two slices doubles up to this, unless the trigger sleeps for longer.
_LONGEST_PAUSE_SECONDS = 60
# After its first slice, a trigger holds no worker for a sleep as long as this.
_LONG_SLEEP_SECONDS = limits.TRIGGER_SLICE_SECONDS / 2
# Of its worker's time, for a trigger that goes from request to request and never sleeps.
_ACTIVE_SHARE = 0.8
_LONGEST_ACTIVE = timedelta(minutes=10)


def built(path: str, arguments: dict[str, Any]) -> BaseTrigger:
    try:
        kind = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError):
        kind = None
    if not (isinstance(kind, type) and issubclass(kind, BaseTrigger)):
        raise AirflowFailException(
            f"There is no trigger class at {path!r}. Define it at the top level of a module under "
            "dags/, and have serialize() give that path."
        )
    trigger: BaseTrigger = for_wait(kind(**arguments))
    return trigger


def is_native(trigger: BaseTrigger) -> TypeGuard[NativeTrigger]:
    """A subclass with a `run` of its own is run as any user's trigger is."""
    return type(trigger).run is NativeTrigger.run


def trigger_of(call: DeferCall, now: datetime) -> BaseTrigger:
    """With what is left of its limits."""
    arguments = restarts.lowered(
        call.trigger_kwargs, call.attempts, call.time_limits, _seconds_waited(call, now)
    )
    return built(call.trigger_class, arguments)


def look_once(
    trigger: BaseTrigger,
    call: DeferCall,
    now: datetime,
    *,
    slices: int,
    deadline: datetime,
    worker_time: timedelta | None,
) -> TriggerEvent | tuple[str, float]:
    """Its event. Or else what it is doing, and the seconds until the next look."""
    from tidegate.runtime.waits.slices import Patience, run_slice  # asyncio is slow to import.

    waited = _seconds_waited(call, now)
    is_late = any(waited >= call.trigger_kwargs[name] for name in call.time_limits)
    active = min(_LONGEST_ACTIVE, (worker_time or _LONGEST_ACTIVE) * _ACTIVE_SHARE)
    patience = Patience(
        while_active=active.total_seconds(),
        at_most=(deadline - now).total_seconds(),
        longest_sleep=_LONG_SLEEP_SECONDS if slices else float("inf"),
        # So that it sees its time run out.
        passing_sleep=restarts.LAST_LOOK_SECONDS * 1.1 if is_late else 0,
    )
    # A short time-out must not have to wait for the slice to end.
    seconds = min(limits.TRIGGER_SLICE_SECONDS, max(patience.at_most, _LONG_SLEEP_SECONDS))
    before = {name: _copied(value) for name, value in trigger.serialize()[1].items()}
    resume_job_logs(trigger, call.log_tokens)
    ran = run_slice(trigger, seconds, most=1, slept=call.slept, patience=patience, goes_on=True)
    if ran.events:
        return ran.events[0]
    if ran.ended:
        raise TaskDeferralError(f"{type(trigger).__name__} ended without yielding an event.")
    pause = float(min(2 ** min(slices + 1, 10), _LONGEST_PAUSE_SECONDS))
    pause = max(pause, ran.sleep.seconds) if ran.sleep else pause
    _note_progress(call, ran, pause)
    changes = restarts.carried_over(call.trigger_kwargs, before, trigger.serialize()[1])
    call.trigger_kwargs |= {n: value for n, value in changes.items() if is_storable(value)}
    if ran.sleep:
        return f"sleeps {ran.sleep.seconds:g} s at {ran.sleep.place}", pause
    return "was still waiting at the end of its slice", pause


def _note_progress(call: DeferCall, ran: "Slice", pause: float) -> None:
    given, sleep = call.trigger_kwargs, ran.sleep
    found = restarts.time_limits(given, sleep.functions if sleep else (), ran.timeouts)
    call.time_limits = sorted({*call.time_limits, *found})
    if sleep:
        call.attempts += sleep.earlier + restarts.attempts_in(pause, sleep.seconds, given)
        goes_round = sleep.earlier and sleep.seconds < _LONG_SLEEP_SECONDS
        if not goes_round and sleep.place not in call.slept:
            call.slept = sorted([*call.slept, sleep.place])
            # To pass over the sleep costs an attempt, in which no time goes by.
            call.attempts -= 1


def _copied(value: object) -> object:
    return copy.deepcopy(value) if isinstance(value, list | dict | set) else value


def _seconds_waited(call: DeferCall, now: datetime) -> float:
    return (now - (call.began_at or now)).total_seconds()
