"""Imports each provider's task-side modules, and builds a subclass of each of its operators.

    python probe.py RESULT.json PROVIDER...

It runs under a real Airflow, or under Tidegate's names if there is none. It can reach no host.
"""

import importlib
import importlib.util
import inspect
import json
import sys
import warnings
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path

# Only Airflow's own processes load these.
SERVER_SIDE = {"auth_manager", "bundles", "cli", "example_dags", "executors", "log", "plugins"}
# For a required argument, by the start of its annotation. Any other gets a word.
MADE_UP = {
    "bool": True,
    "Callable": lambda: None,
    "datetime": datetime(2026, 1, 1, tzinfo=UTC),
    ("dict", "Mapping"): {"name": "word"},
    ("float", "int"): 1,
    ("list", "Iterable", "Sequence", "set"): ["word"],
}


def modules_of(provider):
    package = importlib.import_module(f"airflow.providers.{provider.replace('-', '.')}")
    folder = Path(package.__file__).parent
    for file in sorted(folder.rglob("*.py")):
        parts = file.relative_to(folder).with_suffix("").parts
        if parts[-1] != "__init__" and not SERVER_SIDE & {*parts}:
            yield ".".join([package.__name__, *parts])


def arguments_for(bases):
    arguments = {}
    for base in bases:
        if not base.__module__.startswith("airflow.providers.") or "__init__" not in vars(base):
            continue
        for name, parameter in inspect.signature(base.__init__).parameters.items():
            is_named = parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
            if is_named and name != "self" and parameter.default is parameter.empty:
                fitting = (
                    v for key, v in MADE_UP.items() if str(parameter.annotation).startswith(key)
                )
                arguments.setdefault(name, next(fitting, "word"))
    return arguments


def build(kind):
    """As far as a task gets before it calls its service."""
    from airflow.sdk import DAG
    from airflow.sdk.execution_time import macros

    subclass = type("Subclass", (kind,), {})
    with DAG("probe") as dag:
        try:
            task = subclass(**arguments_for(kind.__mro__) | {"task_id": "task"})
        except TypeError:  # It gives its bases their arguments itself.
            task = subclass(**arguments_for([kind]) | {"task_id": "other"})
    task.render_template_fields({"dag": dag, "task": task, "ds": "2026-01-01", "macros": macros})


def error_of(function, argument):
    try:
        function(argument)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def probe(provider):
    """The error of each module and operator, or None."""
    from airflow.sdk import BaseOperator

    modules = {name: error_of(importlib.import_module, name) for name in modules_of(provider)}
    operators = {
        f"{module}.{name}": error_of(build, kind)
        for module in modules
        if not modules[module]
        for name, kind in list(vars(sys.modules[module]).items())
        if isinstance(kind, type) and issubclass(kind, BaseOperator)
        if kind.__module__ == module and not name.startswith("_")
    }
    return {"modules": modules, "operators": operators}


def refuse_the_network(event, _arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("The probe has no network.")


def names():
    if not importlib.util.find_spec("tidegate"):
        return nullcontext()
    from tidegate.airflow_compat import airflow_names

    return airflow_names()


if __name__ == "__main__":
    sys.addaudithook(refuse_the_network)
    warnings.simplefilter("ignore")
    with names():
        found = {provider: probe(provider) for provider in sys.argv[2:]}
    Path(sys.argv[1]).write_text(json.dumps(found, indent=1))
