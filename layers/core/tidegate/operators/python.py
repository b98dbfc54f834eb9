"""A task that calls a function."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tidegate.errors import Invalid
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.context import AIRFLOW2_KEYS, KEYS, UNSUPPORTED_KEYS, Context, removed
from tidegate.sdk.definitions import refuse
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.templating.placeholders import Placeholder
from tidegate.sdk.unsupported import not_supported


class PythonOperator(BaseOperator):
    """Calls `python_callable` with its arguments, and with the context values that it names."""

    template_fields: Sequence[str] = ("templates_dict", "op_args", "op_kwargs")

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Iterable[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        templates_dict: dict[str, Any] | None = None,
        templates_exts: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not callable(python_callable):
            raise Invalid("python_callable must be a function. Give it without calling it.")
        self.python_callable = python_callable
        self.op_args: Any = op_args if isinstance(op_args, Placeholder) else list(op_args or ())
        self.op_kwargs: Any = (
            op_kwargs if isinstance(op_kwargs, Placeholder) else dict(op_kwargs or {})
        )
        self.templates_dict = templates_dict
        if templates_exts:
            self.template_ext = templates_exts
        # A subclass may give the function more when it runs.
        plain = type(self).execute.__module__.startswith("tidegate.")
        if plain and isinstance(self.op_args, list) and isinstance(self.op_kwargs, dict):
            check_call(self.task_id, python_callable, self.op_args, self.op_kwargs)

    def execute(self, context: Context) -> Any:
        context["templates_dict"] = self.templates_dict
        function = self.python_callable
        signature = inspect.signature(function)
        offered = _wanted(function, context)
        for name in signature.bind_partial(*self.op_args).arguments:
            offered.pop(name, None)
        # Airflow has no `conf` in its context, so a parameter of that name keeps its own default.
        if (conf := signature.parameters.get("conf")) and conf.default not in (None, conf.empty):
            offered.pop("conf", None)
        result = function(*self.op_args, **offered | _wanted(function, self.op_kwargs))
        if inspect.iscoroutine(result):
            import asyncio  # Slow to import, and seldom needed.

            return asyncio.run(result)
        return result


def check_call(
    task_id: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> None:
    """Find now what would fail on every try."""
    signature = inspect.signature(function)
    try:
        given = signature.bind_partial(*args, **_wanted(function, kwargs)).arguments
    except TypeError as error:
        refuse(f"Task {task_id} cannot be called like this: {error}.")
        return
    for name, parameter in signature.parameters.items():
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if variadic or name in given or name in KEYS or name == "templates_dict":
            continue
        if name in UNSUPPORTED_KEYS and parameter.default in (None, parameter.empty):
            refuse(not_supported(name, f"The context value {name}"))
        elif parameter.default is not parameter.empty:
            continue
        elif name in AIRFLOW2_KEYS:
            if not is_airflow2():
                refuse(f"Task {task_id} asks for {removed(name)}")
        else:
            refuse(f"Task {task_id} needs a value for {name}, which is not in the context.")


def _wanted(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return dict(offered)
    return {name: value for name, value in offered.items() if name in parameters}
