"""Warns of tasks that hand one another a file in /tmp, as they could on one Airflow worker."""

import ast
import inspect
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from textwrap import dedent

from tidegate.loading.problems import Problems
from tidegate.loading.task_texts import function_of, templates_of, texts_in_code
from tidegate.sdk.definitions import is_library_file
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.operator import BaseOperator

_IN_TMP = re.compile(r"(?<![\w/.:-])/tmp/(?:[\w./-]|\{\{.*?\}\})*")
_ADVICE = "but tasks share no disk. Pass the file through S3, or do both steps in one task."


def warn_of_shared_files(dag: DAG, problems: Problems) -> None:
    # By path and then by where it is written, since one function may serve several tasks.
    users: dict[str, dict[object, BaseOperator]] = defaultdict(dict)
    for task in dag.tasks:
        in_code = _paths_in(texts_in_code(task))
        for path in in_code:
            users[path].setdefault(getattr(function_of(task), "__code__", task.task_id), task)
        for path in _paths_in(templates_of(task)) - in_code:
            users[path][task.task_id] = task
        if in_code and task.downstream_task_ids and _returns_a_path(function_of(task)):
            message = f"Task {task.task_id} returns a path in /tmp, {_ADVICE}"
            problems.warn(task.defined_at, message)
    for path, by_origin in users.items():
        tasks = list(by_origin.values()) if path != "/tmp" else []
        # Two of a provider's operators may mean a disk of another machine.
        if len(tasks) > 1 and any(map(_works_in_the_worker, tasks)):
            first, second = (task.task_id for task in tasks[:2])
            message = f"Task {first} and task {second} both use {path}, {_ADVICE}"
            problems.warn(tasks[1].defined_at, message)


def _paths_in(texts: Iterable[str]) -> set[str]:
    return {path.rstrip("/.") for text in texts for path in _IN_TMP.findall(text)}


def _works_in_the_worker(task: BaseOperator) -> bool:
    return is_library_file(inspect.getfile(inspect.unwrap(task.operator_class.execute)))


def _returns_a_path(function: object) -> bool:
    nodes: list[ast.AST] = []
    with suppress(OSError, SyntaxError, TypeError):
        nodes = [*ast.walk(ast.parse(dedent(inspect.getsource(function))))]  # type: ignore[arg-type]
    assigned = (node for node in nodes if isinstance(node, ast.Assign) and _is_path(node.value))
    names = {ast.unparse(target) for node in assigned for target in node.targets}
    returned = (node.value for node in nodes if isinstance(node, ast.Return) and node.value)
    return any(_is_path(value) or ast.unparse(value) in names for value in returned)


def _is_path(value: ast.expr) -> bool:
    return bool(re.match(r"(?:f|Path\(f?|os\.path\.join\(f?)?['\"]/tmp/", ast.unparse(value)))
