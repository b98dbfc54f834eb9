from datetime import timedelta

from airflow.sdk import DAG, task


@task
def count_tries(ti):
    return ti.try_number


@task
def fail_at_first(ti):
    if ti.try_number == 1:
        raise ValueError("Not yet")


for dag_id, delay in {"mended": None, "held_up": timedelta(hours=1)}.items():
    with DAG(dag_id):
        retrying = {"retries": 1, "retry_delay": delay} if delay else {}
        (
            count_tries.override(task_id="extract")()
            >> fail_at_first.override(task_id="transform", **retrying)()
            >> count_tries.override(task_id="load")()
        )
