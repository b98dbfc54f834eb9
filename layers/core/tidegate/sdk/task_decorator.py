"""`@task`."""

from __future__ import annotations

import functools
import inspect
import re
import typing
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from tidegate.errors import Invalid
from tidegate.operators.python import PythonOperator
from tidegate.sdk.context import KEYS
from tidegate.sdk.dag import current_dag
from tidegate.sdk.definitions import refuse
from tidegate.sdk.operator import OTHER_ARGUMENTS, BaseOperator
from tidegate.sdk.unsupported import not_supported, refused_method
from tidegate.sdk.values import identifier, keywords
from tidegate.sdk.xcom_arg import XComArg

# Whether these are acceptable depends on the DAG, so they are judged when the task is made.
_JUDGED_LATER = ("email", "start_date", "end_date")


class DecoratedOperator(PythonOperator):
    custom_operator_name = "@task"

    def _check_call(self) -> None:
        # Unlike `op_kwargs`, a call may hold nothing that the function does not take.
        for name in sorted(self.op_kwargs.keys() - self._wanted(self.op_kwargs).keys()):
            refuse(f"Task {self.task_id} has no parameter {name}.")
        for name, parameter in inspect.signature(self.python_callable).parameters.items():
            if name in KEYS - {"conf"} and parameter.default not in (None, parameter.empty):
                refuse(f"The parameter {name} is a context value, and may only default to None.")
        super()._check_call()


class TaskFunction:
    """A decorated function. Each call adds a task to the DAG, and stands for its result."""

    def __init__(
        self,
        function: Callable[..., Any],
        operator: type[BaseOperator],
        arguments: Mapping[str, Any],
    ) -> None:
        if not callable(function):
            raise Invalid("@task takes its arguments by name, as in @task(task_id='load').")
        functools.update_wrapper(self, function)
        self.function = function
        self.operator = operator
        self.arguments = dict(arguments)

    def __repr__(self) -> str:
        return f"<@task {self.function.__name__}>"

    def __call__(self, *args: Any, **kwargs: Any) -> XComArg:
        arguments = dict(self.arguments)
        task_id = arguments.get("task_id") or self.function.__name__
        dag = arguments.get("dag") or current_dag()
        arguments["task_id"] = dag.unused_task_id(task_id) if dag else task_id
        if arguments.get("multiple_outputs") is None:
            arguments["multiple_outputs"] = _returns_mapping(self.function)
        return self.operator(
            python_callable=self.function, op_args=args, op_kwargs=kwargs, **arguments
        ).output

    def override(self, **arguments: Any) -> TaskFunction:
        """The same function with other task arguments."""
        return TaskFunction(self.function, self.operator, self.arguments | _accepted(arguments))

    def __rshift__(self, _other: object) -> NoReturn:
        name = self.function.__name__
        raise Invalid(f"Call {name} to make it a task, as in {name}() >> other().")

    __lshift__ = __rrshift__ = __rlshift__ = __rshift__
    expand = refused_method("expand")
    expand_kwargs = refused_method("expand_kwargs")
    partial = refused_method("partial")


class TaskDecorators:
    """`@task` and `@task.python`. Both take the arguments of `BaseOperator`."""

    def python(self, python_callable: Callable[..., Any] | None = None, **arguments: Any) -> Any:
        decorate = functools.partial(
            TaskFunction, operator=DecoratedOperator, arguments=_accepted(arguments)
        )
        return decorate if python_callable is None else decorate(python_callable)

    __call__ = python

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise _UnknownDecorator(not_supported(name, f"@task.{name}"))


class _UnknownDecorator(Invalid, AttributeError):
    """Also an AttributeError, so that `hasattr` can answer."""


task = TaskDecorators()


def _accepted(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse the rest here, where the line is that of the decorator and not that of a call."""
    supported = {*keywords(BaseOperator.__init__), *_JUDGED_LATER}
    OTHER_ARGUMENTS.check("a task", arguments, supported)
    if arguments.get("task_id"):
        identifier("task_id", arguments["task_id"])
    return {
        name: value
        for name, value in arguments.items()
        if name in supported
        or name in OTHER_ARGUMENTS.cosmetic
        # It may switch off what `default_args` asks for.
        or (name in OTHER_ARGUMENTS and not value)
    }


def _returns_mapping(function: Callable[..., Any]) -> bool:
    annotation = inspect.signature(function).return_annotation
    if isinstance(annotation, str):
        return bool(re.fullmatch(r"(\w+\.)*(dict|Dict|Mapping)(\[.*\])?", annotation))
    kind = typing.get_origin(annotation) or annotation
    return isinstance(kind, type) and issubclass(kind, Mapping)
