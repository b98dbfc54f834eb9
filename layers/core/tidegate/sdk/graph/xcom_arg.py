"""Placeholders for a task's result and for a run's param."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from tidegate.errors import Invalid, NotFound
from tidegate.model.lengths import Combined, Length, OfXCom
from tidegate.sdk.context import Context
from tidegate.sdk.graph.dependencies import Node
from tidegate.sdk.graph.scopes import Scoping
from tidegate.sdk.templating.placeholders import Placeholder, contents

if TYPE_CHECKING:
    from tidegate.sdk.graph.operator import BaseOperator

RETURN_KEY = "return_value"
_MISSING = object()


@dataclass(frozen=True)
class DagParam(Placeholder):
    """An argument of a `@dag` function, which a run's conf may override."""

    name: str

    def resolve(self, context: Context) -> Any:
        return context["params"][self.name]

    def __str__(self) -> str:
        return f"{{{{ params.{self.name} }}}}"


class XComArg(Scoping, Placeholder):
    """What a task will return, or push under `key`. Passing it on makes that task upstream."""

    def __init__(self, operator: BaseOperator, key: str = RETURN_KEY) -> None:
        self.operator = operator
        self.key = key

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [self.operator]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return self.roots

    def sources(self) -> list[Node]:
        return [self]

    def __getitem__(self, key: str) -> XComArg:
        if not isinstance(key, str) or self.key != RETURN_KEY or isinstance(self, _Derived):
            raise Invalid(
                "A task's result takes one text key, as in result['total']. "
                "Pass it on, and pick it apart in the task that receives it."
            )
        return XComArg(self.operator, key)

    def __iter__(self) -> NoReturn:
        raise TypeError(
            f"The result of {self.operator.task_id} is not known until it runs. "
            "Map a task over it with expand(), or loop in the task that receives it."
        )

    def __repr__(self) -> str:
        # A template, as in Airflow, so that a result can be formatted into a templated field.
        return f"{{{{ ti.xcom_pull(task_ids={self.operator.task_id!r}, key={self.key!r}) }}}}"

    def resolve(self, context: Context) -> Any:
        source, instance = self.operator, context["ti"]
        if source.mapped_group:
            found = source.mapped_group.partners(context["task"].mapped_group, context)
            if isinstance(found, int):
                return self._one_value(instance, map_indexes=found)
            if found is not None:
                values = (self._pushed(instance, map_indexes=index) for index in found)
                return [value for value in values if value is not _MISSING]
        if source.expansion:
            return instance.mapped_values(source.task_id, self.key)
        return self._one_value(instance)

    def _pushed(self, instance: Any, **which: int) -> Any:
        return instance.xcom_pull(self.operator.task_id, key=self.key, default=_MISSING, **which)

    def _one_value(self, instance: Any, **which: int) -> Any:
        task_id = self.operator.task_id
        if self.key != RETURN_KEY and (pushed := self._pushed(instance, **which)) is not _MISSING:
            return pushed
        returned = instance.xcom_pull(task_id, **which)
        if self.key == RETURN_KEY:
            return returned
        if isinstance(returned, Mapping) and self.key in returned:
            return returned[self.key]
        if self.operator.multiple_outputs:
            # As in Airflow. It left the key out, or did not succeed.
            return None
        raise NotFound(f"Task {task_id} gave no value under the key {self.key!r}.")

    def length(self) -> Length:
        return OfXCom(self.operator.task_id, self.key)

    def items(self, context: Context) -> Sequence[Any]:
        """The value, as what a task is mapped over."""
        return items_of(self.resolve(context))

    def map(self, f: Callable[[Any], Any]) -> XComArg:
        """Each item as `f` turns it. It runs in the task that receives the item."""
        if not callable(f) or hasattr(f, "expand"):
            raise Invalid("map() takes a plain function. To map a @task, use its expand().")
        return _Mapped(self, f)

    def zip(self, *others: XComArg, fillvalue: Any = _MISSING) -> XComArg:
        return _Zipped([self, *others], fillvalue)

    def concat(self, *others: XComArg) -> XComArg:
        return _Concatenated([self, *others])


class _Derived(XComArg):
    """A sequence made from the results of tasks. A mapped task computes only its own item."""

    def __init__(self, parts: Sequence[XComArg]) -> None:
        if not all(isinstance(part, XComArg) for part in parts):
            raise Invalid("zip() and concat() take the results of tasks.")
        super().__init__(parts[0].operator)
        self.parts = parts

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [task for part in self.parts for task in part.roots]

    def __repr__(self) -> str:
        return f"<sequence from {', '.join(task.task_id for task in self.roots)}>"

    def resolve(self, context: Context) -> list[Any]:
        return list(self.items(context))

    def _lengths(self) -> tuple[Length, ...]:
        return tuple(part.length() for part in self.parts)


class _Mapped(_Derived):
    def __init__(self, part: XComArg, function: Callable[[Any], Any]) -> None:
        super().__init__([part])
        self._function = function

    def length(self) -> Length:
        return self.parts[0].length()

    def items(self, context: Context) -> Sequence[Any]:
        source = self.parts[0].items(context)
        return _Computed(len(source), lambda index: self._function(source[index]))


class _Zipped(_Derived):
    def __init__(self, parts: Sequence[XComArg], fill: Any) -> None:
        super().__init__(parts)
        self._fill = fill

    def length(self) -> Length:
        return Combined("min" if self._fill is _MISSING else "max", self._lengths())

    def items(self, context: Context) -> Sequence[Any]:
        sources = [part.items(context) for part in self.parts]
        return _Computed(
            (min if self._fill is _MISSING else max)(map(len, sources)),
            lambda index: tuple(
                each[index] if index < len(each) else self._fill for each in sources
            ),
        )


class _Concatenated(_Derived):
    def length(self) -> Length:
        return Combined("sum", self._lengths())

    def items(self, context: Context) -> Sequence[Any]:
        sources = [part.items(context) for part in self.parts]
        places = [(source, index) for source in sources for index in range(len(source))]
        return _Computed(len(places), lambda index: places[index][0][places[index][1]])


class _Computed(Sequence[Any]):
    def __init__(self, length: int, item: Callable[[int], Any]) -> None:
        self._indexes = range(length)
        self._item = item

    def __len__(self) -> int:
        return len(self._indexes)

    def __getitem__(self, index: Any) -> Any:
        return self._item(self._indexes[index])

    def __iter__(self) -> Iterator[Any]:
        # The inherited one would take an IndexError from the user's function for the end.
        return map(self._item, self._indexes)


def items_of(value: object) -> Sequence[Any]:
    """A dict gives its pairs."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, str | bytes) or not isinstance(value, Sequence):
        raise Invalid(f"Only a list or a dict can be mapped over, not {type(value).__name__}.")
    return value


def sources_in(value: object) -> list[Node]:
    placeholders = (each for each in contents(value) if isinstance(each, Placeholder))
    return [source for placeholder in placeholders for source in placeholder.sources()]
