"""Setups and teardowns, and the `with` block that puts tasks between them."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from tidegate.errors import Invalid
from tidegate.sdk.graph.dependencies import Node, Nodes, cross_downstream, nodes_in
from tidegate.sdk.states import TriggerRule

if TYPE_CHECKING:
    from tidegate.sdk.graph.operator import BaseOperator


@dataclass
class Scope:
    setups: list[BaseOperator]
    teardowns: list[BaseOperator]
    tasks: list[BaseOperator] = field(default_factory=list)

    def add_task(self, task: Node) -> None:
        """Take in a task that was made before the block."""
        self.tasks += task.roots

    def close(self, outer: Scope | None) -> None:
        if work := [task for task in self.tasks if not (task.is_setup or task.is_teardown)]:
            first = [task for task in work if not task.upstream_task_ids]
            last = [task for task in work if not task.downstream_task_ids]
            cross_downstream(self.setups, first or work[0])
            cross_downstream(last or work[-1], self.teardowns)
        if outer:
            cross_downstream(outer.setups, self.setups)
            cross_downstream(self.teardowns, outer.teardowns)


_open_scopes: ContextVar[tuple[Scope, ...]] = ContextVar("open_scopes", default=())


def current_scope() -> Scope | None:
    return next(reversed(_open_scopes.get()), None)


class Scoping(Node):
    """A task, or its result: it can become a setup or a teardown, and then open a block."""

    def as_setup(self) -> Self:
        for task in self.roots:
            task.is_setup = True
        return self

    def as_teardown(
        self, *, setups: Nodes | None = None, on_failure_fail_dagrun: bool | None = None
    ) -> Self:
        for task in self.roots:
            task.is_teardown = True
            task.trigger_rule = TriggerRule.ALL_DONE_SETUP_SUCCESS
            if on_failure_fail_dagrun is not None:
                task.on_failure_fail_dagrun = bool(on_failure_fail_dagrun)
        for node in [] if setups is None else nodes_in(setups):
            if not isinstance(node, Scoping):
                raise Invalid("setups= takes tasks. A group cannot be a setup.")
            node.as_setup().set_downstream(self)
        return self

    def __enter__(self) -> Scope:
        task = self.roots[0]
        if task.is_teardown:
            scope = Scope([each for each in task.upstream_list if each.is_setup], [task])
        elif task.is_setup:
            scope = Scope([task], [each for each in task.downstream_list if each.is_teardown])
        else:
            raise Invalid(f"`with` takes a setup or a teardown, and {task.task_id} is neither.")
        _open_scopes.set((*_open_scopes.get(), scope))
        return scope

    def __exit__(self, *_exception: object) -> None:
        *outer, scope = _open_scopes.get()
        _open_scopes.set(tuple(outer))
        scope.close(current_scope())
