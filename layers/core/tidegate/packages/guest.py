"""Calls a task's function in another Python: `python guest.py FOLDER`.

That Python may be an old one, with nothing installed. So this file stands alone and keeps to
Python 3.7. The task's own process imports it for the values that pass between the two, as JSON.
"""

from __future__ import annotations

import base64
import inspect
import json
import sys
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from importlib import import_module
from pathlib import Path, PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

# The files in the folder.
SETUP, FUNCTION, ARGUMENTS = "setup.json", "task_function.py", "arguments.json"
RESULT, ERROR = "result.json", "error.txt"

_TAG = "__kind__"
_MACROS = "tidegate.sdk.templating.macros"
# Where this process finds Tidegate, if that is not on its path and its Python can import it.
_library_path: list[str] = []


def dumps(value: object) -> str:
    return json.dumps(_plain(value))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_revived)


def _write_datetime(moment: datetime) -> list[object]:
    zone = getattr(moment, "timezone_name", None) or getattr(moment.tzinfo, "key", None)
    return [moment.isoformat(), zone, type(moment).__module__.startswith("pendulum")]


def _read_datetime(stored: list[Any]) -> datetime:
    """With as much of its class and its zone as this Python has."""
    text, zone, of_pendulum = stored
    moment = datetime.fromisoformat(text)
    with suppress(ImportError, KeyError, ValueError):
        moment = moment.astimezone(import_module("zoneinfo").ZoneInfo(zone)) if zone else moment
    with suppress(ImportError):
        moment = import_module("pendulum").instance(moment, None) if of_pendulum else moment
    return moment


# By name: the class, how it is written and how it is read. A subclass comes before its base.
_KINDS: dict[str, tuple[type, Any, Any]] = {
    "datetime": (datetime, _write_datetime, _read_datetime),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "timedelta": (timedelta, lambda span: span.total_seconds(), lambda it: timedelta(seconds=it)),
    "decimal": (Decimal, str, Decimal),
    "complex": (complex, str, complex),
    "uuid": (UUID, str, UUID),
    "path": (PurePath, str, Path),
    "bytes": (bytes, lambda data: base64.b64encode(data).decode(), base64.b64decode),
    "tuple": (tuple, list, tuple),
    "set": (set, list, set),
    "frozenset": (frozenset, list, frozenset),
    "dict": (dict, lambda mapping: [list(pair) for pair in mapping.items()], dict),
    "namespace": (SimpleNamespace, vars, lambda fields: SimpleNamespace(**fields)),
}


def _plain(value: Any) -> Any:
    home = type(value).__module__.partition(".")[0]
    if home == "numpy" and value.ndim == 0:
        return _plain(value.item())
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) and key != _TAG for key in value):
        return {key: _plain(item) for key, item in value.items()}
    for name, (kind, write, _) in _KINDS.items():
        if isinstance(value, kind):
            return {_TAG: name, "value": _plain(write(value))}
    if inspect.ismodule(value) and value.__name__ == _MACROS:
        return {_TAG: "macros"}
    return {_TAG: "xcom", "value": _xcoms(type(value).__name__).dumps(value)}


def _revived(stored: dict[str, Any]) -> Any:
    name = stored.get(_TAG)
    if name == "macros":
        return import_module(_MACROS)
    if name == "xcom":
        return _xcoms("an argument").loads(stored["value"])
    return _KINDS[name][2](stored["value"]) if name else stored


def _xcoms(what: str) -> Any:
    """Data frames, dataclasses and the like pass as they do between tasks."""
    sys.path += [folder for folder in _library_path if folder not in sys.path]
    try:
        return import_module("tidegate.runtime.context.serialization")
    except ImportError:
        raise TypeError(
            f"Only plain values pass to and from this Python, and {what} is none."
        ) from None


def _call(folder: Path) -> None:
    setup = json.loads((folder / SETUP).read_text("utf-8"))
    # In the place of this file's folder, whose modules are not for the function to import.
    others = [each for each in sys.path if Path(each) != Path(__file__).resolve().parent]
    sys.path[:] = [str(folder), *others, *setup["project_path"]]
    _library_path[:] = setup["library_path"]
    if setup["host"]:
        import_module("tidegate.airflow_compat.visiting").visit(**setup["host"])
    module = import_module(Path(FUNCTION).stem)
    vars(module)["virtualenv_string_args"] = setup["string_args"]
    try:
        args, kwargs = loads((folder / ARGUMENTS).read_text("utf-8"))
        result = getattr(module, setup["name"])(*args, **kwargs)
        if inspect.iscoroutine(result):
            result = import_module("asyncio").run(result)
        (folder / RESULT).write_text(dumps(result), "utf-8")
    except Exception as error:
        (folder / ERROR).write_text(f"{type(error).__name__}: {error}", "utf-8", "replace")
        raise


if __name__ == "__main__":
    _call(Path(sys.argv[1]))
