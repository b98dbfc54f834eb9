"""A team's own base classes and factory."""

from datetime import datetime

import airflow
from airflow.models import BaseOperator
from airflow.models.skipmixin import SkipMixin
from airflow.operators.bash import BashOperator


class TeamDag(airflow.DAG):
    def __init__(self, name, **kwargs):
        defaults = {"start_date": "2026/01/05", "warehouse": "north", "retries": 1.0}
        kwargs.update(schedule="@daily", catchup=False, default_args=defaults)
        super().__init__(name, end_date=datetime(2099, 1, 1), **kwargs)
        self.location = "EU"


class SkipTheRest(BaseOperator, SkipMixin):
    template_fields = ("warehouse",)

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.warehouse = kwargs["default_args"]["warehouse"] + " {{ ds }}"
        self._data = self._tasks = None

    def execute(self, context):
        rest = context["dag_run"].dag.get_task(self.task_id).downstream_list
        self.skip(context["dag_run"], context["execution_date"], rest)
        return [self.warehouse, self.params["table"]]


def with_script(name):
    made = TeamDag(name, params={"table": "orders"})
    BashOperator(task_id="script", bash_command="beside.sh", dag=made)
    return made
