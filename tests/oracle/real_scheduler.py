"""For the Python of a real Airflow: runs DAGs under its scheduler. Import it before Airflow.

Airflow's own scheduler decides, and its own task runner and execution API carry the tasks out. Only
the executor is ours. It waits until the scheduler has nothing more to decide about a run, and then
runs the queued instance of highest priority, so that no result depends on a race.
"""

# ruff: noqa: E402
import os
import sys
import tempfile
from collections import defaultdict

AT_ONCE = 8
RUN_ID = "r"
SETTINGS = {
    "CORE__LOAD_EXAMPLES": "False",
    "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
    "CORE__PARALLELISM": "1000",
    "CORE__MAX_ACTIVE_TASKS_PER_DAG": "1000",
    "CORE__DEFAULT_POOL_TASK_SLOT_COUNT": "1000",
    "CORE__HOSTNAME_CALLABLE": "socket.gethostname",
    "SCHEDULER__MAX_TIS_PER_QUERY": "1000",
    "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0",
    "SCHEDULER__TASK_QUEUED_TIMEOUT": "86400",
    "SCHEDULER__USE_JOB_SCHEDULE": "False",
    "LOGGING__LOGGING_LEVEL": "CRITICAL",
    "API_AUTH__JWT_SECRET": "0" * 64,
}
home = tempfile.TemporaryDirectory()
os.environ |= {f"AIRFLOW__{name}": value for name, value in SETTINGS.items()}
os.environ["AIRFLOW_HOME"] = home.name

from airflow.dag_processing.bundles.manager import DagBundlesManager
from airflow.executors.base_executor import BaseExecutor
from airflow.executors.executor_utils import ExecutorName
from airflow.jobs.job import Job, run_job
from airflow.jobs.scheduler_job_runner import SchedulerJobRunner
from airflow.models import DagRun, TaskInstance
from airflow.models.serialized_dag import SerializedDagModel
from airflow.models.xcom import XComModel
from airflow.sdk import timezone
from airflow.sdk.api.datamodels import _generated as api
from airflow.sdk.execution_time.supervisor import InProcessTestSupervisor, run_task_in_process
from airflow.serialization.definitions.dag import SerializedDAG
from airflow.serialization.serialized_objects import LazyDeserializedDAG
from airflow.utils.db import initdb
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType, DagRunType
from sqlalchemy import select

initdb()
DagBundlesManager().sync_bundles_to_db()


def register(dag):
    dag.validate()
    dag.relative_fileloc = f"{dag.dag_id}.py"
    stored = LazyDeserializedDAG.from_dag(dag)
    with create_session() as session:
        SerializedDAG.bulk_write_to_db("dags-folder", None, [stored], session=session)
        SerializedDagModel.write_dag(stored, bundle_name="dags-folder", session=session)


def run_each(dags, ended, logical_date=None):
    """Calls `ended(dag_id, state)` for one run of each DAG."""
    executor = OneAtATime(list(dags), ended, logical_date)
    scheduler = SchedulerJobRunner(Job(), executors=[executor])
    run_job(scheduler.job, execute_callable=scheduler._execute)


def states(dag_id):
    return _by_task(_rows(dag_id, TaskInstance, "task_id", "map_index", "state"))


def xcoms(dag_id, key):
    return _by_task(_rows(dag_id, XComModel, "task_id", "map_index", "value", key=key))


def _rows(dag_id, model, *columns, **equal):
    with create_session() as session:
        query = select(*(getattr(model, name) for name in columns))
        found = session.execute(query.filter_by(dag_id=dag_id, run_id=RUN_ID, **equal))
        return sorted(map(tuple, found))


def _by_task(found):
    """By map index for a task that was expanded, and the value itself for any other."""
    tasks = defaultdict(dict)
    for task_id, index, value in found:
        tasks[task_id][index] = value
    return {task_id: values.get(-1, values) for task_id, values in tasks.items()}


class OneAtATime(BaseExecutor):
    name = ExecutorName(module_path=f"{__name__}.OneAtATime", alias="OneAtATime")

    def __init__(self, dags, ended, logical_date):
        super().__init__(parallelism=1000)
        self.waiting, self.ended, self.logical_date = dags, ended, logical_date
        self.active, self.seen, self.held = {}, {}, {}
        self.client = InProcessTestSupervisor._api_client()

    def _process_workloads(self, workloads):
        for workload in workloads:
            self.held[workload.ti.key] = self.queued_tasks.pop(workload.ti.key).ti

    def sync(self):
        for dag_id, dag in list(self.active.items()):
            [(state,)] = _rows(dag_id, DagRun, "state")
            if state in ("success", "failed"):
                self.ended(self.active.pop(dag_id).dag_id, state)
            elif states(dag_id) == self.seen.get(dag_id):
                self.run_next(dag)
            self.seen[dag_id] = states(dag_id)
        while self.waiting and len(self.active) < AT_ONCE:
            self.start_run(self.waiting.pop(0))
        if not self.active:
            raise SystemExit

    def start_run(self, dag):
        register(dag)
        self.active[dag.dag_id], date = dag, self.logical_date
        with create_session() as session:
            SerializedDagModel.get_dag(dag.dag_id, session=session).create_dagrun(
                run_id=RUN_ID,
                logical_date=date,
                data_interval=date and (date, date),
                run_after=timezone.utcnow(),
                run_type=DagRunType.MANUAL,
                triggered_by=DagRunTriggeredByType.CLI,
                state="queued",
                session=session,
            )

    def run_next(self, dag):
        queued = _rows(dag.dag_id, TaskInstance, "task_id", "map_index", state="queued")
        held = [ti for ti in self.held.values() if (ti.dag_id, ti.run_id) == (dag.dag_id, RUN_ID)]
        if ready := [ti for ti in held if (ti.task_id, ti.map_index) in queued]:
            ti = min(ready, key=lambda ti: (-ti.priority_weight, ti.map_index))
            del self.held[ti.key]
            fields = ti.model_dump(include=set(api.TaskInstance.model_fields))
            task = dag.get_task(ti.task_id)
            if error := run_task_in_process(api.TaskInstance(**fields), task, self.client).error:
                print(f"{ti.dag_id}.{ti.task_id}: {error!r}", file=sys.stderr)

    def end(self):
        pass
