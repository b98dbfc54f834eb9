"""Operators that need a Docker daemon or a cluster. These stand in for their providers'."""

from tests.support.projects import load
from tidegate.settings import Settings

FILE = """
from airflow.sdk import *

def operator(path):
    def init(self, docker_url=None, kubernetes_conn_id=None, in_cluster=None, **kwargs):
        BaseOperator.__init__(self, **kwargs)
        self.docker_url, self.in_cluster = docker_url, in_cluster
        self.kubernetes_conn_id = kubernetes_conn_id

    module, _, name = f"airflow.providers.{path}".rpartition(".")
    return type(name, (BaseOperator,), {"__module__": module, "__init__": init})

Docker = operator("docker.operators.docker.DockerOperator")
Pod = operator("cncf.kubernetes.operators.pod.KubernetesPodOperator")

with DAG("d"):
    Docker(task_id="socket", docker_url="unix://var/run/docker.sock")
    Docker(task_id="remote", docker_url="tcp://docker.example.com:2376")
    Docker(task_id="by_profile", executor="remote")
    Docker(task_id="queued", executor="queue")
    Pod(task_id="inside", in_cluster=True, executor="container")
    Pod(task_id="connected", kubernetes_conn_id="cluster")
"""


def test_check_warns_of_a_task_whose_executor_can_reach_neither(tmp_path):
    remote = {"environment": {"DOCKER_HOST": "tcp://docker.example.com:2376"}}
    result = load(tmp_path, {"d.py": FILE}, Settings(profiles={"default": {}, "remote": remote}))

    assert {warning.message.partition(".")[0] for warning in result.warnings} == {
        "socket runs on Lambda, which has no Docker daemon",
        "inside runs on Fargate, which is in no Kubernetes cluster",
    }
