"""Whether a test watches its tasks from the inside, which a process of their own would hide."""

import gc
import inspect
import sys
from collections.abc import Iterable
from datetime import date, time, timedelta
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType

from tidegate.sdk.assets.assets import Asset
from tidegate.sdk.definitions import is_library_file
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.values import callback_list

# moto, responses and pytest-mock are built on the first.
_MOCKING = ("unittest.mock", "mock", "requests_mock", "respx")
_UNCHANGING = (
    type(None),
    str,
    bytes,
    int,
    float,
    date,
    time,
    timedelta,
    PurePath,
    ModuleType,
    Asset,
)
_CALLBACKS = [
    f"on_{name}_callback" for name in ("execute", "success", "failure", "retry", "skipped")
]


def is_watched(dags: Iterable[DAG]) -> bool:
    """When in doubt, yes. A debugger counts too."""
    if sys.gettrace() or any(name in sys.modules for name in _MOCKING) or _is_monkeypatched():
        return True
    seen: set[int] = set()
    return any(
        _is_shared(value, seen)
        for dag in dags
        for task in dag.tasks
        for value in (
            task.operator_class,
            getattr(task, "python_callable", None),
            *(each for name in _CALLBACKS for each in callback_list(name, getattr(task, name))),
            *getattr(task, "op_args", ()),
            *getattr(task, "op_kwargs", {}).values(),
        )
    )


def _is_monkeypatched() -> bool:
    """pytest patches itself in the same way."""
    kind = getattr(sys.modules.get("pytest"), "MonkeyPatch", None)
    patches = [each for each in gc.get_referrers(kind) if type(each) is kind] if kind else []
    targets = (target for each in patches for target, *_ in getattr(each, "_setattr", ()))
    return any("pytest" not in repr(target) for target in targets)


def _is_shared(value: object, seen: set[int]) -> bool:
    """Whether it is, or its code names, something that a task could change for the test to see."""
    if id(value) in seen or isinstance(value, _UNCHANGING):
        return False
    seen.add(id(value))
    parts: Iterable[object]
    if isinstance(value, FunctionType):
        parts = () if _is_installed(value.__code__.co_filename) else _named_by(value)
    elif isinstance(value, type):
        own = [kind for kind in value.__mro__ if not _is_installed(_file_of(kind))]
        parts = [v for kind in own for name, v in vars(kind).items() if not name.startswith("__")]
    elif isinstance(value, partial):
        parts = (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, tuple | frozenset):
        parts = value
    elif inspect.isroutine(value):
        parts = [getattr(value, "__self__", None)]
    else:
        return not type(value).__module__.startswith("tidegate.")
    return any(_is_shared(part, seen) for part in parts)


def _named_by(function: FunctionType) -> list[object]:
    if function.__closure__:
        # It could assign to one of these, whatever it holds now.
        return [[]]
    names = _names_in(function.__code__) & function.__globals__.keys()
    return [*(function.__globals__[name] for name in names), *(function.__defaults__ or ())]


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _file_of(kind: type) -> str | None:
    return getattr(sys.modules.get(kind.__module__), "__file__", None)


def _is_installed(file: str | None) -> bool:
    return file is None or is_library_file(file) or file.startswith((sys.prefix, sys.base_prefix))
