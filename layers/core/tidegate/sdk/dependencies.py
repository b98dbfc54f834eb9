"""`>>` and `<<`, for everything that stands for tasks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self, TypeVar

from tidegate.errors import Invalid

if TYPE_CHECKING:
    from tidegate.sdk.operator import BaseOperator


class Node:
    """An edge that leads to a node reaches its roots. One that leaves it starts at its leaves."""

    @property
    def roots(self) -> Sequence[BaseOperator]:
        raise NotImplementedError

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        raise NotImplementedError

    def set_downstream(self, task_or_task_list: Nodes) -> None:
        for node in _nodes(task_or_task_list):
            for parent in self.leaves:
                for child in node.roots:
                    _connect(parent, child)

    def set_upstream(self, task_or_task_list: Nodes) -> None:
        for node in _nodes(task_or_task_list):
            node.set_downstream(self)

    def __rshift__(self, other: N) -> N:
        self.set_downstream(other)
        return other

    def __lshift__(self, other: N) -> N:
        self.set_upstream(other)
        return other

    def __rrshift__(self, other: Nodes) -> Self:
        self.set_upstream(other)
        return self

    def __rlshift__(self, other: Nodes) -> Self:
        self.set_downstream(other)
        return self


Nodes = Node | Iterable[Node]
N = TypeVar("N", bound=Nodes)


def _nodes(given: Nodes) -> list[Node]:
    nodes = [given] if isinstance(given, Node) or not isinstance(given, Iterable) else list(given)
    for node in nodes:
        if not isinstance(node, Node):
            hint = " Call a @task function to make it a task." if callable(node) else ""
            raise Invalid(f"Only tasks and lists of tasks can be joined, not {node!r}.{hint}")
    return nodes


def _connect(parent: BaseOperator, child: BaseOperator) -> None:
    dag = parent.dag or child.dag
    if dag is None:
        raise Invalid(
            f"Tasks {parent.task_id} and {child.task_id} are in no DAG. "
            "Create them inside `with DAG(...)` or a @dag function."
        )
    dag.add_task(parent)
    dag.add_task(child)
    parent.downstream_task_ids.add(child.task_id)
    child.upstream_task_ids.add(parent.task_id)
