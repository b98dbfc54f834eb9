"""The small functions of `airflow.utils` and its like."""

import getpass
import hashlib
import os
import pkgutil
import re
import secrets
import shlex
import string
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from types import ModuleType
from typing import Any

from tidegate.sdk.exceptions import AirflowException
from tidegate.sdk.logs import Logs
from tidegate.sdk.params import Unset

getuser = getpass.getuser
# What a decorator gives its operator for an argument that the function will return.
SET_DURING_EXECUTION = Unset.NOTSET


def validate_key(k: str, max_length: int = 250) -> None:
    if not isinstance(k, str):
        raise TypeError(f"A key must be text, not {type(k).__name__}.")
    if len(k) > max_length or not re.fullmatch(r"[\w.-]+", k):
        raise AirflowException(
            f"The key {k!r} may have {max_length} letters, digits, dashes, dots or underscores."
        )


def is_container(obj: object) -> bool:
    return isinstance(obj, Iterable) and not isinstance(obj, str)


def is_arg_set(value: object) -> bool:
    return not isinstance(value, Unset)


def chunks(items: Sequence[Any], chunk_size: int) -> Iterator[Sequence[Any]]:
    if chunk_size <= 0:
        raise ValueError("chunk_size must be at least 1.")
    return (items[start : start + chunk_size] for start in range(0, len(items), chunk_size))


def as_flattened_list(iterable: Iterable[Iterable[Any]]) -> list[Any]:
    return list(chain.from_iterable(iterable))


def convert_camel_to_snake(camel_str: str) -> str:
    return re.sub(r"(?<=.)([A-Z]+)", r"_\1", camel_str).lower()


def merge_dicts(dict1: dict[Any, Any], dict2: dict[Any, Any]) -> dict[Any, Any]:
    """At every depth. The second wins."""
    return dict1 | {
        key: merge_dicts(dict1[key], value) if key in dict1 and isinstance(value, dict) else value
        for key, value in dict2.items()
    }


def exactly_one(*args: object) -> bool:
    return sum(map(bool, args)) == 1


def at_most_one(*args: object) -> bool:
    return sum(bool(each) and is_arg_set(each) for each in args) <= 1


def prune_dict(val: Any, mode: str = "strict") -> Any:
    """Without the None in its dicts and lists, or under "truthy" without all that is false."""
    if mode not in ("strict", "truthy"):
        raise ValueError("mode must be 'strict' or 'truthy'.")

    def stays(value: object) -> bool:
        return value is not None if mode == "strict" else bool(value)

    if isinstance(val, dict):
        pruned = {key: prune_dict(value, mode) for key, value in val.items()}
        return {key: value for key, value in pruned.items() if stays(value)}
    if isinstance(val, list):
        return list(filter(stays, (prune_dict(value, mode) for value in val)))
    return val


def to_boolean(astring: str | None) -> bool:
    return (astring or "").strip().lower() in ("true", "t", "yes", "y", "1")


def get_random_string(length: int = 8, choices: str = string.ascii_letters + string.digits) -> str:
    return "".join(secrets.choice(choices) for _ in range(length))


def md5(data: bytes = b"", /) -> Any:
    return hashlib.md5(data, usedforsecurity=False)


def import_string(dotted_path: str) -> Any:
    try:
        return pkgutil.resolve_name(":".join(dotted_path.rsplit(".", 1)))
    except (AttributeError, ValueError) as error:
        raise ImportError(f"There is nothing at {dotted_path!r}: {error}") from error


def add_deprecated_classes(
    module_imports: Mapping[str, Mapping[str, str]], package: str, *_args: Any, **_wording: Any
) -> None:
    """Keeps old paths working: by module, each name's new path. `*` gives a module for the rest."""
    for name, moved in module_imports.items():
        path = name if name == package else f"{package}.{name}"
        module = sys.modules.setdefault(path, ModuleType(path))
        vars(module)["__getattr__"] = partial(_moved_to, moved)


def _moved_to(moved: Mapping[str, str], name: str) -> Any:
    if name.startswith("__") or not moved.keys() & {name, "*"}:
        raise AttributeError(name)
    return import_string(moved.get(name) or f"{moved['*']}.{name}")


def qualname(o: Any, use_qualname: bool = False, exclude_module: bool = False) -> str:
    named = o if hasattr(o, "__qualname__") else type(o)
    name = str(named.__qualname__ if use_qualname or named is not o else named.__name__)
    return name if exclude_module else f"{named.__module__}.{name}"


def iter_namespace(ns: ModuleType) -> Iterator[pkgutil.ModuleInfo]:
    return pkgutil.iter_modules(ns.__path__, f"{ns.__name__}.")


@contextmanager
def patch_environ(new_env_variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in new_env_variables if name in os.environ}
    os.environ.update(new_env_variables)
    try:
        yield
    finally:
        for name in new_env_variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def execute_in_subprocess(cmd: list[str], cwd: str | None = None, **options: Any) -> None:
    log = Logs.logger()
    log.info("Running %s", shlex.join(cmd))
    piped: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(cmd, cwd=cwd, text=True, errors="replace", **piped | options) as process:
        for line in process.stdout or ():
            log.info("%s", line.rstrip())
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, cmd)


def poke_mode_only(cls: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a sensor that remembers things in its attributes, which are then kept between pokes."""
    cls.keeps_state = True  # type: ignore[attr-defined]
    return cls
