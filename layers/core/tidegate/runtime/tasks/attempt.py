"""One attempt at one task, from the work order to the outcome."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from tidegate.errors import Invalid
from tidegate.model import codec
from tidegate.model.orders import Exhausted, Outcome, WaitRequest, WorkOrder
from tidegate.model.rendered import rendered_key
from tidegate.runtime.calls.callbacks import end_instance
from tidegate.runtime.context.building import RunContext
from tidegate.runtime.context.inlets import with_assets_resolved
from tidegate.runtime.context.instance import TaskInstanceView
from tidegate.runtime.process.aws_hints import add_aws_hint
from tidegate.runtime.process.deaths import lambda_memory, memory_kills
from tidegate.runtime.process.time_limits import Cancelled, OutOfTime
from tidegate.runtime.process.tracebacks import one_line, user_traceback
from tidegate.runtime.session import INTERRUPTIONS, Session, Surroundings, open_session
from tidegate.runtime.tasks.lambda_hints import add_lambda_hint
from tidegate.runtime.tasks.links import push_links
from tidegate.runtime.tasks.naming import rendered_name
from tidegate.runtime.tasks.rendered import rendered_of
from tidegate.runtime.waits.waiting import Waiting
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.context import Context, running_in
from tidegate.sdk.exceptions import AirflowFailException, AirflowSkipException, AirflowTaskTimeout
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.graph.retry_policy import RetryAction
from tidegate.sdk.graph.xcom_arg import RETURN_KEY
from tidegate.sdk.values import duration


def run_attempt(order: WorkOrder, around: Surroundings) -> Outcome:
    """Whatever user code does comes back as an outcome. It raises if the run cannot be read."""
    with open_session(around, order) as session:
        return _Attempt(order, session).run()


class _Attempt:
    def __init__(self, order: WorkOrder, session: Session) -> None:
        self._order = order
        self._session = session
        self._log = session.log
        self._xcoms = session.xcoms(order)
        self._waiting = Waiting(order, session)
        self._name: str | None = None
        self._memory_kills = memory_kills()

    def run(self) -> Outcome:
        order = self._order
        verb = "Resuming" if order.deferrals else "Starting"
        self._log.info(
            "%s %s, try %d of %d", verb, order.task_id, order.try_number, order.max_tries
        )
        try:
            with self._session.limits.for_task():
                context = self._load()
        except INTERRUPTIONS:
            raise
        except BaseException as error:
            outcome = self._failure(error)
        else:
            with running_in(context):
                outcome = self._outcome(context)
                if outcome.state != "success":
                    # As in Airflow, a fault in the name must not hide why the try ended.
                    with (
                        suppress(Exception, AirflowTaskTimeout),
                        self._session.limits.for_callback(),
                    ):
                        self._name = rendered_name(context)
                if outcome.state != "deferred" or not order.deferrals:
                    push_links(self._session, context["ti"])
                context["ti"].rendered_map_index = self._name
                again = outcome.retry and order.try_number < order.max_tries
                retried = outcome.state == "failed" and again
                if outcome.moves(order):
                    self._log.info("It is repeated on the long_tasks profile, using no retry")
                elif outcome.state != "deferred":
                    state = "up_for_retry" if retried else outcome.state
                    end_instance(self._session, context, state)
        return replace(outcome, xcoms=self._xcoms.pushed, rendered_map_index=self._name)

    def _load(self) -> RunContext:
        dag = self._session.load_dag()
        task = with_assets_resolved(dag.get_task(self._order.task_id), self._session.history)
        context = self._session.context(dag)
        self._session.add_instance(
            context, self._order, task, self._xcoms, self._waiting.started_at
        )
        os.environ.update(_context_variables(context))
        return context

    def _outcome(self, context: RunContext) -> Outcome:
        instance: TaskInstanceView = context["ti"]
        outlet_events = context["outlet_events"]
        try:
            if wait := self._execute(context, instance):
                _check_text("What the task waits for", wait)
                return Outcome(state="deferred", deferral=wait, trigger=instance.triggered)
            events = outlet_events.finished()
            for event in events:
                _check_text("An event's partition key or dedup_key", event)
        except AirflowSkipException as skip:
            self._log.info("The task was skipped: %s", str(skip) or "it gave no reason")
            return Outcome(state="skipped")
        except Cancelled:
            self._waiting.cancel(instance.task)
            raise
        except INTERRUPTIONS:
            raise
        except BaseException as error:
            context["exception"] = error
            failure = self._failure(error)
            if isinstance(error, AirflowTaskTimeout):
                self._waiting.kill(instance.task, context)
            return self._after_policy(failure, error, context)
        self._log.info("The task succeeded")
        return Outcome(
            state="success", events=events, skip=tuple(instance.skipped), trigger=instance.triggered
        )

    def _execute(self, context: RunContext, instance: TaskInstanceView) -> WaitRequest | None:
        limits = self._session.limits
        with limits.for_task():
            task = context["task"] = instance.task = instance.task.prepared_for(context)
            if function := getattr(task, "python_callable", None):
                context.fill_for(function)
        if not self._order.deferrals:
            self._record_arguments(instance)
        with limits.for_task():
            task.pre_execute(context)
        if not self._order.deferrals:
            self._session.call_each("on_execute_callback", task.on_execute_callback, context)
        with limits.for_task(task.execution_timeout, task.on_kill):
            result = self._step(task, context)
        if isinstance(result, WaitRequest):
            return result
        with limits.for_task():
            self._name = rendered_name(context)
            self._push_result(task, result)
            task.post_execute(context, result)
        return None

    def _step(self, task: BaseOperator, context: Context) -> object:
        try:
            return self._waiting.step(task, context)
        except SystemExit as ending:
            # Airflow 2 takes that for a success. A script's `main()` often ends so.
            if ending.code in (0, None) and is_airflow2():
                return None
            raise

    def _record_arguments(self, instance: TaskInstanceView) -> None:
        """Before the work, so that a try which hangs or dies has them too."""
        session = self._session
        with session.errors_logged("Recording the arguments"), session.limits.for_callback():
            if rendered := rendered_of(instance.task, instance.mapped_input):
                session.around.blobs.put(rendered_key(self._order), codec.encode(rendered))

    def _failure(self, error: BaseException) -> Outcome:
        add_aws_hint(error, self._session.profile)
        add_lambda_hint(error)
        self._log.error("The task failed\n%s", user_traceback(error))
        retry = not isinstance(error, AirflowFailException)
        spent = _spent(error, self._memory_kills) if retry else None
        return Outcome(state="failed", error=one_line(error), retry=retry, exhausted=spent)

    def _after_policy(self, failure: Outcome, error: BaseException, context: Context) -> Outcome:
        instance: TaskInstanceView = context["ti"]
        if not failure.retry or not (policy := instance.task.retry_policy):
            return failure
        with self._session.errors_logged("retry_policy"), self._session.limits.for_callback():
            decision = policy.evaluate(
                exception=error,
                try_number=instance.try_number,
                max_tries=instance.max_tries,
                context=context,
            )
            action = RetryAction(decision.action)
            self._log.info("The retry policy says %s. %s", action.value, decision.reason or "")
            if action is RetryAction.FAIL:
                return replace(failure, retry=False)
            if action is RetryAction.RETRY and decision.retry_delay is not None:
                return replace(failure, retry_delay=duration("retry_delay", decision.retry_delay))
        return failure

    def _push_result(self, task: BaseOperator, result: object) -> None:
        if result is None or not task.do_xcom_push:
            return
        outputs = _outputs(result) if task.multiple_outputs else {}
        for key, value in [(RETURN_KEY, result), *outputs.items()]:
            self._xcoms.push(key, value)


def _outputs(result: object) -> Mapping[str, object]:
    if not isinstance(result, Mapping):
        raise Invalid(f"multiple_outputs needs a dict, not {type(result).__name__}.")
    if others := [key for key in result if not isinstance(key, str)]:
        raise Invalid(
            f"The task makes an XCom of each key that it returns, and {others[0]!r:.80} is not "
            "text. Give it multiple_outputs=False."
        )
    return result


def _check_text(what: str, part: object) -> None:
    """A lone surrogate, as from an undecodable file name, cannot be stored."""
    try:
        codec.encode(part)
    except ValueError as error:
        raise Invalid(f"{what} is not UTF-8 text: {error}.") from None


def _spent(error: BaseException, memory_kills_before: int) -> Exhausted | None:
    if isinstance(error, OutOfTime):
        return "time"
    # Linux kills the largest process, which may be a program that the task has started.
    lost_a_child = lambda_memory() and memory_kills() > memory_kills_before
    return "memory" if isinstance(error, MemoryError) or lost_a_child else None


def _context_variables(context: Context) -> dict[str, str]:
    """What Airflow tells the programs that a task starts."""
    instance = context["ti"]
    values = {
        "DAG_ID": instance.dag_id,
        "DAG_OWNER": instance.task.owner,
        "DAG_RUN_ID": instance.run_id,
        "EXECUTION_DATE": is_airflow2() and context["ts"],
        "LOGICAL_DATE": context["ts"],
        "TASK_ID": instance.task_id,
        "TRY_NUMBER": instance.try_number,
    }
    return {f"AIRFLOW_CTX_{name}": str(value) for name, value in values.items() if value}
