"""Tasks whose function runs in a virtualenv, or in a Python that the worker already has."""

from tidegate.operators.other_python.external import (
    BranchExternalPythonOperator,
    ExternalPythonOperator,
)
from tidegate.operators.other_python.virtualenv import (
    BranchPythonVirtualenvOperator,
    PythonVirtualenvOperator,
)

__all__ = [
    "BranchExternalPythonOperator",
    "BranchPythonVirtualenvOperator",
    "ExternalPythonOperator",
    "PythonVirtualenvOperator",
]
