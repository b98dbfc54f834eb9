"""Warnings about a DAG that is valid, but may not do what its author expects."""

from collections.abc import Iterator
from types import CodeType

from tidegate.loading.problems import Problems
from tidegate.model.ticks import TimeSchedule
from tidegate.sdk.dag import DAG
from tidegate.sdk.operator import OTHER_ARGUMENTS, BaseOperator
from tidegate.sdk.values import keywords


def warn_of_surprises(dag: DAG, time: TimeSchedule | None, problems: Problems) -> None:
    if not dag.task_dict:
        problems.warn(dag.location, f"DAG {dag.dag_id} has no task. Call its @task functions.")
        return
    for name in _unused_defaults(dag):
        problems.warn(dag.location, f"No task takes {name}, so default_args sets it in vain.")
    readers = (task for task in dag.tasks if "data_interval_start" in _words_in(task))
    if time and time.widened and (reader := next(readers, None)):
        problems.warn(
            reader.location,
            f"Task {reader.task_id} reads data_interval_start, which here is the tick before, and "
            "in Airflow 3 the tick itself. To choose, give schedule= a timetable object, or set "
            "schedule_semantics in tidegate.toml.",
        )


def _unused_defaults(dag: DAG) -> list[str]:
    classes = {base for task in dag.tasks for base in type(task).__mro__ if base is not object}
    constructors = [vars(base)["__init__"] for base in classes if "__init__" in vars(base)]
    taken = {name for constructor in constructors for name in keywords(constructor)}
    return [name for name in dag.default_args if name not in taken and name not in OTHER_ARGUMENTS]


def _words_in(task: BaseOperator) -> Iterator[object]:
    """The names and constants in the task's own function."""
    function = getattr(task, "function", None) or getattr(task, "python_callable", task.execute)
    waiting = [getattr(function, "__code__", None)]
    while waiting:
        code = waiting.pop()
        if isinstance(code, CodeType):
            yield from (*code.co_varnames, *code.co_names, *code.co_consts)
            waiting += code.co_consts
