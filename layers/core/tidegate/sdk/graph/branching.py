"""What an operator needs in order to leave out tasks that follow it."""

from collections.abc import Iterable
from typing import Any

from tidegate.sdk.context import Context, get_current_context
from tidegate.sdk.exceptions import AirflowException
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.operator import BaseOperator

Branches = str | Iterable[str] | None


class SkipMixin:
    """The tasks are skipped once this one has succeeded."""

    def skip(self, *args: Any, **kwargs: Any) -> None:
        """Takes `ti, tasks`, or Airflow 2's `dag_run, execution_date, tasks`."""
        is_old = len(args) + len(kwargs) > 2
        names = ("dag_run", "execution_date", "tasks") if is_old else ("ti", "tasks")
        given = dict(zip(names, args, strict=False)) | kwargs
        ti = get_current_context()["ti"] if is_old else given["ti"]
        ti.skip([task.task_id for task in given["tasks"]])

    def skip_all_except(self, ti: Any, branch_task_ids: Branches) -> None:
        """Skip the tasks directly downstream, but for these and all that follows from them."""
        chosen = [task for name in _names(branch_task_ids) for task in _named(ti.task.dag, name)]
        kept = {task.task_id for task in chosen}
        ti.task.log.info("Following %s", ", ".join(sorted(kept)) or "no branch")
        kept = kept.union(*(task.get_flat_relative_ids() for task in chosen))
        ti.skip(sorted(ti.task.downstream_task_ids - kept))


class BranchMixIn(SkipMixin):
    def do_branch(self, context: Context, branches_to_execute: Branches) -> Branches:
        names = _names(branches_to_execute)
        self.skip_all_except(context["ti"], names)
        return branches_to_execute if isinstance(branches_to_execute, str | None) else names


class BaseBranchOperator(BaseOperator, BranchMixIn):
    """A subclass defines `choose_branch`."""

    def choose_branch(self, context: Context) -> Branches:
        """The ids of the tasks or groups to follow. None follows nothing."""
        raise NotImplementedError(
            f"{type(self).__name__} must define choose_branch(self, context)."
        )

    def execute(self, context: Context) -> Any:
        return self.do_branch(context, self.choose_branch(context))


def _names(branches: Any) -> list[str]:
    if branches is None:
        return []
    several = isinstance(branches, Iterable) and not isinstance(branches, str)
    names = list(branches) if several else [branches]
    if not all(isinstance(name, str) for name in names):
        raise AirflowException(
            f"A branch must give a task's id, a list of ids or None, not {branches!r:.80}."
        )
    return names


def _named(dag: DAG, name: str) -> Iterable[BaseOperator]:
    if name in dag.task_group_dict:
        return dag.task_group_dict[name].roots
    if name in dag.task_dict:
        return [dag.task_dict[name]]
    whole = next((each for each in dag.task_dict if each.endswith(f".{name}")), None)
    hint = f" In a group the id has a prefix, as in {whole}." if whole else ""
    raise AirflowException(
        f"The branch chose {name!r}, which is no task or group of the DAG.{hint}"
    )
