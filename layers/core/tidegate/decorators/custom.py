"""What a provider, or a team, builds a `@task.NAME` decorator of its own from."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self

from tidegate.decorators.task import decorator_of
from tidegate.operators.python import check_call, source_of
from tidegate.sdk.context import Context
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.groups import TaskGroup, placement
from tidegate.sdk.graph.operator import BaseOperator, building_instance

TaskDecorator = Callable[..., Any]


class DecoratedOperator(BaseOperator):
    """Comes before the operator that does the work, among a class's bases."""

    template_fields: Sequence[str] = ("op_args", "op_kwargs")

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Collection[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        kwargs_to_upstream: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self.python_callable = python_callable
        self.op_args = list(op_args or ())
        self.op_kwargs = dict(op_kwargs or {})
        super().__init__(**kwargs_to_upstream or {}, **kwargs)
        check_call(self.task_id, python_callable, self.op_args, self.op_kwargs)

    def determine_kwargs(self, context: Context) -> Mapping[str, Any]:
        return determine_kwargs(self.python_callable, self.op_args, context)

    def get_python_source(self) -> str:
        return source_of(self.python_callable)


def task_decorator_factory(
    python_callable: Callable[..., Any] | None = None,
    *,
    decorated_operator_class: type[BaseOperator],
    **arguments: Any,
) -> Any:
    return decorator_of(decorated_operator_class)(python_callable, **arguments)


def get_unique_task_id(
    task_id: str, dag: DAG | None = None, task_group: TaskGroup | None = None
) -> str:
    dag, group = placement(dag, task_group)
    if not dag or building_instance.get():
        return task_id
    prefix = group.child_id("") if group else ""
    return dag.unused_id(prefix + task_id).removeprefix(prefix)


def is_async_callable(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(inspect.unwrap(function))


def determine_kwargs(
    func: Callable[..., Any], args: Collection[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    """Those of `kwargs` that the function takes, beside `args`."""
    parameters = inspect.signature(func).parameters
    positional = list(parameters)[: len(args)]
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    names = kwargs if takes_all else [name for name in parameters if name in kwargs]
    return {name: kwargs[name] for name in names if name not in positional}


def make_kwargs_callable(func: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: func(*args, **determine_kwargs(func, args, kwargs))


class KeywordParameters:
    def __init__(self, kwargs: Mapping[str, Any]) -> None:
        self._kwargs = kwargs

    @classmethod
    def determine(
        cls, func: Callable[..., Any], args: Collection[Any], kwargs: Mapping[str, Any]
    ) -> Self:
        return cls(determine_kwargs(func, args, kwargs))

    def unpacking(self) -> Mapping[str, Any]:
        return self._kwargs
