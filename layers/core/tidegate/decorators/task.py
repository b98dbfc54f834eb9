"""`@task` and its kinds, `@setup` and `@teardown`."""

from __future__ import annotations

import copy
import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, NoReturn

from tidegate.errors import Invalid
from tidegate.operators import other_python
from tidegate.operators.bash import BashDecoratedOperator
from tidegate.operators.branch import BranchPythonOperator, ShortCircuitOperator
from tidegate.operators.python import PythonOperator, check_call
from tidegate.sdk import providers
from tidegate.sdk.context import KEYS, Context
from tidegate.sdk.definitions import refuse
from tidegate.sdk.exceptions import AirflowSkipException
from tidegate.sdk.graph.expansion import Expansion, OverArguments, OverDicts
from tidegate.sdk.graph.groups import GroupFunction, placement
from tidegate.sdk.graph.mapped import MappedOperator
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.graph.task_arguments import OTHER_ARGUMENTS, parameters_of
from tidegate.sdk.graph.xcom_arg import XComArg
from tidegate.sdk.unsupported import not_supported
from tidegate.sdk.values import identifier

_Condition = Callable[[Context], object]
_OF_PROVIDERS = (
    *("analytics", "docker", "kubernetes", "kubernetes_cmd"),
    *("pyspark", "sftp_sensor", "snowpark", "sql"),
)


class DecoratedOperator(PythonOperator):
    custom_operator_name = "@task"


class BranchDecoratedOperator(BranchPythonOperator):
    custom_operator_name = "@task.branch"


class ShortCircuitDecoratedOperator(ShortCircuitOperator):
    custom_operator_name = "@task.short_circuit"


class VirtualenvDecoratedOperator(other_python.PythonVirtualenvOperator):
    custom_operator_name = "@task.virtualenv"


class BranchVirtualenvDecoratedOperator(other_python.BranchPythonVirtualenvOperator):
    custom_operator_name = "@task.branch_virtualenv"


class ExternalPythonDecoratedOperator(other_python.ExternalPythonOperator):
    custom_operator_name = "@task.external_python"


class BranchExternalPythonDecoratedOperator(other_python.BranchExternalPythonOperator):
    custom_operator_name = "@task.branch_external_python"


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
        self.fixed: dict[str, Any] = {}
        self.is_setup = self.is_teardown = self.on_failure_fail_dagrun = False

    def __repr__(self) -> str:
        return f"<@task {self.function.__name__}>"

    def __call__(self, *args: Any, **kwargs: Any) -> XComArg:
        call = {"op_args": args, "op_kwargs": self.fixed | kwargs}
        made = self.operator(**self._task_arguments() | call)
        self._check_names(made.task_id, self.fixed | kwargs)
        return self._result_of(made)

    def override(self, **arguments: Any) -> TaskFunction:
        """The same function with other task arguments."""
        changed = copy.copy(self)
        for role in ("is_setup", "is_teardown", "on_failure_fail_dagrun"):
            setattr(changed, role, arguments.pop(role, getattr(self, role)))
        changed.arguments = self.arguments | _accepted(self.operator, arguments)
        return changed

    def partial(self, **kwargs: Any) -> TaskFunction:
        """The same function with the arguments that all instances of a mapped task share."""
        changed = copy.copy(self)
        changed.fixed = self.fixed | kwargs
        return changed

    def expand(self, **kwargs: Any) -> XComArg:
        """One instance for each combination of the values."""
        made = self._mapped(OverArguments(kwargs, self.fixed))
        self._check_names(made.task_id, self.fixed | kwargs)
        check_call(made.task_id, self.function, (), self.fixed | kwargs)
        return self._result_of(made)

    def expand_kwargs(self, kwargs: Any) -> XComArg:
        """One instance for each dict of arguments."""
        made = self._mapped(OverDicts(kwargs))
        self._check_names(made.task_id, self.fixed)
        return self._result_of(made)

    def _mapped(self, expansion: Expansion) -> BaseOperator:
        shared = self._task_arguments() | {"op_kwargs": self.fixed}
        return MappedOperator.of(self.operator, shared, expansion, into="op_kwargs")

    def _task_arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = self.arguments | {"python_callable": self.function}
        label = arguments.get("task_id") or self.function.__name__
        dag, group = placement(arguments.get("dag"), arguments.get("task_group"))
        prefix = group.child_id("") if group else ""
        arguments["task_id"] = dag.unused_id(prefix + label).removeprefix(prefix) if dag else label
        if arguments.get("multiple_outputs") is None:
            arguments["multiple_outputs"] = _returns_mapping(self.function)
        return arguments

    def _check_names(self, task_id: str, given: Mapping[str, Any]) -> None:
        """Unlike `op_kwargs`, a call may hold nothing that the function does not take."""
        parameters = inspect.signature(self.function).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            for name in sorted(given.keys() - parameters.keys()):
                refuse(f"Task {task_id} has no parameter {name}.", argument=name)
        for name, parameter in parameters.items():
            if name in KEYS - {"conf"} and parameter.default not in (None, parameter.empty):
                refuse(f"The parameter {name} is a context value, and may only default to None.")

    def _result_of(self, made: BaseOperator) -> XComArg:
        if self.is_setup:
            made.as_setup()
        if self.is_teardown:
            if "trigger_rule" in self.arguments:
                refuse(f"The teardown {made.task_id} has a rule of its own. Remove trigger_rule.")
            made.as_teardown(on_failure_fail_dagrun=self.on_failure_fail_dagrun)
        return made.output

    def __rshift__(self, _other: object) -> NoReturn:
        name = self.function.__name__
        raise Invalid(f"Call {name} to make it a task, as in {name}() >> other().")

    __lshift__ = __rrshift__ = __rlshift__ = __rshift__


def decorator_of(operator: type[BaseOperator]) -> Callable[..., Any]:
    def decorator(python_callable: Callable[..., Any] | None = None, **arguments: Any) -> Any:
        accepted = _accepted(operator, arguments)
        decorate = functools.partial(TaskFunction, operator=operator, arguments=accepted)
        return decorate if python_callable is None else decorate(python_callable)

    return decorator


class TaskDecorators:
    """`@task` and its kinds. Each takes the arguments of its operator."""

    python = __call__ = staticmethod(decorator_of(DecoratedOperator))
    bash = staticmethod(decorator_of(BashDecoratedOperator))
    branch = staticmethod(decorator_of(BranchDecoratedOperator))
    short_circuit = staticmethod(decorator_of(ShortCircuitDecoratedOperator))
    virtualenv = staticmethod(decorator_of(VirtualenvDecoratedOperator))
    branch_virtualenv = staticmethod(decorator_of(BranchVirtualenvDecoratedOperator))
    external_python = staticmethod(decorator_of(ExternalPythonDecoratedOperator))
    branch_external_python = staticmethod(decorator_of(BranchExternalPythonDecoratedOperator))

    @property
    def sensor(self) -> Callable[..., Any]:
        # The sensors bring pydantic, which is slow.
        from tidegate.sensors.polled import SensorDecoratedOperator

        return decorator_of(SensorDecoratedOperator)

    def run_if(self, condition: _Condition, skip_message: str | None = None) -> Any:
        """Goes above `@task`. The condition gets the context, and may return a message too."""
        return _guard(condition, skip_message, skips_when=False)

    def skip_if(self, condition: _Condition, skip_message: str | None = None) -> Any:
        return _guard(condition, skip_message, skips_when=True)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if of_provider := providers.task_decorator(name):
            return of_provider

        def refused(python_callable: Callable[..., Any] | None = None, **arguments: Any) -> Any:
            missing = f"@task.{name} needs a provider package. {providers.add(name)}"
            refuse(missing if name in _OF_PROVIDERS else not_supported(name, f"@task.{name}"))
            # The file carries on with a plain task, so that its other problems show too.
            return self.python(python_callable, task_id=arguments.get("task_id"))

        return refused


task = TaskDecorators()


def setup(func: Callable[..., Any]) -> TaskFunction:
    """A task that prepares what others use."""
    return _as_task(func).override(is_setup=True)


def teardown(
    _func: Callable[..., Any] | None = None, *, on_failure_fail_dagrun: bool = False
) -> Any:
    """A task that cleans up after its setup, however the tasks between them end."""

    def decorate(function: Callable[..., Any]) -> TaskFunction:
        return _as_task(function).override(
            is_teardown=True, on_failure_fail_dagrun=on_failure_fail_dagrun
        )

    return decorate if _func is None else decorate(_func)


def _as_task(function: Callable[..., Any]) -> TaskFunction:
    if isinstance(function, GroupFunction):
        raise Invalid("A group cannot be a setup or a teardown. Mark the tasks in it.")
    if isinstance(function, TaskFunction):
        return function
    return TaskFunction(function, DecoratedOperator, {})


def _guard(
    condition: _Condition, message: str | None, *, skips_when: bool
) -> Callable[[TaskFunction], TaskFunction]:
    def decorate(guarded: TaskFunction) -> TaskFunction:
        if not isinstance(guarded, TaskFunction):
            raise Invalid("@task.run_if and @task.skip_if go above @task.")

        def pre_execute(context: Context) -> None:
            if earlier := guarded.arguments.get("pre_execute"):
                earlier(context)
            answer = condition(context)
            holds, reason = answer if isinstance(answer, tuple) else (answer, None)
            if bool(holds) == skips_when:
                raise AirflowSkipException(reason or message or "its condition says so")

        return guarded.override(pre_execute=pre_execute)

    return decorate


def _accepted(operator: type[BaseOperator], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse the rest here, where the line is that of the decorator and not that of a call."""
    # Whether `email` asks for anything depends on `default_args`, so it is judged with the task.
    supported = {*parameters_of(operator), "email"} - {"op_args", "op_kwargs", "bash_command"}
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
    # Only this one is resolved, since a parameter's may name what is imported for type checkers.
    alone = SimpleNamespace(__annotations__={"return": annotation})
    names = getattr(inspect.unwrap(function), "__globals__", {})
    try:
        annotation = typing.get_type_hints(alone, names)["return"]
    except (AttributeError, NameError, SyntaxError, TypeError):
        return False
    kind = typing.get_origin(annotation) or annotation
    return isinstance(kind, type) and issubclass(kind, Mapping)
