"""Values that are known only at run time, and may stand anywhere in a task's arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from tidegate.errors import Invalid, NotFound
from tidegate.sdk.context import Context
from tidegate.sdk.dependencies import Node
from tidegate.sdk.unsupported import refused_method

if TYPE_CHECKING:
    from tidegate.sdk.operator import BaseOperator

RETURN_KEY = "return_value"
_MISSING = object()


class Placeholder:
    def resolve(self, context: Context) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class DagParam(Placeholder):
    """An argument of a `@dag` function, which a run's conf may override."""

    name: str

    def resolve(self, context: Context) -> Any:
        return context["params"][self.name]

    def __str__(self) -> str:
        return f"{{{{ params.{self.name} }}}}"


class XComArg(Node, Placeholder):
    """What a task will return, or push under `key`. Passing it on makes that task upstream."""

    def __init__(self, operator: BaseOperator, key: str = RETURN_KEY) -> None:
        self.operator = operator
        self.key = key

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [self.operator]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return [self.operator]

    def __getitem__(self, key: str) -> XComArg:
        if not isinstance(key, str) or self.key != RETURN_KEY:
            raise Invalid(
                "A task's result takes one text key, as in result['total']. "
                "Pass it on, and pick it apart in the task that receives it."
            )
        return XComArg(self.operator, key)

    def __iter__(self) -> NoReturn:
        raise TypeError(
            f"The result of {self.operator.task_id} is not known until it runs. "
            "Loop over it, or unpack it, in the task that receives it."
        )

    def __repr__(self) -> str:
        # A template, as in Airflow, so that a result formatted into a string does not go unnoticed.
        return f"{{{{ ti.xcom_pull(task_ids={self.operator.task_id!r}, key={self.key!r}) }}}}"

    def resolve(self, context: Context) -> Any:
        pull, task_id = context["ti"].xcom_pull, self.operator.task_id
        if self.key == RETURN_KEY:
            return pull(task_id)
        if (pushed := pull(task_id, key=self.key, default=_MISSING)) is not _MISSING:
            return pushed
        returned = pull(task_id)
        if isinstance(returned, Mapping) and self.key in returned:
            return returned[self.key]
        if returned is None and self.operator.multiple_outputs:
            # It was skipped or failed, and the trigger rule lets this task run all the same.
            return None
        raise NotFound(f"Task {task_id} gave no value under the key {self.key!r}.")

    map = refused_method("XComArg.map")
    zip = refused_method("XComArg.zip")
    concat = refused_method("XComArg.concat")
    as_setup = refused_method("as_setup")
    as_teardown = refused_method("as_teardown")


def contents(value: object) -> Iterator[object]:
    """Everything in nested dicts, lists, tuples and sets."""
    if isinstance(value, dict | list | tuple | set | frozenset):
        for item in value.values() if isinstance(value, dict) else value:
            yield from contents(item)
    else:
        yield value


def replace_contents(value: Any, replace: Callable[[Any], Any]) -> Any:
    """A copy with the same nesting, in which each of `contents` has been replaced."""
    if isinstance(value, dict):
        mapping = value.copy()
        for key, item in value.items():
            mapping[key] = replace_contents(item, replace)
        return mapping
    if isinstance(value, list | tuple | set | frozenset):
        rebuild = getattr(value, "_make", type(value))
        return rebuild(replace_contents(item, replace) for item in value)
    return replace(value)
