"""A task that starts a run of another DAG."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from tidegate import limits
from tidegate.sdk.context import Context
from tidegate.sdk.exceptions import AirflowException
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.params import NOTSET, Unset
from tidegate.sdk.states import DagRunState
from tidegate.sdk.values import json_object, optional
from tidegate.sdk.waits.wait import moment_of
from tidegate.triggers.runs import TriggeredRunTrigger, known_states


class TriggerDagRunOperator(BaseOperator):
    """The run is created with this task's success or wait, so a repeated try starts no second."""

    template_fields: Sequence[str] = (
        "trigger_dag_id",
        "trigger_run_id",
        "logical_date",
        "run_after",
        "conf",
        "skip_when_already_exists",
    )

    def __init__(
        self,
        *,
        trigger_dag_id: str,
        trigger_run_id: str | None = None,
        conf: dict[str, Any] | str | None = None,
        logical_date: datetime | str | Unset | None = NOTSET,
        run_after: datetime | str | None = None,
        reset_dag_run: bool = False,
        skip_when_already_exists: bool = False,
        fail_when_dag_is_paused: bool = False,
        note: str | None = None,
        wait_for_completion: bool = False,
        allowed_states: Sequence[str] | None = None,
        failed_states: Sequence[str] | None = None,
        # The other run's end wakes the task, so this changes nothing.
        poke_interval: float = 60,
        deferrable: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.wait_for_completion = wait_for_completion
        self.poke_interval = poke_interval
        self.deferrable = deferrable
        states = [state.value for state in DagRunState]
        self.allowed_states = known_states("allowed_states", allowed_states or ["success"], states)
        failed_states = ["failed"] if failed_states is None else failed_states
        self.failed_states = known_states("failed_states", failed_states, states)
        self.trigger_dag_id = trigger_dag_id
        self.trigger_run_id = trigger_run_id
        self.conf = conf
        self.logical_date = logical_date
        self.run_after = run_after
        self.reset_dag_run = reset_dag_run
        self.skip_when_already_exists = skip_when_already_exists
        self.fail_when_dag_is_paused = fail_when_dag_is_paused
        self.note = note

    def execute(self, context: Context) -> None:
        from tidegate.model.codec import digest
        from tidegate.model.orders import RunToTrigger
        from tidegate.scheduling.run_ids import check_custom_run_id, dated_run_id

        instance = context["ti"]
        run_after = optional(moment_of, "run_after", self.run_after)
        unset = self.logical_date is NOTSET
        logical_date = None if unset else optional(moment_of, "logical_date", self.logical_date)
        if self.trigger_run_id:
            check_custom_run_id(run_id := str(self.trigger_run_id), "operator_triggered")
        elif logical_date:
            run_id = dated_run_id("operator_triggered", run_after or logical_date)
        else:
            # Other instances may start at the same moment, and each is to get a run of its own.
            cause = (instance.dag_id, instance.run_id, self.task_id, instance.map_index)
            suffix = digest(repr((*cause, instance.try_number)).encode())[:8]
            moment = run_after or instance.start_date
            run_id = f"{dated_run_id('operator_triggered', moment)}_{suffix}"
        now = instance.start_date - timedelta(microseconds=max(instance.map_index, 0))
        # A template gives text.
        skip = str(self.skip_when_already_exists).lower() in ("true", "1")
        instance.trigger(
            RunToTrigger(
                dag_id=str(self.trigger_dag_id),
                run_id=run_id,
                logical_date=now if unset and not run_after else logical_date,
                any_date=unset,
                run_after=run_after,
                conf=json_object("conf", self.conf or {}, limits.CONF_BYTES),
                note=self.note,
                if_exists="reset" if self.reset_dag_run else "skip" if skip else "fail",
                fail_if_paused=self.fail_when_dag_is_paused,
            )
        )
        instance.xcom_push("trigger_run_id", run_id)
        self.log.info("Asking for run %s of %s", run_id, self.trigger_dag_id)
        if self.wait_for_completion:
            trigger = TriggeredRunTrigger(
                str(self.trigger_dag_id),
                states=[*self.allowed_states, *self.failed_states],
                run_ids=[run_id],
                execution_dates=[logical_date] if logical_date else None,
            )
            self.defer(trigger=trigger, method_name="execute_complete")

    def execute_complete(self, context: Context, event: dict[str, str]) -> None:
        run_id, state = event["run_id"], event["state"]
        context["ti"].xcom_push("trigger_run_id", run_id)
        if state in self.failed_states or state not in self.allowed_states:
            raise AirflowException(
                f"The state of run {run_id} of {self.trigger_dag_id} is {state}."
            )
