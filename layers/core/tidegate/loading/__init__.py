"""Turns a project's `dags/` folder into a release, or into a list of what is wrong with it."""

from tidegate.loading.project import load_project
from tidegate.loading.result import LoadResult, Problem

__all__ = ["LoadResult", "Problem", "load_project"]
