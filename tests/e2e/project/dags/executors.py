import os
import signal
import time
from pathlib import Path

import boto3

from tidegate import DAG, Asset, BaseOperator, task

steps = {name: Asset(f"made_on_{name}") for name in ("lambda", "queue", "container")}


def role():
    return boto3.client("sts").get_caller_identity()["Arn"].split("/")[-2]


with DAG("three_executors", schedule=None):

    @task(executor="LocalExecutor", outlets=[steps["lambda"]])
    def on_lambda():
        return ["lambda"]

    @task(executor="CeleryExecutor", outlets=[steps["queue"]])
    def on_queue(before):
        return [*before, role()]

    @task(
        executor="KubernetesExecutor",
        executor_config={"cpu": 1, "memory": "3Gi"},
        outlets=[steps["container"]],
    )
    def in_container(before):
        return [*before, role()]

    in_container(on_queue(on_lambda()))

with DAG("after_three_executors", schedule=list(steps.values())):
    task(lambda: None, task_id="consume")()

with DAG("held_on_queue", schedule=None):

    @task(executor="queue", outlets=[Asset("held_result")])
    def hold(dag_run, ti):
        folder = Path(dag_run.conf["folder"])
        (folder / f"try-{ti.try_number}").write_text(str(os.getpid()))
        while not (folder / "go").exists():
            time.sleep(0.1)
        return ti.try_number

    hold()


class Endless(BaseOperator):
    def execute(self, context):
        self.folder = Path(context["dag_run"].conf["folder"], self.task_id)
        (self.folder / "try-1").write_text(str(os.getpid()))
        time.sleep(600)

    def on_kill(self):
        (self.folder / "on_kill").touch()


with DAG("endless_everywhere", schedule=None):
    for executor in steps:
        Endless(task_id=executor, executor=executor)

with DAG("dying_container", schedule=None):

    @task(executor="container")
    def die(dag_run):
        Path(dag_run.conf["folder"], "started").touch()
        # The container's own process is the parent of the one that keeps this task.
        status = Path(f"/proc/{os.getppid()}/stat").read_text()
        os.kill(int(status.rpartition(")")[2].split()[1]), signal.SIGKILL)
        time.sleep(60)

    die()
