"""Runs under a real Airflow, and writes down what each of its import paths gives.

The first argument is the file to write. The others are packages whose modules are not looked into.
"""

import ast
import functools
import importlib
import json
import logging
import os
import sys
import types
import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import airflow

ROOT = Path(airflow.__file__).parent
STANDARD = "airflow.providers.standard"
# What DAG files take by way of an Airflow module that has imported it.
BORROWED = ("datetime", "pendulum")


def within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def module_files():
    for path in sorted(ROOT.rglob("*.py")):
        name = ".".join(["airflow", *path.relative_to(ROOT).with_suffix("").parts])
        name = name.removesuffix(".__init__")
        if not is_of_provider(name) and not name.endswith("__main__"):
            yield name, path


def redirects(module):
    """Those of Airflow's deprecation helper, read without importing the providers they lead to."""
    getter = vars(module).get("__getattr__")
    if not isinstance(getter, functools.partial):
        return {}
    # Where a name leads to a copy inside Airflow, its warning recommends the provider's.
    targets, _, advised = getter.args[:3]
    return targets | {name: path for name, path in advised.items() if is_of_provider(path)}


def literals(tree):
    assignments = [node for node in tree.body if isinstance(node, ast.Assign | ast.AnnAssign)]
    return {
        target.id
        for node in assignments
        if isinstance(node.value, ast.Constant)
        for target in getattr(node, "targets", None) or [node.target]
        if isinstance(target, ast.Name)
    }


def candidates(module, tree):
    """A module with a `__getattr__` may answer to any word that its source quotes."""
    names = set(vars(module))
    if "__getattr__" in names:
        constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        names |= {each for each in constants if isinstance(each, str) and each.isidentifier()}
    return sorted(name for name in names if not name.startswith("_"))


def meaning(value, name, is_literal):
    """None for what is not Airflow's to offer."""
    if isinstance(value, types.ModuleType):
        own = within(value.__name__, ["airflow", *BORROWED])
        return f"import {value.__name__}" if own else None
    if isinstance(value, type | types.FunctionType):
        home = value.__module__ or ""
        if is_of_provider(home) or home == "datetime":
            return f"import {home}:{value.__name__}"
        if not within(home, ["airflow"]):
            return None
        is_error = isinstance(value, type) and issubclass(value, BaseException)
        return ("warning" if issubclass(value, Warning) else "error") if is_error else "absent"
    if name == "TYPE_CHECKING" or isinstance(value, logging.Logger):
        return None
    # A name may start as a literal, and then be given a path of this installation.
    is_literal = is_literal and not (isinstance(value, str) and os.environ["AIRFLOW_HOME"] in value)
    if is_literal and type(value) in (str, int, float, bool) and len(json.dumps(value)) < 60:
        return f"value {json.dumps(value)}"
    home = type(value).__module__
    return None if home in ("__future__", "typing_extensions") else "absent"


def is_from_typing(value, name):
    return any(
        getattr(sys.modules[each], name, ...) is value
        for each in ("typing", "collections.abc", "sqlalchemy", "dataclasses")
        if each in sys.modules
    )


def is_of_provider(name):
    return within(name, ["airflow.providers"]) and not within(name, [STANDARD])


def modules(files, unlisted):
    for name in files:
        if not within(name, unlisted):
            # It may need an extra.
            with suppress(ImportError):
                importlib.import_module(name)
    return {
        name: module
        for name, module in sorted(sys.modules.items())
        if (name in files or (within(name, ["airflow"]) and redirects(module)))
        and not within(name, unlisted)
        and not is_of_provider(name)
    }


def names_in(module, file):
    """Each path with its meaning, and with something that is the same for the same thing."""
    tree = ast.parse(file.read_bytes() if file else "")
    moved, plain = redirects(module), literals(tree)
    everything = vars(importlib.import_module(moved.pop("*"))) if "*" in moved else ()
    for name in sorted({*moved, *everything, *candidates(module, tree)}):
        path = f"{module.__name__}.{name}"
        if is_of_provider(target := moved.get(name, "")):
            yield path, "import {}:{}".format(*target.rsplit(".", 1)), target
        elif not name.startswith("_"):
            with suppress(AttributeError, ImportError, OSError):
                value = getattr(module, name)
                kind = meaning(value, name, name in plain)
                if kind and kind != f"import {path}" and not is_from_typing(value, name):
                    # Equal small values are one object, though they have nothing in common.
                    is_plain = isinstance(value, str | int | float | tuple | frozenset | None)
                    yield path, kind, (name, repr(value)) if is_plain else value


def survey(unlisted):
    files = dict(module_files())
    found = modules(files, unlisted)
    paths = [each for name, module in found.items() for each in names_in(module, files.get(name))]
    things = defaultdict(dict)
    for path, kind, thing in paths:
        things[thing if type(thing) in (str, tuple) else id(thing)][path] = kind
    return {
        "modules": list(found),
        "unlisted": [name for name in files if within(name, unlisted)],
        "things": list(things.values()),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    Path(sys.argv[1]).write_text(json.dumps(survey(sys.argv[2:])))
