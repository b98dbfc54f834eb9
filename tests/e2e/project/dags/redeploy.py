"""Its test edits this file, and the one that it reads."""

import time
from pathlib import Path

from airflow.sdk import DAG, task

VERSION = "old"

with DAG("redeployed"):

    @task
    def wait(dag_run):
        while not Path(dag_run.conf["until"]).exists():
            time.sleep(0.1)

    @task(task_id=f"{VERSION}_report")
    def report():
        return [VERSION, Path(__file__).with_suffix(".txt").read_text().strip()]

    wait() >> report()
