"""The script that `@task.docker` runs in its container.

The provider writes the arguments and reads the result, so their format is the provider's choice.
"""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

_SCRIPT = """\
from __future__ import annotations

import sys

import {pickling_library} as _serializer

{python_callable_source}

_call = {{"args": [], "kwargs": {{}}}}
if {has_arguments}:
    with open(sys.argv[1], "rb") as _file:
        _call = _serializer.load(_file)
_result = {python_callable}(*_call["args"], **_call["kwargs"])
with open(sys.argv[2], "wb") as _file:
    if _result is not None:
        _serializer.dump(_result, _file)
"""


def write_python_script(jinja_context: Mapping[str, Any], filename: str, **_how: Any) -> None:
    has_arguments = bool(jinja_context["op_args"] or jinja_context["op_kwargs"])
    Path(filename).write_text(_SCRIPT.format(**jinja_context, has_arguments=has_arguments), "utf-8")


class _Serializers(Mapping[str, ModuleType]):
    """Each is imported when a task asks for it."""

    _NAMES = ("cloudpickle", "dill", "pickle")

    def __getitem__(self, name: str) -> ModuleType:
        if name not in self._NAMES:
            raise KeyError(name)
        return import_module(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._NAMES)

    def __len__(self) -> int:
        return len(self._NAMES)


SERIALIZERS = _Serializers()
