"""Where a run's task goes once a deploy has taken its profile away."""

from collections.abc import Callable
from dataclasses import replace

from tidegate.model.manifest import Graph, Manifest, Placement, TaskSpec


def placed_now(
    task: TaskSpec, dag_id: str, manifest: Manifest, graph_of: Callable[[str], Graph]
) -> TaskSpec:
    """It follows the deployed task of the same id. Any other profile may have the wrong rights."""
    if all(map(manifest.offers, task.placements)):
        return task
    deployed = graph_of(spec.graph) if (spec := manifest.dags.get(dag_id)) else None
    if deployed and task.task_id in deployed.positions:
        return replace(task, placement=deployed.task(task.task_id).placement)
    return task


def removal_of(placement: Placement) -> str:
    return f"A deploy removed its {placement.executor} profile {placement.profile!r}."
