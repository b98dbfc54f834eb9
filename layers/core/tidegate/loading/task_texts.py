"""The words that a task's templates and functions hold, for warnings about what it will do."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from types import CodeType, FunctionType

from tidegate.sdk.definitions import is_library_file
from tidegate.sdk.graph.operator import BaseOperator
from tidegate.sdk.templating.templates import template_source


def templates_of(task: BaseOperator) -> list[str]:
    values = task.template_values()
    return [template_source(str(v), task) for v in values if isinstance(v, str | PurePath)]


def function_of(task: BaseOperator) -> object:
    """The one that does its work."""
    given = (getattr(task, name, None) for name in ("function", "python_callable"))
    return next(filter(callable, given), task.operator_class.execute)


def texts_in_code(task: BaseOperator) -> Iterator[str]:
    """The names and strings in the user's functions, and in those of their module that they use."""
    functions = [function_of(task), task.operator_class.execute]
    seen: set[FunctionType] = set()
    while functions:
        given = functions.pop()
        function = inspect.unwrap(given) if callable(given) else None
        if not isinstance(function, FunctionType) or function in seen:
            continue
        seen.add(function)
        if is_library_file(function.__code__.co_filename):
            continue
        for code in _nested(function.__code__):
            used = [*map(function.__globals__.get, code.co_names)]
            words = (*code.co_varnames, *code.co_cellvars, *code.co_names, *code.co_consts)
            yield from (w for w in words if isinstance(w, str) and w is not function.__doc__)
            yield from _paths_among([*used, *_enclosed(function), *(function.__defaults__ or ())])
            functions += [
                each
                for each in used
                if isinstance(each, FunctionType) and each.__module__ == function.__module__
            ]


def _paths_among(values: list[object]) -> Iterator[str]:
    texts = (str(value) for value in values if isinstance(value, str | PurePath))
    return (text for text in texts if text.startswith("/"))


def _enclosed(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
