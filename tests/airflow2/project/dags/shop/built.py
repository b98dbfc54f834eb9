"""DAGs from a team's factory, of which Airflow finds only some."""

import copy
from datetime import timedelta

from airflow.decorators import dag, python_task
from airflow.models import XCom
from airflow.models.taskmixin import DependencyMixin
from airflow.operators.empty import EmptyOperator
from airflow.operators.latest_only import LatestOnlyOperator
from airflow.operators.python import PythonOperator
from building import SkipTheRest, TeamDag, with_script

with_script("in_no_variable")
replaced = with_script("replaced")
replaced = with_script("built")
copied = copy.deepcopy(replaced)
copied.dag_id = "copied"

FACTS = {
    "ts": "{{ ts }}",
    "file": "{{ dag.fileloc.split('/')[-1] }}",
    "zone": "{{ dag.timezone.name }}",
    "dates": "{{ dag.start_date < logical_date < task.end_date }} {{ task.start_date }}",
    "ticks": "{{ dag.get_run_dates(dag.start_date, dag.start_date.add(days=1)) | join(' ') }}",
    "param": "{{ task.params['table'] }}",
    "callbacks": "{{ task.on_failure_callback is callable }} {{ task.on_retry_callback }}",
    "others": "{{ task.sla }} {{ task.priority_weight_total }} {{ task.retries }}",
}


class AlwaysLeft(LatestOnlyOperator):
    def choose_branch(self, context):
        return "left"


def read_by_date(execution_date):
    return XCom.get_one(execution_date=execution_date, dag_id="subclassed", task_id="gate")


with TeamDag("subclassed", params={"table": "orders"}) as subclassed:
    subclassed.catchup = True
    values = PythonOperator(
        task_id="values",
        python_callable=lambda facts: facts,
        op_args=[FACTS],
        on_failure_callback=print,
        sla=timedelta(hours=1),
    )
    gate = SkipTheRest(task_id="gate")
    if isinstance(gate, DependencyMixin):
        values >> gate >> EmptyOperator(task_id="gated")
        (
            values
            >> AlwaysLeft(task_id="fork")
            >> [EmptyOperator(task_id=n) for n in ("left", "right")]
        )
    subclassed.get_task("gated") >> python_task(read_by_date, trigger_rule="all_done")()


@dag(schedule=None)
def called_twice():
    EmptyOperator(task_id="only")


called_twice()
again = called_twice()
