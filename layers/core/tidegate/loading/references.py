"""Warns of tasks that name a DAG or a task that the project does not have."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from tidegate.loading.problems import Problems
from tidegate.operators.trigger_dagrun import TriggerDagRunOperator
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sensors import ExternalTaskSensor


def warn_of_unknown_names(dags: Iterable[DAG], problems: Problems) -> None:
    by_id = {dag.dag_id: dag for dag in dags}
    for task in (task for dag in by_id.values() for task in dag.tasks):
        for message in _unknown_to(task, by_id):
            problems.warn(task.defined_at, f"{task.task_id} {message}")


def _unknown_to(task: BaseOperator, dags: Mapping[str, DAG]) -> Iterator[str]:
    # A subclass may work its target out when it runs.
    if type(task) is TriggerDagRunOperator:
        yield from _unknown("triggers the DAG", task.trigger_dag_id, dags)
    elif type(task) is ExternalTaskSensor:
        yield from _unknown("waits for the DAG", task.external_dag_id, dags)
        if isinstance(task.external_dag_id, str) and (other := dags.get(task.external_dag_id)):
            several = task.external_task_ids
            for name in [task.external_task_id, *(several if isinstance(several, list) else ())]:
                yield from _unknown(f"waits in {other.dag_id} for the task", name, other.task_dict)


def _unknown(deed: str, name: Any, known: Collection[str]) -> Iterator[str]:
    """A template or an XCom is known only in the run."""
    if isinstance(name, str) and "{" not in name and name not in known:
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, known, 1))
        yield f"{deed} {name}, which this project does not have.{hint}"
