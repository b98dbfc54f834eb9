"""Runs one attempt at one task. This is the only place where a deployed stack runs user code."""

from tidegate.runtime.code import DagSource, ImportedDags
from tidegate.runtime.worker import Worker

__all__ = ["DagSource", "ImportedDags", "Worker"]
