"""`SubDagOperator`, which keeps its place in the graph and fails when it is reached."""

from typing import Any, NoReturn

from tidegate.sdk.context import Context
from tidegate.sdk.exceptions import AirflowFailException
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.graph.task_arguments import parameters_of
from tidegate.sdk.unsupported import not_supported


class SubDagOperator(BaseOperator):
    def __init__(self, *, subdag: DAG, **kwargs: Any) -> None:
        # In Airflow it is a sensor, and has arguments that say how to wait.
        known = parameters_of(BaseOperator)
        super().__init__(**{name: value for name, value in kwargs.items() if name in known})
        self.subdag = subdag
        # It has its parent's schedule, but only its parent ever started it.
        subdag.schedule = None
        subdag.auto_register = subdag.is_announced = True

    def execute(self, context: Context) -> NoReturn:
        raise AirflowFailException(not_supported("SubDagOperator"))
