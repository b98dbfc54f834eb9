"""A sensor for a run of another DAG, or for tasks in it."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, get_args

from tidegate.errors import Invalid
from tidegate.model import codec
from tidegate.model.manifest import ExternalTask
from tidegate.model.orders import AwaitedRun
from tidegate.model.runs import RunState, TaskState
from tidegate.operators.empty import EmptyOperator
from tidegate.sdk.context import Context
from tidegate.sdk.exceptions import AirflowException, AirflowFailException, AirflowSkipException
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.values import whole_number
from tidegate.sdk.waits.context import wait_context
from tidegate.sdk.waits.wait import Wait, moment_of
from tidegate.sensors.base import DONE, PokeReturnValue, WokenSensor, context_for
from tidegate.triggers.runs import known_states, run_name, states_in, tasks_in_group, wait_for_runs

# Airflow has these too. No task is ever in one, so they only stand in lists with others.
_UNUSED_TASK_STATES = ("queued", "removed", "restarting")
_TARGET_KEY = "external_task"


class ExternalTaskSensor(WokenSensor):
    """It looks at the run that has this run's logical date, less `execution_delta`."""

    # A list as in Airflow, since subclasses add one to it.
    template_fields: Sequence[str] = [
        "external_dag_id",
        "external_task_id",
        "external_task_ids",
        "external_task_group_id",
    ]

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str | None = None,
        external_task_ids: Collection[str] | None = None,
        external_task_group_id: str | None = None,
        allowed_states: Collection[str] | None = None,
        skipped_states: Collection[str] | None = None,
        failed_states: Collection[str] | None = None,
        execution_delta: timedelta | None = None,
        execution_date_fn: Callable[..., Any] | None = None,
        check_existence: bool = False,
        poll_interval: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        targets = [external_task_id, external_task_ids, external_task_group_id]
        if sum(map(bool, targets)) > 1:
            raise Invalid(
                "Give one of external_task_id, external_task_ids, external_task_group_id."
            )
        if execution_delta is not None and execution_date_fn:
            raise Invalid("Give either execution_delta or execution_date_fn.")
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        self.external_task_ids = external_task_ids
        self.external_task_group_id = external_task_group_id
        known = (*get_args(TaskState), *_UNUSED_TASK_STATES) if any(targets) else get_args(RunState)
        self.allowed_states = known_states("allowed_states", allowed_states or ["success"], known)
        self.skipped_states = known_states("skipped_states", skipped_states or [], known)
        self.failed_states = known_states("failed_states", failed_states or [], known)
        self._states = [*self.allowed_states, *self.skipped_states, *self.failed_states]
        if len(set(self._states)) < len(self._states):
            raise Invalid("A state may be in one of allowed_states, skipped_states, failed_states.")
        self.execution_delta = execution_delta
        self.execution_date_fn = execution_date_fn
        self.check_existence = check_existence
        self.poke_interval = poll_interval or self.poke_interval

    def look(self, context: Context) -> PokeReturnValue | Wait:
        if self.check_existence:
            self._check_existence()
        dag_id = self.external_dag_id
        runs = [AwaitedRun(dag_id=dag_id, logical_date=date) for date in self._dates(context)]
        group = self.external_task_group_id
        found = {run: states_in(run, self._named_tasks(), group) for run in runs}
        for run, states in found.items():
            if failed := states.intersection(self.failed_states):
                ending = AirflowSkipException if self.soft_fail else AirflowException
                raise ending(f"The state of {self._subject(run)} is {min(failed)}.")
        for run, states in found.items():
            if skipped := states.intersection(self.skipped_states):
                raise AirflowSkipException(f"The state of {self._subject(run)} is {min(skipped)}.")
        unmet = [run for run, states in found.items() if not states <= {*self.allowed_states}]
        if not unmet:
            return DONE
        what = f"{self._subject(unmet[0])} to be {' or '.join(self.allowed_states)}"
        return wait_for_runs(what, unmet, [s for s in self._states if s not in _UNUSED_TASK_STATES])

    def _dates(self, context: Context) -> list[datetime]:
        own = context["logical_date"]
        if function := self.execution_date_fn:
            given = function(own, **context_for(function, context))
        elif own is None:
            raise AirflowFailException(
                "This run has no logical date by which to find the other DAG's run. "
                "Trigger it with one, give execution_date_fn, or use an AssetEventSensor."
            )
        else:
            given = own - (self.execution_delta or timedelta())
        dates = given if isinstance(given, list | tuple) else [given]
        return [moment_of("What execution_date_fn returns", date) for date in dates]

    def _named_tasks(self) -> list[str]:
        named = self.external_task_id or self.external_task_ids or ()
        return [named] if isinstance(named, str) else list(named)

    def _check_existence(self) -> None:
        spec = wait_context().manifest().dags.get(self.external_dag_id)
        if spec is None:
            raise AirflowException(f"There is no DAG {self.external_dag_id}.")
        graph = wait_context().graph(spec.graph)
        group, task_ids = self.external_task_group_id, self._named_tasks()
        if group and not tasks_in_group(graph, group):
            raise AirflowException(f"{spec.dag_id} has no group {group}.")
        if missing := set(task_ids) - graph.positions.keys():
            raise AirflowException(f"{spec.dag_id} has no task {min(missing)}.")

    def _subject(self, run: AwaitedRun) -> str:
        part = self.external_task_id or self.external_task_group_id or self.external_task_ids
        return f"{f'{part} in ' if part else ''}the run of {run.dag_id} dated {run_name(run)}"


class ExternalTaskMarker(EmptyOperator):
    """A clear that goes downstream goes on from here, to a task in another DAG's run."""

    template_fields: Sequence[str] = ["external_dag_id", "external_task_id", "logical_date"]

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str,
        logical_date: datetime | str | None = None,
        execution_date: datetime | str | None = None,
        recursion_depth: int = 10,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.external_dag_id = external_dag_id
        self.external_task_id = external_task_id
        self.logical_date = logical_date or execution_date
        self.recursion_depth = whole_number("recursion_depth", recursion_depth, least=1)

    @classmethod
    def target_of(cls, task: BaseOperator) -> ExternalTask | None:
        """What the graph holds of a task, if it is a marker."""
        if not issubclass(task.operator_class, cls):
            return None
        if isinstance(task, cls) and not task._is_templated():
            return task._target()
        return ExternalTask(dag_id="", task_id="", xcom=_TARGET_KEY)

    def execute(self, context: Context) -> None:
        context["ti"].xcom_push(_TARGET_KEY, codec.to_plain(self._target()))

    def _is_templated(self) -> bool:
        given = (self.external_dag_id, self.external_task_id, self.logical_date or "")
        return any(not isinstance(each, str | datetime) or "{" in str(each) for each in given)

    def _target(self) -> ExternalTask:
        date = self.logical_date
        return ExternalTask(
            dag_id=str(self.external_dag_id),
            task_id=str(self.external_task_id),
            logical_date=moment_of("logical_date", date) if date else None,
            depth=self.recursion_depth,
        )
