"""Takes a try one step further: a call of `execute`, a poke, or a look at its trigger.

Sensors of every mode and deferred operators all pass through here, so time is judged in one place.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeGuard

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.orders import WaitRequest, WorkOrder
from tidegate.operators.trigger_dagrun import TriggerDagRunOperator
from tidegate.runtime.session import Session
from tidegate.runtime.waits.memory import DeferCall, WaitMemory
from tidegate.runtime.waits.reader import WaitReader
from tidegate.sdk.context import Context
from tidegate.sdk.exceptions import (
    AirflowFailException,
    AirflowSkipException,
    TaskDeferralError,
    TaskDeferralTimeout,
    TaskDeferred,
)
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.waits.context import waiting_in
from tidegate.sdk.waits.trigger import (
    BaseTrigger,
    TaskEndEvent,
    TaskFailedEvent,
    TaskSkippedEvent,
    TriggerEvent,
)
from tidegate.sdk.waits.wait import TaskWaiting, Wait
from tidegate.sensors.base import BaseSensorOperator
from tidegate.triggers.native import NativeTrigger

# The pause between two slices doubles up to this, unless the trigger sleeps for longer.
_LONGEST_SLICE_PAUSE_SECONDS = 60
# A sleep or a timeout may be endless, and an execution lasts a year at most.
_LONGEST_WAIT = timedelta(days=300)
_SHORTEST_PAUSE = timedelta(seconds=1)
_SHOWN_CHARS = 500


class Waiting:
    def __init__(self, order: WorkOrder, session: Session) -> None:
        around = session.around
        self._order = order
        self._log = session.log
        self._blobs = around.blobs
        self._now = around.clock.now
        self._memory = WaitMemory.read(order, around.blobs, self._now())
        self._reader = WaitReader(
            session.history,
            around.store,
            around.blobs,
            around.clock,
            self._memory.kept,
            _aws_client,
        )
        self.started_at = self._memory.started_at

    def step(self, task: BaseOperator, context: Context) -> Any:
        """The task's result, or a `WaitRequest` if the try goes on in a later invocation."""
        context["task_reschedule_count"] = self._order.deferrals
        call = partial(self._resume if self._memory.deferred else _start, task, context)
        with waiting_in(self._reader):
            try:
                # A task that yields runs only when it is read, and may defer then.
                return _judged(task, lambda: context["outlet_events"].result_of(call()))
            except TaskWaiting as waiting:
                wait = waiting.wait
                self._check_time(task, wait)
            except TaskDeferred as deferred:
                wait = self._defer(deferred)
        return self._request(task, wait)

    def _defer(self, asked: TaskDeferred) -> Wait:
        if not isinstance(asked.trigger, BaseTrigger):
            raise Invalid(f"defer needs a BaseTrigger, not {type(asked.trigger).__name__}.")
        path, arguments = asked.trigger.serialize()
        self._memory.polls = 0
        self._memory.deferred = DeferCall(
            trigger_class=path,
            trigger_kwargs=dict(arguments),
            method_name=asked.method_name,
            kwargs=dict(asked.kwargs or {}),
            deadline=None if asked.timeout is None else self._now() + asked.timeout,
        )
        trigger = _built(path, arguments)
        # It is looked at in the next invocation, once what this one asks for has been done.
        return Wait(type(trigger).__name__, until=self._now())

    def _resume(self, task: BaseOperator, context: Context) -> Any:
        deferred = self._memory.deferred
        assert deferred
        trigger = _built(deferred.trigger_class, deferred.trigger_kwargs)
        trigger.task_instance = context["ti"]
        event = self._event_of(trigger, deferred)
        self._memory.deferred = None
        if isinstance(event, TaskEndEvent):
            return _end_with(event, context)
        method = getattr(task, deferred.method_name, None)
        if not callable(method):
            raise Invalid(f"{task.operator_name} has no method {deferred.method_name} to resume.")
        return method(context, **deferred.kwargs | {"event": event.payload})

    def _event_of(self, trigger: BaseTrigger, deferred: DeferCall) -> TriggerEvent:
        try:
            found = trigger.look() if _is_native(trigger) else self._slice(trigger, deferred)
        except (TaskDeferralError, AirflowSkipException):
            raise
        except Exception as error:
            raise TaskDeferralError(f"{type(trigger).__name__} failed: {error}") from error
        if isinstance(found, Wait):
            raise TaskWaiting(found)
        return found

    def _slice(self, trigger: BaseTrigger, deferred: DeferCall) -> TriggerEvent | Wait:
        from tidegate.runtime.waits.slices import run_slice  # asyncio is slow to import.

        name, ran = type(trigger).__name__, run_slice(trigger, most=1, slept=deferred.slept)
        if ran.events:
            return ran.events[0]
        if ran.ended:
            raise TaskDeferralError(f"{name} ended without yielding an event.")
        self._memory.polls += 1
        pause = float(min(2 ** min(self._memory.polls, 10), _LONGEST_SLICE_PAUSE_SECONDS))
        if ran.sleep:
            pause = max(pause, ran.sleep.seconds)
            deferred.slept = sorted({*deferred.slept, ran.sleep.place})
            doing = f"sleeps {ran.sleep.seconds:g} s at {ran.sleep.place}"
        else:
            doing = f"was still busy after its slice of {limits.TRIGGER_SLICE_SECONDS} s"
        until = self._now() + timedelta(seconds=min(pause, _LONGEST_WAIT.total_seconds()))
        return Wait(f"{name}, which {doing} and will be started again from its top", until)

    def _deadline(self, task: BaseOperator) -> datetime:
        asked = self._memory.deferred and self._memory.deferred.deadline
        if isinstance(task, BaseSensorOperator):
            own = self.started_at + timedelta(seconds=task.timeout)
        else:
            own = asked or self._unbounded_until()
        return min(own, asked or own, self._execution_deadline(task) or own)

    def _execution_deadline(self, task: BaseOperator) -> datetime | None:
        """Where Airflow waits within one execution, that limit spans the whole wait."""
        if isinstance(task, BaseSensorOperator):
            spans = task.mode == "poke" and not task.deferrable and not self._memory.deferred
        else:
            spans = isinstance(task, TriggerDagRunOperator) and not task.deferrable
        return (
            self.started_at + task.execution_timeout if spans and task.execution_timeout else None
        )

    def _unbounded_until(self) -> datetime:
        """A built-in trigger waits for something definite. Any other may never get anywhere."""
        deferred = self._memory.deferred
        if deferred and _is_native(_built(deferred.trigger_class, deferred.trigger_kwargs)):
            return self._now() + timedelta(days=limits.WAIT_DAYS)
        return self.started_at + timedelta(days=limits.WAIT_DAYS)

    def _check_time(self, task: BaseOperator, wait: Wait) -> None:
        if self._now() >= (deadline := self._deadline(task)):
            seconds = (deadline - self.started_at).total_seconds()
            message = f"It timed out after {seconds:,.0f} s of waiting for {wait.waiting_for}."
            if isinstance(task, BaseSensorOperator):
                task.time_out(message, retry=deadline == self._execution_deadline(task))
            raise TaskDeferralTimeout(message)

    def _request(self, task: BaseOperator, wait: Wait) -> WaitRequest:
        sensor = task if isinstance(task, BaseSensorOperator) else None
        if wait.polled:
            self._memory.polls += 1
            pause = sensor.pause_after(self._memory.polls) if sensor else timedelta(minutes=1)
            wait = replace(wait, until=wait.until or self._now() + max(pause, _SHORTEST_PAUSE))
        deadline = self._deadline(task)
        until = min(wait.until or deadline, deadline, self._now() + _LONGEST_WAIT)
        how = "on news, or at" if wait.topics or wait.runs else "at"
        self._log.info("Waiting for %s. It looks again %s %s", wait.waiting_for, how, until)
        poking = sensor is not None and self._memory.deferred is None and not sensor.deferrable
        return WaitRequest(
            until=datetime.fromtimestamp(until.timestamp(), self._now().tzinfo),
            topics=wait.topics,
            runs=wait.runs,
            waiting_for=wait.waiting_for[:_SHOWN_CHARS],
            rescheduled=bool(sensor and poking and (wait.polled or sensor.reschedule)),
            memory=self._memory.write(self._order, self._blobs),
        )


def _aws_client(service: str, **options: Any) -> Any:
    import boto3

    return boto3.client(service, **options)


def _judged(task: BaseOperator, call: Callable[[], Any]) -> Any:
    return task.judged(call) if isinstance(task, BaseSensorOperator) else call()


def _start(task: BaseOperator, context: Context) -> Any:
    if not (task.start_from_trigger and (start := task.start_trigger_args)):
        return task.execute(context)
    arguments = task.render_template(start.trigger_kwargs or {}, context)
    raise TaskDeferred(
        trigger=_built(start.trigger_cls, arguments),
        method_name=start.next_method,
        kwargs=start.next_kwargs,
        timeout=start.timeout,
    )


def _built(path: str, arguments: dict[str, Any]) -> BaseTrigger:
    try:
        kind = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError):
        kind = None
    if not (isinstance(kind, type) and issubclass(kind, BaseTrigger)):
        raise AirflowFailException(
            f"There is no trigger class at {path!r}. Define it at the top level of a module under "
            "dags/, and have serialize() give that path."
        )
    return kind(**arguments)


def _is_native(trigger: BaseTrigger) -> TypeGuard[NativeTrigger]:
    """A subclass with a `run` of its own is run as any user's trigger is."""
    return type(trigger).run is NativeTrigger.run


def _end_with(event: TaskEndEvent, context: Context) -> None:
    for key, value in event.xcoms.items():
        context["ti"].xcom_push(key, value)
    if isinstance(event, TaskSkippedEvent):
        raise AirflowSkipException("its trigger says so")
    if isinstance(event, TaskFailedEvent):
        raise AirflowFailException("Its trigger says that it has failed.")
