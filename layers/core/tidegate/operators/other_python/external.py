"""A task whose function runs in a Python that the worker's machine or image has."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tidegate.errors import Invalid
from tidegate.operators.other_python.calling import (
    Interpreter,
    OtherPythonOperator,
    own_requirements,
)
from tidegate.packages import virtualenvs
from tidegate.sdk.context import Context
from tidegate.sdk.exceptions import AirflowException
from tidegate.sdk.graph.branching import BaseBranchOperator, Branches

WITHOUT_IT = (
    "Use @task.virtualenv with its requirements, or run the task on a profile whose image or "
    "machine has that Python."
)


class ExternalPythonOperator(OtherPythonOperator):
    template_fields: Sequence[str] = (*OtherPythonOperator.template_fields, "python")

    def __init__(self, *, python: str, expect_pendulum: bool = False, **kwargs: Any) -> None:
        if not python:
            raise Invalid("python must be the path of a Python, such as /opt/dbt/bin/python.")
        super().__init__(**kwargs)
        self.python = python

    def interpreter(self, folder: Path) -> Interpreter:
        if is_the_workers(self.python):
            # The worker's packages are on its path, and not in that Python's own folders.
            python = virtualenvs.create(
                folder / "venv", sys.executable, None, virtualenvs.own_packages()
            )
            return Interpreter(python, True, True, own_requirements())
        if not (version := virtualenvs.version_of(str(self.python))):
            raise AirflowException(f"This worker has no Python at {self.python}. {WITHOUT_IT}")
        return Interpreter(Path(self.python), version == virtualenvs.own_version(), False)


class BranchExternalPythonOperator(BaseBranchOperator, ExternalPythonOperator):
    """The function returns the ids of the tasks or groups to follow."""

    def choose_branch(self, context: Context) -> Branches:
        branches: Branches = ExternalPythonOperator.execute(self, context)
        return branches


def is_the_workers(python: str) -> bool:
    """As `sys.executable` is. Links are not followed, since every virtualenv's Python is one."""
    path, own = Path(python), Path(sys.executable)
    return path.parent == own.parent and path.resolve() == own.resolve()
