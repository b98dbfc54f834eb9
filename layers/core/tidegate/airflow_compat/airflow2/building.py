"""What a team's own operators and DAG builders take from the inside of Airflow."""

from datetime import timedelta
from typing import Any

from tidegate.decorators.task import task
from tidegate.sdk.graph.dag import DAG, current_dag
from tidegate.sdk.graph.groups import TaskGroup, placement
from tidegate.sdk.graph.links import BaseOperatorLink, TaskInstanceKey
from tidegate.sdk.states import TriggerRule, WeightRule

DEFAULT_OWNER = "airflow"
DEFAULT_QUEUE = "default"
DEFAULT_RETRIES = 0
DEFAULT_RETRY_DELAY = timedelta(minutes=5)
DEFAULT_TASK_EXECUTION_TIMEOUT = None
DEFAULT_TRIGGER_RULE = TriggerRule.ALL_SUCCESS
DEFAULT_WEIGHT_RULE = WeightRule.DOWNSTREAM

# The functions behind `@task.bash` and its kin.
python_task, bash_task, sensor_task = task.python, task.bash, task.sensor
branch_task, short_circuit_task = task.branch, task.short_circuit
virtualenv_task, external_python_task = task.virtualenv, task.external_python


class DagContext:
    get_current = get_current_dag = staticmethod(current_dag)

    @staticmethod
    def push_context_managed_dag(dag: DAG) -> None:
        DAG.__enter__(dag)

    @staticmethod
    def pop_context_managed_dag() -> DAG | None:
        if dag := current_dag():
            DAG.__exit__(dag)
        return dag

    push, pop = push_context_managed_dag, pop_context_managed_dag


class TaskGroupContext:
    @staticmethod
    def get_current_task_group(dag: DAG | None = None) -> TaskGroup | None:
        dag, group = placement(dag, None)
        return group or (dag.task_group if dag else None)

    get_current = get_current_task_group


class ExternalDagLink(BaseOperatorLink):
    """Subclasses of the standard operators list it. It has no address, so it is not shown."""

    name = "External DAG"

    def get_link(self, operator: Any, *, ti_key: TaskInstanceKey) -> str:
        return ""


class TriggerDagRunLink(ExternalDagLink):
    name = "Triggered DAG"


def check_cycle(dag: DAG) -> None:
    dag.check_cycle()
