"""What helpers and DAG generators read of a group, besides its arguments."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tidegate.sdk.graph.dependencies import Node
from tidegate.sdk.graph.derived import derived

if TYPE_CHECKING:
    from tidegate.sdk.graph.operator import BaseOperator


class GroupFacts(Node):
    tooltip = group_display_name = ""
    doc_md = None
    ui_color, ui_fgcolor = "CornflowerBlue", "#000"

    group_id: str

    # These four hold what was joined to the group itself, and not to one of its tasks.
    upstream_group_ids = cached_property(lambda _: set[str]())
    downstream_group_ids = cached_property(lambda _: set[str]())
    upstream_task_ids = cached_property(lambda _: set[str]())
    downstream_task_ids = cached_property(lambda _: set[str]())

    node_id = derived(lambda group: group.group_id)
    dag_id = derived(lambda group: group.dag.dag_id)
    is_root = derived(lambda group: not group.group_id)
    task_group = derived(lambda group: group.parent_group or group.dag.task_group)

    upstream_list = derived(lambda group: group.get_direct_relatives(upstream=True))
    downstream_list = derived(lambda group: group.get_direct_relatives())
    used_group_ids = derived(lambda group: {None, *group.dag.task_dict, *group.dag.task_group_dict})

    @derived
    def label(self: Any) -> str:
        prefix = self.parent_group.child_id("") if self.parent_group else ""
        return str(self.group_display_name or self.group_id.removeprefix(prefix))

    def iter_tasks(self: Any) -> Iterator[BaseOperator]:
        yield from self

    def has_task(self, task: BaseOperator) -> bool:
        return task in self.iter_tasks()

    def get_direct_relative_ids(self, upstream: bool = False) -> set[str]:
        return self.upstream_task_ids if upstream else self.downstream_task_ids

    def get_direct_relatives(self: Any, upstream: bool = False) -> list[BaseOperator]:
        return [self.dag.task_dict[name] for name in sorted(self.get_direct_relative_ids(upstream))]

    def topological_sort(self: Any) -> list[Any]:
        """Its children. A group among them stands where its last task would."""
        place = {task: number for number, task in enumerate(self.dag.topological_sort())}

        def last_place(child: Any) -> int:
            return (
                max(map(place.__getitem__, child), default=0)
                if child not in place
                else place[child]
            )

        return sorted(self.children.values(), key=last_place)

    def get_roots(self) -> Iterator[BaseOperator]:
        return iter(self.roots)

    def get_leaves(self) -> Iterator[BaseOperator]:
        return iter(self.leaves)

    def get_task_group_dict(self: Any) -> dict[str, GroupFacts]:
        inner = (each for each in self.children.values() if isinstance(each, GroupFacts))
        nested = {name: g for each in inner for name, g in each.get_task_group_dict().items()}
        return {self.group_id: self, **nested}

    def _note_upstream(self, node: Node) -> None:
        _note(node, self.upstream_group_ids, self.upstream_task_ids)

    def _note_downstream(self, node: Node) -> None:
        _note(node, self.downstream_group_ids, self.downstream_task_ids)


def _note(node: Node, groups: set[str], tasks: set[str]) -> None:
    if isinstance(node, GroupFacts):
        groups.add(node.group_id)
    else:
        tasks.update(task.task_id for task in node.roots)
