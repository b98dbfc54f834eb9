"""`DAG` and `@dag`."""

from __future__ import annotations

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

from tidegate.errors import Invalid, NotFound
from tidegate.sdk.definitions import Location, caller, collected
from tidegate.sdk.unsupported import OtherArguments
from tidegate.sdk.values import identifier, keywords, whole_number
from tidegate.sdk.xcom_arg import DagParam

if TYPE_CHECKING:
    from tidegate.sdk.operator import BaseOperator

_OTHER_ARGUMENTS = OtherArguments(
    cosmetic=("owner_links", "default_view", "orientation"),
    refused={
        "access_control": None,
        "allowed_run_types": None,
        "dagrun_timeout": None,
        "deadline": None,
        "disable_bundle_versioning": False,
        "fail_fast": False,
        "jinja_environment_kwargs": None,
        "max_consecutive_failed_dag_runs": 0,
        "on_failure_callback": None,
        "on_pause": "drop",
        "on_success_callback": None,
        "render_template_as_native_obj": False,
        "rerun_with_latest_version": False,
        "sla_miss_callback": None,
        "task_group": None,
        "template_searchpath": None,
        "template_undefined": None,
        "user_defined_filters": None,
        "user_defined_macros": None,
    },
)

_open_dags: ContextVar[tuple[DAG, ...]] = ContextVar("open_dags", default=())


def current_dag() -> DAG | None:
    """The DAG of the innermost `with` block."""
    return next(reversed(_open_dags.get()), None)


class DAG:
    """Tasks, their order, and when they run."""

    def __init__(
        self,
        dag_id: str,
        *,
        description: str | None = None,
        schedule: Any = None,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        catchup: bool = False,
        default_args: dict[str, Any] | None = None,
        params: dict[str, Any] | None = None,
        max_active_runs: int = 16,
        max_active_tasks: int = 16,
        is_paused_upon_creation: bool | None = None,
        tags: Iterable[str] | None = None,
        doc_md: str | None = None,
        dag_display_name: str | None = None,
        auto_register: bool = True,
        **other: Any,
    ) -> None:
        _OTHER_ARGUMENTS.check("DAG", other, keywords(DAG.__init__))
        self.dag_id = identifier("dag_id", dag_id)
        self.description = description
        self.schedule = schedule
        self.default_args = dict(default_args or {})
        self.start_date = start_date or self.default_args.get("start_date")
        self.end_date = end_date or self.default_args.get("end_date")
        self.catchup = catchup
        self.params = {**(params or {}), **self.default_args.pop("params", {})}
        self.max_active_runs = whole_number("max_active_runs", max_active_runs, least=1)
        self.max_active_tasks = whole_number("max_active_tasks", max_active_tasks, least=1)
        self.is_paused_upon_creation = is_paused_upon_creation
        self.tags = {tags} if isinstance(tags, str) else set(tags or ())
        self.doc_md = doc_md
        self.dag_display_name = dag_display_name or dag_id
        self.auto_register = auto_register
        self.task_dict: dict[str, BaseOperator] = {}
        self.location = caller()
        self._suffixes: Counter[str] = Counter()
        collected().add_dag(self)

    def __enter__(self) -> Self:
        _open_dags.set((*_open_dags.get(), self))
        return self

    def __exit__(self, *_exception: object) -> None:
        _open_dags.set(_open_dags.get()[:-1])

    def __repr__(self) -> str:
        return f"<DAG: {self.dag_id}>"

    @property
    def tasks(self) -> list[BaseOperator]:
        return list(self.task_dict.values())

    @property
    def task_ids(self) -> list[str]:
        return list(self.task_dict)

    @property
    def task(self) -> Callable[..., Any]:
        """`@task` for a task of this DAG."""
        from tidegate.sdk.task_decorator import task

        return functools.partial(task, dag=self)

    def has_task(self, task_id: str) -> bool:
        return task_id in self.task_dict

    def get_task(self, task_id: str) -> BaseOperator:
        if task_id not in self.task_dict:
            raise NotFound(f"DAG {self.dag_id} has no task {task_id}.")
        return self.task_dict[task_id]

    def add_task(self, task: BaseOperator) -> None:
        if task.dag not in (None, self):
            raise Invalid(
                f"Task {task.task_id} belongs to {task.dag}, so it cannot join {self}. "
                "Connect DAGs with an asset."
            )
        if self.task_dict.setdefault(task.task_id, task) is not task:
            raise Invalid(f"DAG {self.dag_id} already has a task {task.task_id}. Rename one.")
        task.dag = self

    def add_tasks(self, tasks: Iterable[BaseOperator]) -> None:
        for task in tasks:
            self.add_task(task)

    def unused_task_id(self, wanted: str) -> str:
        """The id itself, or else the first free one of `id__1`, `id__2` and so on."""
        if wanted not in self.task_dict:
            return wanted
        stem, separator, number = wanted.rpartition("__")
        stem = stem if separator and number.isdecimal() else wanted
        while wanted in self.task_dict:
            self._suffixes[stem] += 1
            wanted = f"{stem}__{self._suffixes[stem]}"
        return wanted


def dag(dag_id_or_func: str | Callable[..., Any] | None = None, **arguments: Any) -> Any:
    """Turn a function into one that builds a DAG. It takes the arguments of `DAG`."""
    location = caller()
    if callable(dag_id_or_func):
        return _dag_factory(dag_id_or_func, arguments, location)
    if dag_id_or_func:
        arguments["dag_id"] = dag_id_or_func
    return lambda function: _dag_factory(function, arguments, location)


def _dag_factory(
    function: Callable[..., Any], arguments: dict[str, Any], location: Location
) -> Callable[..., DAG]:
    supported = keywords(DAG.__init__)
    _OTHER_ARGUMENTS.check("DAG", arguments, supported, location)
    accepted = {name: value for name, value in arguments.items() if name in supported}
    accepted["dag_id"] = identifier("dag_id", accepted.get("dag_id") or function.__name__)
    accepted.setdefault("doc_md", inspect.getdoc(function))

    @functools.wraps(function)
    def factory(*args: Any, **kwargs: Any) -> DAG:
        collected().uncalled.pop(function, None)
        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        with DAG(**accepted) as built:
            built.location = location
            for name in keywords(function):
                built.params[name], call.arguments[name] = call.arguments[name], DagParam(name)
            function(*call.args, **call.kwargs)
        return built

    collected().uncalled[function] = (location, function.__name__)
    return factory
