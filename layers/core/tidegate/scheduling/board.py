"""The state of all of a run's task instances: one character each, stored in one item."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import prod
from typing import Literal

from tidegate import limits
from tidegate.model import codec
from tidegate.model.lengths import sources
from tidegate.model.manifest import Graph, TaskSpec
from tidegate.model.orders import UNMAPPED
from tidegate.model.runs import TaskInstance
from tidegate.model.strands import Instance
from tidegate.scheduling import lengths
from tidegate.scheduling.trigger_rules import Mark, Tally, teardown_verdict, verdict

_UNFINISHED = [mark for mark in Mark if not mark.final]
# It comes before the marks of a mapped task's instances. Until then, the task has one mark.
_EXPANDED = "*"
# It comes before each number of a task's shape, after its marks.
_SHAPE = "/"
_BRIEF_CHARS = 16


def brief(task_id: str) -> str:
    """Short enough that a list of all of a DAG's tasks fits in one item."""
    short = len(task_id) <= _BRIEF_CHARS
    return task_id if short else f"#{codec.digest(task_id.encode())}"[:_BRIEF_CHARS]


class Board:
    """Set marks, `settle`, and store `text`. A stored board is always settled."""

    def __init__(self, graph: Graph, text: str) -> None:
        self.graph = graph
        marks = text.split(",") if text else [Mark.PENDING.value] * len(graph.tasks)
        self._marks = dict(zip(graph.positions, marks, strict=True))
        # How wide each mapped group around a task is, from the outside in. It is kept only where
        # the marks do not tell: for groups within groups, and for a task that is too wide.
        self._shapes: dict[str, Sequence[int]] = {}
        for task in graph.mapped_tasks if _SHAPE in text else ():
            self._marks[task.task_id], *shape = self._marks[task.task_id].split(_SHAPE)
            self._shapes[task.task_id] = [int(width) for width in shape]
        # The tasks whose rule may now give another verdict.
        self._unsettled: set[str] = set() if text else set(graph.positions)
        if not text:
            self._expand_literals(graph.mapped_tasks)

    @property
    def text(self) -> str:
        shaped = {
            task_id: _SHAPE.join([self._marks[task_id], *map(str, shape)])
            for task_id, shape in self._shapes.items()
        }
        return ",".join((self._marks | shaped).values())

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
        if marks != self._marks[task_id]:
            self._marks[task_id] = marks
            self._unsettled.update(self.graph.dependents[task_id])

    def leave_out(self, task_id: str) -> None:
        self._replace(task_id, Mark.LEFT_OUT.value)

    def is_expanded(self, task_id: str) -> bool:
        return self._marks[task_id][0] == _EXPANDED

    def indexes(self, task_id: str) -> range:
        count = len(self._marks[task_id]) - 1
        return range(count) if self.is_expanded(task_id) else range(UNMAPPED, 0)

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

    def partners(self, instance: Instance, other_id: str) -> range:
        """The indexes of the other task that go with this instance.

        Within a mapped group those are the ones for the same item. Anywhere else, all are.
        """
        indexes = self.indexes(other_id)
        depth = instance.map_index != UNMAPPED and self._pairing(instance.task_id, other_id)
        if not depth:
            return indexes
        own, other = (prod(self._shapes.get(t, ())[depth:]) for t in (instance.task_id, other_id))
        first = instance.map_index // own * other
        return indexes[first : first + other]

    def _pairing(self, task_id: str, other_id: str) -> int:
        """How many mapped groups the two are both in, once the other is expanded."""
        own, other = (self.graph.task(each).mapped_groups for each in (task_id, other_id))
        return len(set(own) & set(other)) if self.is_expanded(other_id) else 0

    def settle(self) -> list[TaskSpec]:
        """Apply the trigger rules, and follow skips and failures down the graph.

        It stops at mapped tasks whose turn has come. `expand` each of them, and settle again.
        """
        # As in Airflow, each round goes one edge further, and the first news to arrive decides.
        while self._unsettled:
            due = sorted(map(self.graph.positions.__getitem__, self._unsettled))
            self._unsettled.clear()
            if to_expand := self._judge(self.graph.tasks[position] for position in due):
                return to_expand
        # What holds a teardown back may be far from it.
        return self._judge(self.graph.teardowns)

    def _judge(self, tasks: Iterable[TaskSpec]) -> list[TaskSpec]:
        pending = [task for task in tasks if Mark.PENDING in self._marks[task.task_id]]
        to_expand = []
        for task, marks in [(task, self._judged(task)) for task in pending]:
            if task.expansion and marks == Mark.READY:
                to_expand.append(task)
            else:
                self._replace(task.task_id, marks)
        return to_expand

    def _judged(self, task: TaskSpec) -> str:
        marks, whole = self._marks[task.task_id], Instance(task.task_id)
        if task.expansion and marks == Mark.PENDING:
            return self._verdict_before_expansion(task).value
        if not task.mapped_group:
            return marks.replace(Mark.PENDING, self._verdict(task, whole).value)
        return "".join(
            self._verdict(task, Instance(task.task_id, n - 1)) if mark == Mark.PENDING else mark
            for n, mark in enumerate(marks)
        )

    def _verdict_before_expansion(self, task: TaskSpec) -> Mark:
        assert task.expansion
        paired = any(self._pairing(task.task_id, parent) for parent in task.upstream)
        # As in Airflow, a rule that one instance can meet must be met before the task is expanded.
        by_index = paired and not task.trigger_rule.startswith("one_")
        by_rule = Mark.READY if by_index else self._verdict(task, Instance(task.task_id))
        given = {source.task_id for source in sources(task.expansion)}
        # Whatever the rule, there is nothing to map over if a source failed or was skipped.
        whole = "".join(self.marks_of(each) for each in given if not self.is_expanded(each))
        verdicts = {by_rule, verdict("all_success", whole)}
        verdicts.add(verdict("all_done", "".join(map(self.marks_of, given))))
        strongest_first = (Mark.UPSTREAM_FAILED, Mark.SKIPPED, Mark.PENDING, Mark.READY)
        return next(mark for mark in strongest_first if mark in verdicts)

    def _seen_from(self, instance: Instance, others: Iterable[str]) -> str:
        seen = []
        for other in others:
            indexes = self.partners(instance, other)
            seen.append(self._marks[other][indexes.start + 1 : indexes.stop + 1])
        return "".join(seen).replace(Mark.LEFT_OUT, "")

    def _verdict(self, task: TaskSpec, instance: Instance) -> Mark:
        upstream = self._seen_from(instance, task.upstream)
        if task.trigger_rule == "all_done_setup_success":
            setups = [parent for parent in task.upstream if self.graph.task(parent).is_setup]
            mark = teardown_verdict(upstream, self._seen_from(instance, setups))
            if mark is not Mark.READY:
                return mark
            served = self.graph.descendants(setups) & self.graph.ancestors([task.task_id])
            return mark if Tally.of(self._seen_from(instance, served)).finished else Mark.PENDING
        by_rule = verdict(task.trigger_rule, upstream)
        if task.trigger_rule == "always":
            return by_rule
        by_setups = verdict("all_success", self._seen_from(instance, task.setups))
        return by_setups if by_setups.final or by_rule is Mark.READY else by_rule

    def expand(self, task_id: str, *shape: int) -> None:
        """The shape is one width, or else one for each mapped group around the task."""
        count = prod(shape)
        others = (self.indexes(other) for other in self._marks if other != task_id)
        total = sum(map(len, others)) + count
        too_wide = count > limits.INSTANCES_PER_TASK or total > limits.INSTANCES_PER_RUN
        if too_wide or len(shape) > 1:
            self._shapes[task_id] = shape
        if too_wide or not count:
            self._replace(task_id, (Mark.FAILED if count else Mark.SKIPPED).value)
        else:
            self._replace(task_id, _EXPANDED + Mark.PENDING * count)
            self._unsettled.add(task_id)

    def _expand_literals(self, tasks: Iterable[TaskSpec]) -> None:
        """As in Airflow, a task that is mapped over a literal has its instances from the start."""
        for task in tasks:
            if (shape := lengths.shape(task, {})) and prod(shape):
                self.expand(task.task_id, *shape)

    def expansion_error(self, instance: Instance) -> str | None:
        shape = self._shapes.get(instance.task_id)
        if not shape or self._marks[instance.task_id] != Mark.FAILED:
            return None
        return (
            f"It would have {prod(shape):,} instances. The limits are "
            f"{limits.INSTANCES_PER_TASK:,} for a task and {limits.INSTANCES_PER_RUN:,} for a run. "
            "Map over batches."
        )

    def skip(self, by: Instance, task_ids: Iterable[str]) -> None:
        """Leave out what a branch did not choose, unless it has started."""
        for task_id in task_ids:
            for instance in (Instance(task_id, index) for index in self._ruled_by(by, task_id)):
                if self[instance] in (Mark.PENDING, Mark.READY, Mark.UPSTREAM_FAILED):
                    self[instance] = Mark.SKIPPED

    def _ruled_by(self, branch: Instance, task_id: str) -> range:
        """One instance of a mapped branch has no say over a task that serves the others too."""
        indexes, index = self.indexes(task_id), branch.map_index
        if index == UNMAPPED:
            return indexes
        if groups := self.graph.task(branch.task_id).mapped_groups:
            within = self._pairing(branch.task_id, task_id) == len(groups)
            return self.partners(branch, task_id) if within else range(0)
        follows = self.is_expanded(task_id) and branch.task_id in self.graph.task(task_id).upstream
        return indexes[index : index + 1] if follows else range(0)

    def skip_as_chosen(self, record: TaskInstance, task_ids: Collection[str]) -> None:
        """Apply an earlier choice to tasks that have been cleared or expanded since."""
        if record.skipped and self.is_current(record):
            chosen = set(record.skipped)
            among = (each for each in task_ids if each in chosen or brief(each) in chosen)
            self.skip(Instance(record.task_id, record.map_index), among)

    def clear(self, instances: Iterable[Instance]) -> None:
        """A mapped task that is cleared whole is expanded anew."""
        cleared = set()
        for instance in instances:
            self[instance] = Mark.PENDING
            cleared.add(instance.task_id)
        mapped = (task for task in self.graph.mapped_tasks if task.task_id in cleared)
        whole = [task for task in mapped if self._is_untouched(task.task_id)]
        for task in whole:
            self._replace(task.task_id, Mark.PENDING.value)
            self._shapes.pop(task.task_id, None)
        self._expand_literals(whole)
        self._unsettled |= cleared

    def _is_untouched(self, task_id: str) -> bool:
        return not self._marks[task_id].strip(_EXPANDED + Mark.PENDING)

    def moved_to(self, graph: Graph) -> Board:
        """The same run on another version of its DAG. Tasks that remain keep their marks."""
        moved = Board(graph, "")
        for task in graph.tasks:
            task_id = task.task_id
            if task_id not in self._marks or self._is_untouched(task_id):
                continue
            old = self.graph.task(task_id)
            if (bool(old.expansion), old.outer_groups) == (bool(task.expansion), task.outer_groups):
                moved._marks[task_id] = self._marks[task_id]
                moved._shapes[task_id] = self._shapes.get(task_id, ())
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
    def failed_fast(self) -> bool:
        work = (task for task in self.graph.tasks if not task.is_teardown)
        return self.graph.fail_fast and any(Mark.FAILED in self._marks[t.task_id] for t in work)

    @property
    def run_state(self) -> Literal["running", "success", "failed"]:
        """Once all is finished, only the leaves count, as in Airflow."""
        text = self.text
        if any(mark in text for mark in _UNFINISHED):
            return "running"
        if self.failed_fast:  # It has skipped the leaves that would have failed the run.
            return "failed"
        leaves = "".join(self._marks[task_id] for task_id in self.graph.leaves)
        return "failed" if Mark.FAILED in leaves or Mark.UPSTREAM_FAILED in leaves else "success"
