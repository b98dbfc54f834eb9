"""Provider operators that need a daemon, a cluster or shared memory, placed where there is none."""

from collections.abc import Mapping
from typing import Any

from tidegate.loading.problems import Problems
from tidegate.model.manifest import Placement
from tidegate.sdk.graph.mapped import MappedOperator
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.graph.task_arguments import default_args_for
from tidegate.settings import Settings

_DOCKER = "airflow.providers.docker.operators.docker.DockerOperator"
_DBT = "cosmos.operators.local.DbtLocalBaseOperator"
_POD = "airflow.providers.cncf.kubernetes.operators.pod.KubernetesPodOperator"
# Their subclasses, such as `EksPodOperator`, find their cluster themselves.
_CLOUDS = ("airflow.providers.amazon.", "airflow.providers.google.")
_CLUSTER_VARIABLES = {"KUBECONFIG", "AIRFLOW_CONN_KUBERNETES_DEFAULT"}
_PLACES = {"lambda": "Lambda", "container": "Fargate"}


def check_reach(
    task: BaseOperator, placement: Placement, settings: Settings, problems: Problems
) -> None:
    """A queue's worker runs on the team's own machine, which may have either."""
    if placement.executor not in _PLACES:
        return
    bases = {f"{base.__module__}.{base.__name__}" for base in task.operator_class.__mro__}
    environment = settings.profiles[placement.profile].environment
    opening = f"{task.task_id} runs on {_PLACES[placement.executor]}, which"
    if _DOCKER in bases and not _names_a_daemon(_arguments(task), environment):
        problems.warn(
            task.defined_at,
            f"{opening} has no Docker daemon. Name yours in docker_url, or give the task "
            'executor="queue" and run `tidegate worker` on a machine that has one.',
        )
    if _DBT in bases and placement.executor == "lambda":
        problems.warn(
            task.defined_at,
            "dbt needs multiprocessing's locks, and Lambda has none, so these tasks will fail on "
            'AWS. Give cosmos operator_args={"executor": "container"}.',
        )
    is_pod = _POD in bases and not any(base.startswith(_CLOUDS) for base in bases)
    if is_pod and not _names_a_cluster(_arguments(task), environment):
        problems.warn(
            task.defined_at,
            f"{opening} is in no Kubernetes cluster. Name yours in kubernetes_conn_id or "
            'config_file, without in_cluster. Or give the task executor="queue" and run '
            "`tidegate worker` in the cluster.",
        )


def _arguments(task: BaseOperator) -> Mapping[str, Any]:
    if not isinstance(task, MappedOperator):
        return vars(task)
    return default_args_for({"dag": task.dag, "task_group": task.task_group}) | task.partial_kwargs


def _names_a_daemon(given: Mapping[str, Any], environment: Mapping[str, str]) -> bool:
    named = given.get("docker_url")
    urls = [*(named if isinstance(named, list) else [named]), environment.get("DOCKER_HOST")]
    return any(url and not str(url).startswith(("unix:", "npipe:", "/")) for url in urls)


def _names_a_cluster(given: Mapping[str, Any], environment: Mapping[str, str]) -> bool:
    has_connection = given.get("kubernetes_conn_id") not in (None, "kubernetes_default")
    has_file = given.get("config_file") or _CLUSTER_VARIABLES & environment.keys()
    return not given.get("in_cluster") and bool(has_connection or has_file)
