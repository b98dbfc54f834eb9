"""The state of all of a run's task instances: one character each, stored in one item."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from tidegate.model.lengths import sources
from tidegate.model.manifest import Graph, TaskSpec
from tidegate.model.orders import UNMAPPED
from tidegate.model.runs import TaskInstance
from tidegate.model.strands import Instance
from tidegate.scheduling.trigger_rules import Mark, teardown_verdict, verdict

_UNFINISHED = [mark for mark in Mark if not mark.final]
# It comes before the marks of a mapped task's instances. Until then, the task has one mark.
_EXPANDED = "*"


class Board:
    """Set marks, `settle`, and store `text`. A stored board is always settled."""

    def __init__(self, graph: Graph, text: str) -> None:
        self.graph = graph
        marks = text.split(",") if text else [Mark.PENDING.value] * len(graph.tasks)
        self._marks = dict(zip(graph.positions, marks, strict=True))
        # The tasks whose rule may now give another verdict.
        self._unsettled: set[str] = set() if text else set(graph.positions)

    @property
    def text(self) -> str:
        return ",".join(self._marks.values())

    def __contains__(self, instance: Instance) -> bool:
        if instance.task_id not in self._marks or self._marks[instance.task_id] == Mark.LEFT_OUT:
            return False
        return instance.map_index in self.indexes(instance.task_id)

    def __getitem__(self, instance: Instance) -> Mark:
        return Mark(self._marks[instance.task_id][instance.map_index + 1])

    def __setitem__(self, instance: Instance, mark: Mark) -> None:
        marks, position = self._marks[instance.task_id], instance.map_index + 1
        self._replace(instance.task_id, marks[:position] + mark.value + marks[position + 1 :])

    def _replace(self, task_id: str, marks: str) -> None:
        self._marks[task_id] = marks
        self._unsettled.update(self.graph.dependents[task_id])

    def indexes(self, task_id: str) -> range:
        marks = self._marks[task_id]
        return range(len(marks) - 1) if marks[0] == _EXPANDED else range(UNMAPPED, 0)

    def marks_of(self, task_id: str) -> str:
        return self._marks[task_id].removeprefix(_EXPANDED).replace(Mark.LEFT_OUT, "")

    def instances_of(self, task_id: str) -> list[Instance]:
        if self._marks[task_id] == Mark.LEFT_OUT:
            return []
        return [Instance(task_id, index) for index in self.indexes(task_id)]

    def instances(self, mark: Mark | None = None) -> Iterator[Instance]:
        for task_id, marks in self._marks.items():
            if mark is None:
                yield from self.instances_of(task_id)
            elif mark in marks:
                yield from (Instance(task_id, n - 1) for n, m in enumerate(marks) if m == mark)

    def is_current(self, record: TaskInstance) -> bool:
        """False for what is left of an instance from before it was cleared."""
        instance = Instance(record.task_id, record.map_index)
        if instance not in self or (mark := self[instance]) is Mark.PENDING:
            return False
        if mark.final:
            return record.state == mark.name.lower()
        return record.state not in ("success", "failed", "skipped")

    def settle(self) -> list[TaskSpec]:
        """Apply the trigger rules, and follow skips and failures down the graph.

        Returns the mapped tasks whose turn has come. `expand` each of them, and settle again.
        """
        positions = self.graph.positions
        queue: list[int] = []
        to_expand = {}
        while self._unsettled or queue:
            for task_id in self._unsettled:
                heapq.heappush(queue, positions[task_id])
            self._unsettled.clear()
            task = self.graph.tasks[heapq.heappop(queue)]
            if Mark.PENDING in self._marks[task.task_id] and self._apply_rule(task):
                to_expand[task.task_id] = task
        return list(to_expand.values())

    def _apply_rule(self, task: TaskSpec) -> bool:
        """True if the task must be expanded first."""
        if task.expansion and self._marks[task.task_id] == Mark.PENDING:
            return self._apply_rule_before_expansion(task)
        shared = None if task.mapped_group else self._verdict(task, UNMAPPED)
        for instance in self.instances_of(task.task_id):
            if self[instance] is Mark.PENDING:
                mark = shared or self._verdict(task, instance.map_index)
                if mark is not Mark.PENDING:
                    self[instance] = mark
        return False

    def _apply_rule_before_expansion(self, task: TaskSpec) -> bool:
        assert task.expansion
        if not any(self._pairs_with(task, parent) for parent in task.upstream):
            mark = self._verdict(task, UNMAPPED)
            if mark.final:
                self[Instance(task.task_id)] = mark
            if mark is not Mark.READY:
                return False
        given = "".join(self.marks_of(source.task_id) for source in sources(task.expansion))
        return not any(mark in given for mark in _UNFINISHED)

    def _pairs_with(self, task: TaskSpec, other_id: str) -> bool:
        """Whether the two depend on each other index by index."""
        same_group = (
            task.mapped_group and self.graph.task(other_id).mapped_group == task.mapped_group
        )
        return bool(same_group) and self._marks[other_id][0] == _EXPANDED

    def _seen_from(self, task: TaskSpec, index: int, others: Iterable[str]) -> str:
        return "".join(
            self.marks_of(other)[index : index + 1]
            if index != UNMAPPED and self._pairs_with(task, other)
            else self.marks_of(other)
            for other in others
        )

    def _verdict(self, task: TaskSpec, index: int) -> Mark:
        upstream = self._seen_from(task, index, task.upstream)
        if task.trigger_rule == "all_done_setup_success":
            setups = [parent for parent in task.upstream if self.graph.task(parent).is_setup]
            return teardown_verdict(upstream, self._seen_from(task, index, setups))
        by_setups = verdict("all_success", self._seen_from(task, index, task.setups))
        return verdict(task.trigger_rule, upstream) if by_setups is Mark.READY else by_setups

    def expand(self, task_id: str, count: int) -> None:
        self._replace(task_id, _EXPANDED + Mark.PENDING * count if count else Mark.SKIPPED.value)
        self._unsettled.add(task_id)

    def skip(self, by: Instance, task_ids: Iterable[str]) -> None:
        """Leave out what a branch did not choose, unless it has started."""
        branch = self.graph.task(by.task_id)
        for task_id in task_ids:
            paired = by.map_index != UNMAPPED and self._pairs_with(branch, task_id)
            for instance in self.instances_of(task_id):
                chosen = not paired or instance.map_index == by.map_index
                if chosen and self[instance] in (Mark.PENDING, Mark.READY, Mark.UPSTREAM_FAILED):
                    self[instance] = Mark.SKIPPED

    def clear(self, instances: Iterable[Instance]) -> None:
        """A mapped task that is cleared whole is expanded anew."""
        cleared = set()
        for instance in instances:
            self[instance] = Mark.PENDING
            cleared.add(instance.task_id)
        for task_id in cleared:
            if not self.marks_of(task_id).strip(Mark.PENDING):
                self._replace(task_id, Mark.PENDING.value)
        self._unsettled |= cleared

    def moved_to(self, graph: Graph) -> Board:
        """The same run on another version of its DAG. Tasks that remain keep their marks."""
        moved = Board(graph, "")
        for task in graph.tasks:
            known = task.task_id in self._marks
            if known and bool(task.expansion) == bool(self.graph.task(task.task_id).expansion):
                moved._marks[task.task_id] = self._marks[task.task_id]
        return moved

    def stop(self, running: Mark, others: Mark, *, spare_teardowns: bool = False) -> None:
        """End each instance that is unfinished."""
        begun = (Mark.ACTIVE, Mark.WAITING, Mark.RESUMING)
        table = {ord(mark): (running if mark in begun else others).value for mark in _UNFINISHED}
        for task in self.graph.tasks:
            if not (spare_teardowns and task.is_teardown):
                self._replace(task.task_id, self._marks[task.task_id].translate(table))

    def startable(self, pools: Mapping[str, int]) -> list[Instance]:
        """The ready instances that the run has room for, those of highest priority first.

        No more are started than their pool has slots, so that they do not hold up other tasks.
        """
        active = [self.graph.task(each.task_id) for each in self.instances(Mark.ACTIVE)]
        by_task = Counter(task.task_id for task in active)
        by_pool = Counter(task.pool for task in active)
        room = self.graph.max_active_tasks - len(active)
        chosen: list[Instance] = []
        ready = [*self.instances(Mark.RESUMING), *self.instances(Mark.READY)] if room > 0 else []
        for instance in sorted(ready, key=lambda each: -self.graph.task(each.task_id).priority):
            task = self.graph.task(instance.task_id)
            own_limits = (task.max_active_per_run, task.max_active_per_dag)
            if any(limit and by_task[task.task_id] >= limit for limit in own_limits):
                continue
            if task.pool and task.pool in pools and by_pool[task.pool] >= max(pools[task.pool], 1):
                continue
            by_task[task.task_id] += 1
            by_pool[task.pool] += 1
            chosen.append(instance)
            if len(chosen) == room:
                break
        return chosen

    @property
    def endings(self) -> str:
        """Changes only when an instance ends, or no longer has."""
        return self.text.translate({ord(mark): Mark.PENDING.value for mark in _UNFINISHED})

    @property
    def run_state(self) -> Literal["running", "success", "failed"]:
        """Once all is finished, only the leaves count, as in Airflow."""
        text = self.text
        if any(mark in text for mark in _UNFINISHED):
            return "running"
        leaves = "".join(self._marks[task_id] for task_id in self.graph.leaves)
        return "failed" if Mark.FAILED in leaves or Mark.UPSTREAM_FAILED in leaves else "success"
