"""The values that an attempt passes on, and those that it reads from other tasks."""

from collections.abc import Iterator, Mapping, Sequence, Sized
from functools import cached_property
from typing import Any, NamedTuple, cast

from tidegate import limits
from tidegate.errors import Invalid
from tidegate.model.lengths import OfXCom, sources
from tidegate.model.orders import UNMAPPED, WorkOrder, XCom, xcom_key
from tidegate.model.runs import TaskInstance
from tidegate.ports import Blobs, Reader
from tidegate.runtime.context import serialization
from tidegate.runtime.context.history import History
from tidegate.scheduling import lengths
from tidegate.sdk.graph.xcom_arg import RETURN_KEY

MISSING = object()


class TaskInRun(NamedTuple):
    dag_id: str
    run_id: str
    task_id: str


class XComs:
    def __init__(self, order: WorkOrder, store: Reader, blobs: Blobs, history: History) -> None:
        self._order = order
        self._store = store
        self._blobs = blobs
        self._history = history
        self.pushed: dict[str, XCom] = {}
        self._own = TaskInRun(order.dag_id, order.run_id, order.task_id)
        if order.deferrals and (record := store.get(TaskInstance.at(*self._own, order.map_index))):
            # What the try pushed before it waited.
            self.pushed.update(record.xcoms)
        # Each instance is read once, and only if it is asked for.
        self._known = {(self._own, order.map_index): self.pushed}
        self._is_mapped = {self._own: order.map_index != UNMAPPED}
        self._indexes: dict[TaskInRun, list[int]] = {}

    def push(self, name: str, value: object) -> None:
        if not isinstance(name, str) or not 0 < len(name) <= limits.ID_CHARS:
            raise Invalid(
                f"An XCom key must be text of 1 to {limits.ID_CHARS} characters: {name!r}"
            )
        if name not in self.pushed and len(self.pushed) >= limits.XCOMS_PER_TASK:
            raise Invalid(
                f"A task may push {limits.XCOMS_PER_TASK} XComs. Pass on one dict instead, "
                "with multiple_outputs=False."
            )
        what = "The return value" if name == RETURN_KEY else f"The XCom {name!r}"
        try:
            text = serialization.dumps(value)
        except Invalid as error:
            raise Invalid(f"{what} cannot be passed on: {error}.") from None
        if len(text) > limits.XCOM_BYTES:
            raise Invalid(
                f"{what} has {len(text):,} bytes, and the limit is {limits.XCOM_BYTES:,}. "
                "Write the data to S3 and pass on its key."
            )
        mappable = isinstance(value, Sequence | Mapping) and not isinstance(value, str | bytes)
        length = len(cast(Sized, value)) if mappable else None
        # All that is inline ends up in one item of the table.
        inline = sum(len(xcom.text or "") for xcom in self.pushed.values())
        if len(text) <= min(limits.INLINE_XCOM_BYTES, limits.INLINE_OUTCOME_BYTES - inline):
            self.pushed[name] = XCom(text=text, length=length)
        else:
            key = xcom_key(self._order, name)
            self._blobs.put(key, text.encode())
            self.pushed[name] = XCom(key=key, length=length)

    def pull(self, task: TaskInRun, name: str, index: int | None = None) -> Any:
        """`MISSING` if there is none. With no index, a mapped task gives all of its values."""
        if index is None and self._mapped(task):
            return MappedValues(self, task, name)
        xcom = self._of_instance(task, UNMAPPED if index is None else index).get(name)
        if xcom is None:
            return MISSING
        return serialization.loads(self._blobs.get(xcom.key) if xcom.key else xcom.text or "null")

    def last_to_push(self, dag_id: str, run_id: str, name: str | None) -> str | None:
        """The id of the run's task that was the last to push that key, or any if there is none."""

        def has_it(xcoms: Mapping[str, XCom]) -> bool:
            return name in xcoms if name else bool(xcoms)

        if (dag_id, run_id) == self._own[:2] and has_it(self.pushed):
            return self._own.task_id
        records = self._store.query(TaskInstance.of_run(dag_id, run_id))
        ends = [
            (record.end_date, record.task_id)
            for record in records
            if record.end_date and has_it(record.xcoms) and self._history.holds(record)
        ]
        return max(ends)[1] if ends else None

    def last_key_of(self, task: TaskInRun) -> str:
        """A task pushes what it returns after all else."""
        keys = [] if self._mapped(task) else list(self._of_instance(task, UNMAPPED))
        return RETURN_KEY if RETURN_KEY in keys or not keys else keys[-1]

    def in_earlier_runs(self, task: TaskInRun) -> Iterator[TaskInRun]:
        run = self._history.find_run(self._own.dag_id, task.run_id) or self._history.run
        if run.logical_date:
            for run_id in self._history.run_ids_until(task.dag_id, run.logical_date):
                yield task._replace(run_id=run_id)

    def indexes_with(self, task: TaskInRun, name: str) -> Sequence[int]:
        if (known := self._indexes_mapped_over(task, name)) is not None:
            return known
        if task not in self._indexes:
            records = self._store.query(TaskInstance.of_task(*task), page=limits.INSTANCES_PER_TASK)
            self._indexes[task] = [self._note(task, record) for record in records]
        return [index for index in self._indexes[task] if name in self._known[task, index]]

    def _indexes_mapped_over(self, task: TaskInRun, name: str) -> Sequence[int] | None:
        """Spares each instance of a map over a map from reading every instance of its source."""
        run, source = self._history.run, OfXCom(task.task_id, name)
        if self._order.map_index == UNMAPPED or task[:2] != (run.dag_id, run.run_id):
            return None
        expansion = self._history.graph(run.graph).task(self._own.task_id).expansion
        if expansion is None or source not in sources(expansion):
            return None
        return lengths.givers(self._history.progress(run), source)

    def _mapped(self, task: TaskInRun) -> bool:
        """Its first instance tells. For a task that is not mapped, that is the only read."""
        if task not in self._is_mapped:
            first = next(self._store.query(TaskInstance.of_task(*task), page=1), None)
            self._is_mapped[task] = first is not None and self._note(task, first) != UNMAPPED
            if first is None:
                self._known[task, UNMAPPED] = {}
        return self._is_mapped[task]

    def _of_instance(self, task: TaskInRun, index: int) -> dict[str, XCom]:
        known = (task, index) in self._known
        if not known and (record := self._store.get(TaskInstance.at(*task, index))):
            self._note(task, record)
        return self._known.setdefault((task, index), {})

    def _note(self, task: TaskInRun, record: TaskInstance) -> int:
        holds = bool(record.xcoms) and self._history.holds(record)
        self._known.setdefault((task, record.map_index), record.xcoms if holds else {})
        return record.map_index


class MappedValues(Sequence[Any]):
    """The values of a mapped task, in the order of their indexes. Each is read when it is used."""

    def __init__(self, xcoms: XComs, task: TaskInRun, name: str) -> None:
        self._xcoms = xcoms
        self._task = task
        self._name = name
        self.task_id = task.task_id

    @cached_property
    def _indexes(self) -> Sequence[int]:
        return self._xcoms.indexes_with(self._task, self._name)

    def __len__(self) -> int:
        return len(self._indexes)

    def __getitem__(self, position: int | slice) -> Any:
        if isinstance(position, slice):
            return [self._value(index) for index in self._indexes[position]]
        return self._value(self._indexes[position])

    def __iter__(self) -> Iterator[Any]:
        return map(self._value, self._indexes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | MappedValues) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def _value(self, index: int) -> Any:
        # An instance may have been marked since a task was mapped over it.
        value = self._xcoms.pull(self._task, self._name, index)
        return None if value is MISSING else value
