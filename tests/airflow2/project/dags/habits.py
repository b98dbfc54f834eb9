"""Ways to build a DAG that Airflow 2 allows, and Airflow 3's tutorials never show."""

from datetime import UTC, datetime, timedelta

import airflow
from airflow import DAG
from airflow.lineage.entities import File
from airflow.models import BaseOperator, DagModel, DagRun, Param, TaskInstance, XCom
from airflow.models.dag import DagContext
from airflow.operators import bash_operator, dummy_operator, python_operator
from airflow.sensors.external_task_sensor import ExternalTaskSensor, ExternalTaskSensorLink
from airflow.utils.decorators import apply_defaults
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup, TaskGroupContext

Bash, Empty = bash_operator.BashOperator, dummy_operator.DummyOperator
USUAL = {"start_date": datetime(2026, 1, 1, tzinfo=UTC), "catchup": False}

assigned = DAG("assigned", tags=["a"], **USUAL)
assigned.tags.append("b")
assigned.concurrency = 2
Empty(task_id=f"version_{airflow.__version__[0]}").dag = assigned

with DAG("groups", schedule_interval=None, **USUAL):
    first, last = Empty(task_id="first"), Empty(task_id="last")
    first >> TaskGroup("empty") >> last
    with TaskGroup("load", tooltip="Loads") as load:
        open_group = TaskGroupContext.get_current_task_group(None)
        Empty(task_id=f"{DagContext.get_current_dag().dag_id}_{open_group.label}")
    with TaskGroup("publish") as publish:
        Empty(task_id="copy")
    first >> load >> publish
    for leaf in publish.get_leaves():
        leaf >> last
    Empty(task_id="_".join([*load.upstream_task_ids, *publish.upstream_group_ids]))

with DAG("labels", schedule_interval=None, **USUAL):
    with TaskGroup("inner"):
        head, middle, tail = (Empty(task_id=name) for name in ("head", "middle", "tail"))
        head >> Label("within") >> middle >> tail
    head >> Label("out") >> Empty(task_id="after")
    Empty(task_id="into") >> Label("in") >> middle
    middle << Label("back") << Empty(task_id="before")

with DAG("late", schedule_interval=None, params={"day": Param("", format="date")}, **USUAL):
    source, reader = (Bash(task_id=name, bash_command="true") for name in ("source", "reader"))
    reader.env = {"FOUND": source.output}

for name, arguments in {
    "no_such_day": {"schedule_interval": "0 0 31 2 *"},
    "ended": {"schedule_interval": "@daily", "end_date": datetime(2025, 1, 1, tzinfo=UTC)},
    "no_datasets": {"schedule": []},
}.items():
    with DAG(name, **USUAL, **arguments):
        Empty(task_id="idle")

with DAG("cleanup", schedule_interval=timedelta(days=1), **USUAL):
    for model, column in (
        (DagRun, DagRun.external_trigger.is_(False)),
        (TaskInstance, TaskInstance.start_date),
        (XCom, XCom.timestamp),
        (DagModel, DagModel.last_parsed_time),
    ):
        python_operator.PythonOperator(
            task_id=model.__name__.removeprefix("Base"),
            python_callable=lambda params: params["model"].query.delete(),
            params={"model": model, "column": column},
            provide_context=True,
        )


class Unfinished(BaseOperator):
    @apply_defaults
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)


class Linked(ExternalTaskSensor):
    operator_extra_links = (ExternalTaskSensorLink(),)


with DAG("neglected", schedule_interval=None, **USUAL):
    Unfinished(task_id="unfinished")
    python_operator.PythonOperator(task_id="uncallable", python_callable=lambda table: table)
    Linked(task_id="linked", external_dag_id="groups")
    Bash(task_id="not_jinja", bash_command="docker ps --format {{.Names}}")
    Bash(task_id="traced", bash_command="true", inlets=[File(url="/data/in")])
    pod = {"KubernetesExecutor": {"request_memory": "1Gi", "node_selectors": {"disk": "ssd"}}}
    Bash(task_id="in_a_pod", bash_command="true", queue="kubernetes", executor_config=pod)

with DAG("scripts", template_searchpath="/opt/airflow/include/scripts", **USUAL):
    report = Bash(task_id="report", bash_command="report.sh")
    report.on_success_callback = lambda context: context["ti"].xcom_push("told", True)
