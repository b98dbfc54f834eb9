"""What the operators share that send their function's source to another Python."""

import inspect
import json
import os
import tempfile
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tidegate.errors import Invalid
from tidegate.operators.other_python.hosting import hosting, run_logged
from tidegate.operators.python import PythonOperator
from tidegate.packages import guest
from tidegate.packages.private import REQUIREMENTS_VARIABLE
from tidegate.packages.virtualenvs import own_packages
from tidegate.sdk.exceptions import AirflowException, AirflowSkipException
from tidegate.sdk.home.folders import current_home

# The values of the context that are Tidegate's objects, and pass only to a Python that has it.
_WITH_TIDEGATE = {"inlets", "outlets", "macros"}
# Those that work only in the task's own process.
_STAYING = {
    *("ti", "task_instance", "var", "conn", "inlet_events", "outlet_events"),
    *("triggering_asset_events", "triggering_dataset_events"),
}
# Of these, only some fields pass.
_DESCRIBED = {
    "dag": ("dag_id",),
    "task": ("dag_id", "task_id"),
    "dag_run": (
        *("dag_id", "run_id", "run_type", "conf", "run_after", "start_date", "logical_date"),
        *("data_interval_start", "data_interval_end", "partition_key"),
    ),
}
# They describe the worker's Python, and would mislead another.
_OF_THIS_PYTHON = {"PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", REQUIREMENTS_VARIABLE}


@dataclass(frozen=True)
class Interpreter:
    path: Path
    # Whether it is the worker's version of Python, and whether it imports the worker's packages.
    is_own_version: bool
    has_tidegate: bool
    # The folders whose versions of a library are not those that Tidegate needs.
    requirements: tuple[str, ...] = ()


class OtherPythonOperator(PythonOperator):
    """A subclass says which Python. The function must import all that it uses itself."""

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        string_args: Iterable[str] | None = None,
        skip_on_exit_code: int | Container[int] | None = None,
        env_vars: Mapping[str, str] | None = None,
        inherit_env: bool = True,
        # These have no effect: values pass as JSON, and what the other Python has is known.
        serializer: str | None = None,
        use_dill: bool = False,
        expect_airflow: bool = True,
        **kwargs: Any,
    ) -> None:
        function = inspect.unwrap(python_callable)
        is_def = inspect.isfunction(function) and function.__name__ != "<lambda>"
        if not is_def or inspect.isgeneratorfunction(function):
            raise Invalid("A function for another Python is written with def, and has no yield.")
        super().__init__(python_callable=python_callable, **kwargs)
        self.string_args = list(string_args or ())
        self.skip_on_exit_code = (
            [skip_on_exit_code] if isinstance(skip_on_exit_code, int) else skip_on_exit_code or []
        )
        self.env_vars = env_vars
        self.inherit_env = inherit_env
        self._from_context: set[str] = set()

    def interpreter(self, folder: Path) -> Interpreter:
        """It may use the folder, which is removed after the call."""
        raise NotImplementedError

    def determine_kwargs(self, context: Mapping[str, Any]) -> Mapping[str, Any]:
        wanted = super().determine_kwargs(context)
        self._from_context = wanted.keys() - self.op_kwargs.keys()
        return {
            name: _described(name, value) if name in self._from_context else value
            for name, value in wanted.items()
            if name not in self._from_context & _STAYING
        }

    def execute_callable(self) -> Any:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch)
            status = self._call(self.interpreter(folder), folder)
            if status in self.skip_on_exit_code:
                raise AirflowSkipException(f"The function's Python ended with exit code {status}.")
            error, result = folder / guest.ERROR, folder / guest.RESULT
            if status:
                said = f" {error.read_text('utf-8')}" if error.exists() else ""
                raise AirflowException(
                    f"The function's Python failed with exit code {status}.{said}"
                )
            return guest.loads(result.read_text("utf-8")) if result.exists() else None

    def _call(self, python: Interpreter, folder: Path) -> int:
        home = current_home()
        source = f"from __future__ import annotations\n{self.get_python_source()}"
        (folder / guest.FUNCTION).write_text(source, "utf-8")
        (folder / guest.ARGUMENTS).write_text(self._arguments(python), "utf-8")
        with hosting() as host:
            setup = {
                "name": inspect.unwrap(self.python_callable).__name__,
                "string_args": [str(each) for each in self.string_args],
                "project_path": [str(each) for each in home.import_path] if home else [],
                "library_path": own_packages() if python.is_own_version else [],
                "host": host if python.has_tidegate else None,
            }
            (folder / guest.SETUP).write_text(json.dumps(setup), "utf-8")
            command = [str(python.path), "-u", "-Xutf8", guest.__file__, str(folder)]
            return run_logged(command, self._environment(python), descriptors=[host["descriptor"]])

    def _arguments(self, python: Interpreter) -> str:
        """A value of the context that cannot pass is left out, and an argument is an error."""
        kwargs = {
            name: value
            for name, value in self.op_kwargs.items()
            if name not in self._from_context
            or ((python.has_tidegate or name not in _WITH_TIDEGATE) and _passes(value))
        }
        try:
            return guest.dumps([list(self.op_args), kwargs])
        except Invalid as error:
            raise Invalid(f"An argument cannot pass to the function's Python: {error}.") from None

    def _environment(self, python: Interpreter) -> dict[str, str]:
        inherited = os.environ if self.inherit_env else {}
        variables = {name: text for name, text in inherited.items() if name not in _OF_THIS_PYTHON}
        programs = [str(python.path.parent), variables.get("PATH", os.defpath)]
        variables["PATH"] = os.pathsep.join(programs)
        if python.requirements:
            variables[REQUIREMENTS_VARIABLE] = os.pathsep.join(python.requirements)
        return variables | {name: str(value) for name, value in (self.env_vars or {}).items()}


def own_requirements() -> tuple[str, ...]:
    return tuple(filter(None, os.environ.get(REQUIREMENTS_VARIABLE, "").split(os.pathsep)))


def _described(name: str, value: Any) -> object:
    if name not in _DESCRIBED:
        return value
    return SimpleNamespace(**{field: getattr(value, field) for field in _DESCRIBED[name]})


def _passes(value: object) -> bool:
    try:
        guest.dumps(value)
    except Invalid:
        return False
    return True
