"""Takes a try one step further: a call of `execute`, a poke, or a look at its trigger.

Sensors of every mode and deferred operators all pass through here, so time is judged in one place.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.orders import WaitRequest, WorkOrder
from tidegate.operators.trigger_dagrun import TriggerDagRunOperator
from tidegate.runtime.context.standing import is_awaited
from tidegate.runtime.session import Session
from tidegate.runtime.waits import killing, restarts
from tidegate.runtime.waits.deferrals import built, is_native, look_once, trigger_of
from tidegate.runtime.waits.memory import DeferCall, WaitMemory, is_storable, set_since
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
from tidegate.triggers.answers import AnswerTrigger, wait_for_answer

# A sleep or a timeout may be endless, and an execution lasts a year at most.
_LONGEST_WAIT = timedelta(days=300)
_SHORTEST_PAUSE = timedelta(seconds=1)
_SHOWN_CHARS = 500


class Waiting:
    def __init__(self, order: WorkOrder, session: Session) -> None:
        around = session.around
        self._order = order
        self._session = session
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
        self._has_killed = False
        self._noted = self._memory.deferred.noted if self._memory.deferred else {}

    def step(self, task: BaseOperator, context: Context) -> Any:
        """The task's result, or a `WaitRequest` if the try goes on in a later invocation."""
        context["task_reschedule_count"] = self._order.deferrals
        call = partial(self._resume if self._memory.deferred else _start, task, context)
        vars(task).update(self._memory.attributes)
        before = dict(vars(task))
        with waiting_in(self._reader):
            try:
                # A task that yields runs only when it is read, and may defer then.
                return _judged(task, lambda: context["outlet_events"].result_of(call()))
            except TaskWaiting as waiting:
                wait = waiting.wait
                self._check_time(task, wait, context)
                self._remember(task, before)
            except TaskDeferred as deferred:
                wait = self._defer(task, deferred, killing.noted_by(task, before))
                self._kill_if_unwanted(task, context)
        return self._request(task, wait)

    def kill(self, task: BaseOperator, context: Context) -> None:
        """Stop what the try has started elsewhere."""
        if self._has_killed:
            return
        self._has_killed = True
        if deferred := self._memory.deferred:
            with waiting_in(self._reader):
                killing.kill(self._session, task, deferred, context)
        else:
            self._session.call_each("on_kill", [task.on_kill])

    def cancel(self, task: BaseOperator) -> None:
        """A wait that the scheduler has heard of is killed on its order, and not here too."""
        if not self._memory.deferred:
            self._session.call_each("on_kill", [task.on_kill])

    def _remember(self, task: BaseOperator, before: dict[str, Any]) -> None:
        if isinstance(task, BaseSensorOperator) and task.remembers:
            changed = set_since(task, before).items()
            self._memory.attributes |= {name: v for name, v in changed if is_storable(v)}

    def _kill_if_unwanted(self, task: BaseOperator, context: Context) -> None:
        """The scheduler kills only the waits that it has heard of, and would drop this one."""
        store = self._session.around.store
        if self._is_killable(task) and not is_awaited(self._order, store, self._blobs):
            self.kill(task, context)

    def _is_killable(self, task: BaseOperator) -> bool:
        return bool(self._memory.deferred) and (killing.has_on_kill(task) or not self._is_native())

    def _is_native(self) -> bool:
        call = self._memory.deferred
        return call is not None and is_native(built(call.trigger_class, call.trigger_kwargs))

    def _defer(self, task: BaseOperator, asked: TaskDeferred, noted: dict[str, Any]) -> Wait:
        if not isinstance(asked.trigger, BaseTrigger):
            raise Invalid(f"defer needs a BaseTrigger, not {type(asked.trigger).__name__}.")
        path, arguments = asked.trigger.serialize()
        timeout = asked.timeout
        if task.looks_without_limit:
            arguments = restarts.without_attempt_limits(arguments)
            # Some sensors reckon it from that limit, and all have one of their own.
            timeout = None if isinstance(task, BaseSensorOperator) else timeout
        self._memory.polls = 0
        self._memory.deferred = DeferCall(
            trigger_class=path,
            trigger_kwargs=dict(arguments),
            method_name=asked.method_name,
            kwargs=dict(asked.kwargs or {}),
            deadline=None if timeout is None else self._now() + timeout,
            began_at=self._now(),
            noted=self._noted | noted,
        )
        if isinstance(asked.trigger, AnswerTrigger) and asked.trigger.prompt:
            return wait_for_answer(asked.trigger.prompt)
        trigger = built(path, arguments)
        # It is looked at in the next invocation, once what this one asks for has been done.
        return Wait(type(trigger).__name__, until=self._now())

    def _resume(self, task: BaseOperator, context: Context) -> Any:
        deferred = self._memory.deferred
        assert deferred
        trigger = trigger_of(deferred, self._now())
        trigger.task_instance, trigger.trigger_id = context["ti"], self._order.deferrals
        event = self._event_of(task, trigger, deferred)
        self._memory.deferred = None
        if isinstance(event, TaskEndEvent):
            return _end_with(event, context)
        arguments = deferred.kwargs | {"event": event.payload}
        return task.resume_execution(deferred.method_name, arguments, context)

    def _event_of(self, task: BaseOperator, trigger: BaseTrigger, call: DeferCall) -> TriggerEvent:
        try:
            found = trigger.look() if is_native(trigger) else self._slice(task, trigger, call)
        except (TaskDeferralError, AirflowSkipException):
            raise
        except Exception as error:
            raise TaskDeferralError(f"{type(trigger).__name__} failed: {error}") from error
        if isinstance(found, Wait):
            raise TaskWaiting(found)
        return found

    def _slice(
        self, task: BaseOperator, trigger: BaseTrigger, call: DeferCall
    ) -> TriggerEvent | Wait:
        found = look_once(
            trigger,
            call,
            self._now(),
            slices=self._memory.polls,
            deadline=self._deadline(task),
            worker_time=self._session.limits.until_killed(),
        )
        if isinstance(found, TriggerEvent):
            return found
        doing, pause = found
        self._memory.polls += 1
        until = self._now() + timedelta(seconds=min(pause, _LONGEST_WAIT.total_seconds()))
        name = type(trigger).__name__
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
        if task.defers_by_default and getattr(task, "mode", "poke") == "poke":
            spans = True
        elif isinstance(task, BaseSensorOperator):
            spans = task.mode == "poke" and not task.deferrable and not self._memory.deferred
        else:
            spans = isinstance(task, TriggerDagRunOperator) and not task.deferrable
        return (
            self.started_at + task.execution_timeout if spans and task.execution_timeout else None
        )

    def _unbounded_until(self) -> datetime:
        """A built-in trigger waits for something definite. Any other may never get anywhere."""
        if self._is_native():
            return self._now() + timedelta(days=limits.WAIT_DAYS)
        return self.started_at + timedelta(days=limits.WAIT_DAYS)

    def _check_time(self, task: BaseOperator, wait: Wait, context: Context) -> None:
        if not wait.prompt and self._now() >= (deadline := self._deadline(task)):
            seconds = (deadline - self.started_at).total_seconds()
            message = f"It timed out after {seconds:,.0f} s of waiting for {wait.waiting_for}."
            if self._memory.deferred:
                self.kill(task, context)
            if isinstance(task, BaseSensorOperator):
                task.time_out(message, retry=deadline == self._execution_deadline(task))
            raise TaskDeferralTimeout(message)

    def _request(self, task: BaseOperator, wait: Wait) -> WaitRequest:
        if wait.prompt:
            return self._question(task, wait)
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
        call = self._memory.deferred
        endless = not sensor and call and not call.deadline and self._is_native()
        return WaitRequest(
            until=self._plain(until),
            topics=wait.topics,
            runs=wait.runs,
            waiting_for=wait.waiting_for[:_SHOWN_CHARS],
            rescheduled=bool(sensor and poking and (wait.polled or sensor.reschedule)),
            gives_up_at=None if endless else self._plain(deadline),
            killable=self._is_killable(task),
            memory=self._memory.write(self._order, self._blobs),
        )

    def _question(self, task: BaseOperator, wait: Wait) -> WaitRequest:
        """The scheduler keeps its time, so that an answer and a time-out cannot cross."""
        self._log.info("Waiting for %s", wait.waiting_for)
        return WaitRequest(
            until=self._plain(self._now()),
            waiting_for=wait.waiting_for[:_SHOWN_CHARS],
            prompt=wait.prompt,
            killable=self._is_killable(task),
            memory=self._memory.write(self._order, self._blobs),
        )

    def _plain(self, moment: datetime) -> datetime:
        return datetime.fromtimestamp(moment.timestamp(), self._now().tzinfo)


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
        trigger=built(start.trigger_cls, arguments),
        method_name=start.next_method,
        kwargs=start.next_kwargs,
        timeout=start.timeout,
    )


def _end_with(event: TaskEndEvent, context: Context) -> None:
    for key, value in event.xcoms.items():
        context["ti"].xcom_push(key, value)
    if isinstance(event, TaskSkippedEvent):
        raise AirflowSkipException("its trigger says so")
    if isinstance(event, TaskFailedEvent):
        raise AirflowFailException("Its trigger says that it has failed.")
