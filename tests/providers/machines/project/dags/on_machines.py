"""The Docker, Kubernetes, SSH, SFTP, FTP and common.io providers."""

from datetime import timedelta
from tempfile import TemporaryDirectory

from airflow.providers.cncf.kubernetes.hooks.kubernetes import KubernetesHook
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.common.io.operators.file_transfer import FileTransferOperator
from airflow.providers.docker.operators.docker import DockerOperator
from airflow.providers.ftp.operators.ftp import FTPFileTransmitOperator
from airflow.providers.ftp.sensors.ftp import FTPSensor
from airflow.providers.sftp.hooks.sftp import SFTPHook
from airflow.providers.sftp.operators.sftp import SFTPOperator
from airflow.providers.sftp.sensors.sftp import SFTPSensor
from airflow.providers.ssh.operators.ssh import SSHOperator
from airflow.sdk import DAG, ObjectStoragePath, task
from kubernetes.client import V1EnvVar

with DAG("docker", default_args={"image": "jobs", "mount_tmp_dir": False}):
    DockerOperator(task_id="prints", command="echo {{ task.task_id }}", auto_remove="success")
    DockerOperator(task_id="fails", command="false")
    DockerOperator(task_id="skips", command="false", skip_on_exit_code=1)
    DockerOperator.partial(task_id="each").expand(command=["echo a", "echo b"])


ON_CLUSTER = {"kubernetes_conn_id": "cluster", "image": "jobs", "namespace": "data"}

with DAG("pods", default_args={**ON_CLUSTER, "poll_interval": 1}):

    @task.kubernetes_cmd(name="decorated", **ON_CLUSTER)
    def decorated():
        return ["echo", "{{ dag.dag_id }}"]

    @task(trigger_rule="all_done")
    def left():
        listed = KubernetesHook("cluster").core_v1_client.list_namespaced_pod("data")
        return [[pod.metadata.name, pod.spec.containers[0].env[0].value] for pod in listed.items]

    [
        decorated(),
        KubernetesPodOperator(task_id="sleeps", cmds=["sleep", "14"]),
        KubernetesPodOperator(task_id="in_a_worker", cmds=["echo"], deferrable=False),
        KubernetesPodOperator(task_id="fails", cmds=["false"]),
        KubernetesPodOperator(
            task_id="too_slow", cmds=["sleep", "600"], execution_timeout=timedelta(seconds=20)
        ),
        KubernetesPodOperator(
            task_id="kept",
            name="kept",
            random_name_suffix=False,
            cmds=["echo"],
            env_vars=[V1EnvVar(name="DAG", value="{{ dag.dag_id }}")],
            on_finish_action="keep_pod",
        ),
    ] >> left()


with DAG("files", default_args={"poke_interval": 1, "ssh_conn_id": "ssh_default"}):

    @task
    def listed():
        return sorted(SFTPHook().list_directory("/"))

    @task
    def transferred(**context):
        with TemporaryDirectory() as name:
            folder = ObjectStoragePath(f"file://{name}")
            (folder / "a.txt").write_text("rows")
            paths = {"src": folder / "a.txt", "dst": folder / "b.txt"}
            FileTransferOperator(task_id="copy", **paths).execute(context)
            return {path.name: path.read_text() for path in folder.iterdir()}

    transferred()
    SSHOperator(task_id="command", command="echo {{ task.task_id }}")
    SSHOperator(task_id="fails", command="false")
    (
        SFTPOperator(task_id="sftp", local_filepath=__file__, remote_filepath="/a.py")
        >> SFTPSensor(task_id="sftp_seen", path="/a.py")
        >> FTPFileTransmitOperator(task_id="ftp", local_filepath=__file__, remote_filepath="/b.py")
        >> FTPSensor(task_id="ftp_seen", path="/b.py")
        >> listed()
    )
