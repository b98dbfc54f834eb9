"""The state of all of a run's task instances: one character each, stored in one item."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import islice

from tidegate.model.manifest import Graph, TaskSpec
from tidegate.model.runs import RunState
from tidegate.model.strands import Instance
from tidegate.scheduling.trigger_rules import Mark, verdict

_UNFINISHED = [mark for mark in Mark if not mark.final]


class Board:
    """Set marks, `settle`, and store `text`. A stored board is always settled."""

    def __init__(self, graph: Graph, text: str) -> None:
        self._graph = graph
        marks = text.split(",") if text else [Mark.PENDING.value] * len(graph.tasks)
        self._marks = dict(zip(graph.positions, marks, strict=True))
        # The tasks whose rule may now give another verdict.
        self._unsettled: set[str] = set() if text else set(graph.positions)

    @property
    def text(self) -> str:
        return ",".join(self._marks.values())

    def __getitem__(self, instance: Instance) -> Mark:
        return Mark(self._marks[instance.task_id])

    def __setitem__(self, instance: Instance, mark: Mark) -> None:
        self._marks[instance.task_id] = mark.value
        self._unsettled.update(self._graph.downstream[instance.task_id])

    def instances(self, mark: Mark | None = None) -> Iterator[Instance]:
        return (Instance(task) for task, held in self._marks.items() if mark in (None, held))

    def settle(self) -> None:
        """Apply the trigger rules, and follow skips and failures down the graph."""
        positions = self._graph.positions
        queue: list[int] = []
        while self._unsettled or queue:
            for task_id in self._unsettled:
                heapq.heappush(queue, positions[task_id])
            self._unsettled.clear()
            self._apply_rule(self._graph.tasks[heapq.heappop(queue)])

    def _apply_rule(self, task: TaskSpec) -> None:
        instance = Instance(task.task_id)
        if self[instance] is Mark.PENDING:
            upstream = "".join(self._marks[parent] for parent in task.upstream)
            if (mark := verdict(task.trigger_rule, upstream)) is not Mark.PENDING:
                self[instance] = mark

    def startable(self) -> list[Instance]:
        """The ready instances that fit under `max_active_tasks`."""
        room = self._graph.max_active_tasks - self.text.count(Mark.ACTIVE)
        return list(islice(self.instances(Mark.READY), max(room, 0)))

    @property
    def run_state(self) -> RunState:
        """Once all is finished, only the leaves count, as in Airflow."""
        text = self.text
        if any(mark in text for mark in _UNFINISHED):
            return "running"
        downstream = self._graph.downstream
        leaves = "".join(marks for task, marks in self._marks.items() if not downstream[task])
        return "failed" if Mark.FAILED in leaves or Mark.UPSTREAM_FAILED in leaves else "success"
