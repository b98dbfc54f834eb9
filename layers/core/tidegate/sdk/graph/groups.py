"""`TaskGroup` and `@task_group`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self

from tidegate.errors import Invalid
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.context import Context
from tidegate.sdk.graph.dag import DAG, current_dag
from tidegate.sdk.graph.dependencies import Node
from tidegate.sdk.graph.expansion import (
    Expansion,
    MappedArgument,
    Nested,
    OverArguments,
    OverDicts,
    levels_of,
    nested_mapping,
    width,
)
from tidegate.sdk.graph.group_facts import GroupFacts
from tidegate.sdk.unsupported import OtherArguments
from tidegate.sdk.values import identifier, keywords

if TYPE_CHECKING:
    from tidegate.sdk.graph.operator import BaseOperator

_OTHER_ARGUMENTS = OtherArguments(
    cosmetic=("doc_md", "group_display_name", "ui_color", "ui_fgcolor"), refused={}
)

_open_groups: ContextVar[tuple[TaskGroup, ...]] = ContextVar("open_groups", default=())


def placement(dag: DAG | None, group: TaskGroup | None) -> tuple[DAG | None, TaskGroup | None]:
    """Where a new task or group belongs: as it says, or else in the innermost `with` blocks."""
    if group is not None:
        return dag or group.dag, None if isinstance(group, RootGroup) else group
    dag = dag or current_dag()
    group = next((each for each in _open_groups.get()[::-1] if dag in (None, each.dag)), None)
    return (group.dag if group else dag), group


class TaskGroup(GroupFacts):
    """Tasks that share a prefix and defaults, and that `>>` treats as one."""

    @_OTHER_ARGUMENTS.shown_by
    def __init__(
        self,
        group_id: str,
        prefix_group_id: bool = True,
        parent_group: TaskGroup | None = None,
        dag: DAG | None = None,
        default_args: dict[str, Any] | None = None,
        tooltip: str = "",
        *,
        add_suffix_on_collision: bool = False,
        **other: Any,
    ) -> None:
        _OTHER_ARGUMENTS.check("TaskGroup", other, keywords(TaskGroup.__init__))
        dag, parent = placement(dag, parent_group)
        if dag is None:
            raise Invalid(f"Group {group_id} is in no DAG. Create it inside `with DAG(...)`.")
        self.dag: DAG = dag
        vars(self).update(
            {name: other[name] for name in _OTHER_ARGUMENTS.cosmetic if name in other}
        )
        self.tooltip = tooltip
        self.parent_group = parent
        self.prefix_group_id = prefix_group_id
        wanted = identifier("group_id", parent.child_id(group_id) if parent else group_id)
        if dag.uses_id(wanted) and not add_suffix_on_collision:
            raise Invalid(f"DAG {dag.dag_id} already has a task or group {wanted}. Rename one.")
        self.group_id: str = dag.unused_id(wanted)
        self.default_args: dict[str, Any] = {
            **(parent.default_args if parent else {}),
            **(default_args or {}),
        }
        self.children: dict[str, BaseOperator | TaskGroup] = {}
        self.expansion: Expansion | None = None
        self._before: list[BaseOperator] = []
        dag.add_group(self)
        if parent:
            parent.children[self.group_id] = self

    def __enter__(self) -> Self:
        _open_groups.set((*_open_groups.get(), self))
        return self

    def __exit__(self, *_exception: object) -> None:
        _open_groups.set(_open_groups.get()[:-1])

    def __repr__(self) -> str:
        return f"<TaskGroup: {self.group_id}>"

    def __iter__(self) -> Iterator[BaseOperator]:
        """Its tasks, and those of the groups in it."""
        for child in self.children.values():
            yield from child if isinstance(child, TaskGroup) else [child]

    def __getitem__(self, label: str) -> BaseOperator | TaskGroup:
        return self.children[self.child_id(label)]

    get_child_by_label = __getitem__

    def child_id(self, label: str) -> str:
        return f"{self.group_id}.{label}" if self.prefix_group_id else label

    @property
    def mapped_group(self) -> TaskGroup | None:
        """This group or the one around it, whichever is mapped."""
        return self if self.expansion else self.parent_group and self.parent_group.mapped_group

    @property
    def mapped_groups(self) -> list[TaskGroup]:
        """Those that its tasks are in, from the outside in."""
        outer = self.parent_group.mapped_groups if self.parent_group else []
        return [*outer, self] if self.expansion else outer

    def partners(self, reader: TaskGroup | None, context: Context) -> int | range | None:
        """The map indexes of this group's tasks that go with the running instance in `reader`.

        There are several if this group is nested deeper. None means that the two share no group.
        """
        own, other = levels_of(self.expansion), levels_of(reader.expansion if reader else None)
        if not (depth := len(set(own) & set(other))):
            return None
        shared: int = context["ti"].map_index // width(other[depth:], context)
        each = width(own[depth:], context)
        return range(shared * each, (shared + 1) * each) if own[depth:] else shared

    @property
    def roots(self) -> Sequence[BaseOperator]:
        inside = {task.task_id for task in self}
        return [task for task in self if inside.isdisjoint(task.upstream_task_ids)]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        """What follows a group does not wait for its teardowns. With no work, it is passed over."""
        inside = {task.task_id: task for task in self}

        def is_last(task: BaseOperator) -> bool:
            after = [inside[each] for each in task.downstream_task_ids if each in inside]
            return not after or (not task.is_setup and all(each.is_teardown for each in after))

        last = [task for task in self if not task.is_teardown and is_last(task)]
        # In Airflow 2 an empty group joins nothing.
        return last if last or (is_airflow2() and not inside) else list(self._before)

    def _follow(self, node: Node) -> None:
        self._before += node.leaves
        super()._follow(node)


class RootGroup(TaskGroup):
    """`dag.task_group`: what is in no group, as it stands now."""

    def __init__(self, dag: DAG) -> None:
        self.dag, self.default_args = dag, {}
        self.parent_group = self.expansion = None
        self.group_id, self.prefix_group_id = None, False  # type: ignore[assignment]
        groups = {name: g for name, g in dag.task_group_dict.items() if not g.parent_group}
        self.children = {
            n: task for n, task in dag.task_dict.items() if not task.task_group
        } | groups
        self._before = []


class GroupFunction:
    """Each call adds a group, and stands for what the function returns or else for the group."""

    def __init__(
        self, function: Callable[..., Any], arguments: Mapping[str, Any], fixed: Mapping[str, Any]
    ) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self._arguments = {"group_id": function.__name__, **arguments}
        self._fixed = dict(fixed)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._build(None, *args, **kwargs)

    def override(self, **arguments: Any) -> GroupFunction:
        return GroupFunction(self.function, self._arguments | arguments, self._fixed)

    def partial(self, **kwargs: Any) -> GroupFunction:
        return GroupFunction(self.function, self._arguments, self._fixed | kwargs)

    def expand(self, **kwargs: Any) -> Any:
        expansion = OverArguments(kwargs, self._fixed)
        return self._build(expansion, **{name: MappedArgument(expansion, name) for name in kwargs})

    def expand_kwargs(self, kwargs: Any) -> Any:
        expansion = OverDicts(kwargs)
        parameters = inspect.signature(self.function).parameters
        mapped = {
            name: MappedArgument(expansion, name, parameters[name].default)
            for name in keywords(self.function) - self._fixed.keys()
        }
        return self._build(expansion, **mapped)

    def _build(self, expansion: Expansion | None, /, *args: Any, **kwargs: Any) -> Any:
        with TaskGroup(**{"add_suffix_on_collision": True, **self._arguments}) as group:
            group.expansion = expansion and _within(group, expansion)
            result = self.function(*args, **self._fixed | kwargs)
        if expansion:
            group.set_upstream(expansion.sources())
        return group if result is None else result


def _within(group: TaskGroup, expansion: Expansion) -> Expansion:
    if not (outer := group.mapped_groups):
        return expansion
    # Each instance of the outer group would give another length.
    inside = {task.task_id for task in outer[0]}
    if any(task.task_id in inside for source in expansion.sources() for task in source.roots):
        raise Invalid(nested_mapping(group.group_id))
    return Nested([*levels_of(outer[-1].expansion), expansion])


def task_group(python_callable: Callable[..., Any] | str | None = None, **arguments: Any) -> Any:
    """Turn a function into one that builds a group. It takes the arguments of `TaskGroup`."""
    if isinstance(python_callable, str):
        arguments["group_id"] = python_callable
    supported = keywords(TaskGroup.__init__)
    _OTHER_ARGUMENTS.check("TaskGroup", arguments, supported)
    accepted = {k: value for k, value in arguments.items() if k in supported and value is not None}
    decorate = functools.partial(GroupFunction, arguments=accepted, fixed={})
    return decorate(python_callable) if callable(python_callable) else decorate
