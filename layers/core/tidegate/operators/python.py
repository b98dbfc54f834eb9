"""A task that calls a function."""

import ast
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tidegate.errors import Invalid
from tidegate.sdk.configuration.options import is_airflow2, is_from_airflow
from tidegate.sdk.context import AIRFLOW2_KEYS, KEYS, Context, removed
from tidegate.sdk.definitions import refuse, warn
from tidegate.sdk.graph.derived import derived
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.templating.placeholders import Placeholder


class PythonOperator(BaseOperator):
    """Calls `python_callable` with its arguments, and with the context values that it names."""

    template_fields: Sequence[str] = ("templates_dict", "op_args", "op_kwargs")
    ui_color = BLUE = "#ffefeb"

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

    @derived
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(inspect.unwrap(self.python_callable))

    def execute(self, context: Context) -> Any:
        with self._given(context):
            result = self.execute_callable()
        if inspect.iscoroutine(result):
            import asyncio  # Slow to import, and seldom needed.

            return asyncio.run(result)
        return result

    async def aexecute(self, context: Context) -> Any:
        with self._given(context):
            return await self.aexecute_callable()

    def execute_callable(self) -> Any:
        return self.python_callable(*self.op_args, **self.op_kwargs)

    async def aexecute_callable(self) -> Any:
        return await self.python_callable(*self.op_args, **self.op_kwargs)

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        wanted = _wanted(self.python_callable, context)
        positional = inspect.signature(self.python_callable).bind_partial(*self.op_args).arguments
        return {name: value for name, value in wanted.items() if name not in positional}

    def get_python_source(self) -> str:
        return source_of(self.python_callable)

    @contextmanager
    def _given(self, context: Context) -> Iterator[None]:
        """As in Airflow, `op_kwargs` holds the context's values too during the call."""
        context["templates_dict"] = self.templates_dict
        offered, own = dict(context), self.op_kwargs
        # Airflow has no `conf` in its context, so a parameter of that name keeps its own default.
        conf = inspect.signature(self.python_callable).parameters.get("conf")
        if conf and conf.default not in (None, conf.empty):
            offered.pop("conf", None)
        self.op_kwargs = self.determine_kwargs({**offered, **own})
        try:
            yield
        finally:
            self.op_kwargs = own


def source_of(function: Callable[..., Any]) -> str:
    """The function alone, for another interpreter: its decorators mean nothing there."""
    source = inspect.getsource(function)
    # A dedent would fail on a string with lines at the margin.
    tree = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    definition = next(
        node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    )
    definition.decorator_list = []
    return ast.unparse(definition) + "\n"


def check_call(
    task_id: str, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> None:
    """Find now what would fail on every try."""
    report = warn if is_from_airflow() else refuse
    signature = inspect.signature(function)
    try:
        given = signature.bind_partial(*args, **_wanted(function, kwargs)).arguments
    except TypeError as error:
        report(f"Task {task_id} cannot be called like this: {error}.")
        return
    for name, parameter in signature.parameters.items():
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if variadic or name in given or name in KEYS or name == "templates_dict":
            continue
        if parameter.default is not parameter.empty:
            continue
        if name in AIRFLOW2_KEYS:
            if not is_airflow2():
                report(f"Task {task_id} asks for {removed(name)}")
        else:
            report(f"Task {task_id} needs a value for {name}, which is not in the context.")


def _wanted(function: Callable[..., Any], offered: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return dict(offered)
    return {name: value for name, value in offered.items() if name in parameters}
