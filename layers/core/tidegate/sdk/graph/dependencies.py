"""`>>`, `<<`, labels and chains, for everything that stands for tasks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Self, TypeVar

from tidegate.errors import Invalid

if TYPE_CHECKING:
    from tidegate.sdk.graph.operator import BaseOperator


class Node:
    """An edge that leads to a node reaches its roots. One that leaves it starts at its leaves."""

    @property
    def roots(self) -> Sequence[BaseOperator]:
        raise NotImplementedError

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        raise NotImplementedError

    def set_downstream(
        self, task_or_task_list: Nodes, edge_modifier: EdgeModifier | None = None
    ) -> None:
        for node in nodes_in(task_or_task_list):
            node._follow(self)
            if not isinstance(node, EdgeModifier):
                self._note_downstream(node)
                node._note_upstream(self)

    def set_upstream(
        self, task_or_task_list: Nodes, edge_modifier: EdgeModifier | None = None
    ) -> None:
        for node in nodes_in(task_or_task_list):
            node.set_downstream(self)

    def _follow(self, node: Node) -> None:
        children = self.roots
        for parent in node.leaves:
            for child in children:
                _connect(parent, child)

    def _note_upstream(self, node: Node) -> None:
        """A group keeps a list of what it was joined to."""

    _note_downstream = _note_upstream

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


class EdgeModifier(Node):
    """Joins what stands before it to what stands after it. Its label is not shown."""

    def __init__(self, label: str | None = None) -> None:
        self.label = label
        self._before: list[Node] = []
        self._after: list[Node] = []

    def set_downstream(
        self, task_or_task_list: Nodes, edge_modifier: EdgeModifier | None = None
    ) -> None:
        nodes = nodes_in(task_or_task_list)
        self._after += nodes
        cross_downstream(self._widened(self._before), nodes)

    def _follow(self, node: Node) -> None:
        self._before.append(node)
        node.set_downstream(self._widened(self._after))

    def _widened(self, first: list[Node]) -> list[Node]:
        """As in Airflow, across a group's border the side that was named first is its group."""
        sides = (*self._before, *self._after)
        if len({_group_of(getattr(node, "operator", node)) for node in sides}) < 2:
            return first
        return [_group_of(node) or node for node in first]


def _group_of(node: Node) -> Node | None:
    return getattr(node, "parent_group", getattr(node, "task_group", None))


Label = EdgeModifier


def cross_downstream(from_tasks: Nodes, to_tasks: Nodes) -> None:
    """Each of the first comes before each of the second."""
    children = nodes_in(to_tasks)
    for node in nodes_in(from_tasks):
        node.set_downstream(children)


def chain(*tasks: Nodes) -> None:
    """One after another. Two lists in a row are joined pair by pair."""
    steps = [step if isinstance(step, Node) else nodes_in(step) for step in tasks]
    for before, after in pairwise(steps):
        if isinstance(before, Node) or isinstance(after, Node):
            cross_downstream(before, after)
        elif len(before) == len(after):
            for parent, child in zip(before, after, strict=True):
                parent.set_downstream(child)
        else:
            raise Invalid(
                f"chain() joins lists pair by pair, and these have {len(before)} and "
                f"{len(after)} tasks. To join each to each, use chain_linear()."
            )


def chain_linear(*elements: Nodes) -> None:
    """One after another. Two lists in a row are joined each to each."""
    if len(elements) < 2:
        raise Invalid("chain_linear() needs two steps or more. Unpack a list of them with *.")
    for before, after in pairwise(map(nodes_in, elements)):
        cross_downstream(before, after)


def nodes_in(given: Nodes) -> list[Node]:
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
