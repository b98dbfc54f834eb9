"""`DAG` and `@dag`."""

from __future__ import annotations

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from datetime import datetime, timedelta
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, Self, cast

from tidegate.errors import Invalid
from tidegate.sdk.configuration.applied import dag_defaults, task_defaults
from tidegate.sdk.configuration.options import is_airflow2, is_from_airflow
from tidegate.sdk.definitions import Location, caller, collected
from tidegate.sdk.exceptions import DuplicateTaskIdFound, TaskNotFound
from tidegate.sdk.graph.airflow2 import IMPLICIT_SCHEDULE, Airflow2Dag, with_new_names
from tidegate.sdk.graph.dag_dates import with_dates_read, zoned
from tidegate.sdk.graph.dag_facts import DagFacts
from tidegate.sdk.graph.deadlines import DeadlineAlert, deadline_list
from tidegate.sdk.graph.xcom_arg import DagParam
from tidegate.sdk.params import Param, ParamsDict
from tidegate.sdk.unsupported import Constructor, OtherArguments
from tidegate.sdk.values import (
    Callbacks,
    callback_list,
    callbacks_as_given,
    duration,
    identifier,
    keywords,
    optional,
    whole_number,
)

if TYPE_CHECKING:
    from tidegate.sdk.graph.groups import TaskGroup
    from tidegate.sdk.graph.operator import BaseOperator

# Airflow offers these two as methods of a DAG. Both are built on the SDK, so they are only named.
_TASK_DECORATOR = "tidegate:task"
_TEST_RUNNER = "tidegate.testing.in_process:test_dag"

_OTHER_ARGUMENTS = OtherArguments(
    cosmetic=("owner_links", "default_view", "orientation"),
    refused={
        "allowed_run_types": None,
        "disable_bundle_versioning": False,
        "rerun_with_latest_version": False,
        "task_group": None,
    },
    ignored=("access_control", "sla_miss_callback"),
    of_airflow2=("concurrency", "fail_stop", "full_filepath", "schedule_interval", "timetable"),
)

_open_dags: ContextVar[tuple[DAG, ...]] = ContextVar("open_dags", default=())


def current_dag() -> DAG | None:
    """The DAG of the innermost `with` block."""
    return next(reversed(_open_dags.get()), None)


def _taking_project_defaults(init: Constructor) -> Constructor:
    @functools.wraps(init)
    def construct(self: DAG, *args: Any, **kwargs: Any) -> None:
        given = with_new_names(kwargs, keywords(init))
        named = {*given, *("dag_id", "description", "schedule")[: len(args)]}
        implied = {"schedule": IMPLICIT_SCHEDULE, "catchup": True} if is_airflow2() else {}
        defaults = {k: value for k, value in (implied | dag_defaults()).items() if k not in named}
        init(self, *args, **given, **defaults)
        self.defaulted = frozenset(defaults)

    return cast("Constructor", construct)


class DAG(DagFacts, Airflow2Dag):
    """Tasks, their order, and when they run."""

    # The arguments that it was not given, and that the project has a default for.
    defaulted: frozenset[str] = frozenset()

    @_OTHER_ARGUMENTS.shown_by
    @_taking_project_defaults
    def __init__(
        self,
        dag_id: str,
        description: str | None = None,
        schedule: Any = None,
        *,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        catchup: bool = False,
        default_args: dict[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        max_active_runs: int = 16,
        max_active_tasks: int = 16,
        max_consecutive_failed_dag_runs: int = 0,
        dagrun_timeout: timedelta | None = None,
        deadline: DeadlineAlert | Iterable[DeadlineAlert] | None = None,
        fail_fast: bool = False,
        on_success_callback: Callbacks = None,
        on_failure_callback: Callbacks = None,
        template_searchpath: str | Iterable[str] | None = None,
        template_undefined: type | None = None,
        user_defined_macros: dict[str, Any] | None = None,
        user_defined_filters: dict[str, Any] | None = None,
        jinja_environment_kwargs: dict[str, Any] | None = None,
        render_template_as_native_obj: bool = False,
        is_paused_upon_creation: bool | None = None,
        on_pause: Literal["drop", "hold"] = "drop",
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
        self.default_args = task_defaults() | with_dates_read(default_args or {})
        self.start_date = zoned(start_date) or self.default_args.get("start_date")
        self.end_date = zoned(end_date) or self.default_args.get("end_date")
        self.catchup = catchup
        self.params = ParamsDict(params or {})
        self.params.update(self.default_args.pop("params", {}))
        self.max_active_runs = whole_number("max_active_runs", max_active_runs, least=1)
        self.max_active_tasks = whole_number("max_active_tasks", max_active_tasks, least=1)
        self.max_consecutive_failed_dag_runs = whole_number(
            "max_consecutive_failed_dag_runs", max_consecutive_failed_dag_runs, least=0
        )
        self.dagrun_timeout = optional(duration, "dagrun_timeout", dagrun_timeout)
        self.deadline = deadline_list(deadline)
        self.fail_fast = bool(fail_fast)
        callbacks = callbacks_as_given if is_from_airflow() else callback_list
        self.on_success_callback = callbacks("on_success_callback", on_success_callback)
        self.on_failure_callback = callbacks("on_failure_callback", on_failure_callback)
        paths = template_searchpath or []
        self.template_searchpath = (
            [str(paths)] if isinstance(paths, str | Path) else list(map(str, paths))
        )
        self.template_undefined = template_undefined
        self.user_defined_macros = user_defined_macros
        self.user_defined_filters = user_defined_filters
        self.jinja_environment_kwargs = jinja_environment_kwargs
        self.render_template_as_native_obj = render_template_as_native_obj
        self.is_paused_upon_creation = is_paused_upon_creation
        if on_pause not in ("drop", "hold"):
            raise Invalid(f"on_pause is 'drop' or 'hold', not {on_pause!r}.")
        self.on_pause = on_pause
        given_tags = dict.fromkeys([tags] if isinstance(tags, str) else tags or ())
        self.tags: Any = list(given_tags) if is_airflow2() else set(given_tags)
        self.doc_md = doc_md
        self.owner_links = other.get("owner_links") or {}
        self.dag_display_name = dag_display_name or dag_id
        self.auto_register = auto_register
        self.task_dict: dict[str, BaseOperator] = {}
        self.task_group_dict: dict[str, TaskGroup] = {}
        # Airflow finds a DAG that no variable holds only if a `with` block has opened it.
        self.is_announced = not is_from_airflow()
        self.defined_at = caller()
        self._suffixes: Counter[str] = Counter()
        collected().add_dag(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy is a DAG of its own, if a variable of the DAG file holds it."""
        vars(self).update(state, auto_register=False)
        collected().add_dag(self)

    def __enter__(self) -> Self:
        self.is_announced = True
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
        return functools.partial(resolve_name(_TASK_DECORATOR), dag=self)

    @property
    def roots(self) -> list[BaseOperator]:
        return [task for task in self.tasks if not task.upstream_task_ids]

    @property
    def leaves(self) -> list[BaseOperator]:
        return [task for task in self.tasks if not task.downstream_task_ids]

    @property
    def folder(self) -> str:
        return str(Path(self.fileloc).parent)

    def param(self, name: str, default: Any = ...) -> DagParam:
        """Stands for a param in a task's arguments, and declares it if it has a default."""
        if default is not ...:
            self.params[name] = default
        elif name not in self.params:
            self.params[name] = Param()
        return DagParam(name)

    def test(self, **kwargs: Any) -> Any:
        """Run the DAG once in this process, with no AWS."""
        return resolve_name(_TEST_RUNNER)(self, **kwargs)

    def set_dependency(self, upstream_task_id: str, downstream_task_id: str) -> None:
        self.get_task(upstream_task_id).set_downstream(self.get_task(downstream_task_id))

    def has_task(self, task_id: str) -> bool:
        return task_id in self.task_dict

    def get_task(self, task_id: str) -> BaseOperator:
        if task_id not in self.task_dict:
            raise TaskNotFound(f"DAG {self.dag_id} has no task {task_id}.")
        return self.task_dict[task_id]

    def add_task(self, task: BaseOperator) -> None:
        if task.dag not in (None, self):
            raise Invalid(
                f"Task {task.task_id} belongs to {task.dag}, so it cannot join {self}. "
                "Connect DAGs with an asset."
            )
        taken = task.task_id in self.task_group_dict
        if taken or self.task_dict.setdefault(task.task_id, task) is not task:
            raise DuplicateTaskIdFound(
                f"DAG {self.dag_id} already has a task {task.task_id}. Rename one."
            )
        task.dag = self
        self._note_suffix(task.task_id)

    def add_group(self, group: TaskGroup) -> None:
        self.task_group_dict[group.group_id] = group
        self._note_suffix(group.group_id)

    def add_tasks(self, tasks: Iterable[BaseOperator]) -> None:
        for task in tasks:
            self.add_task(task)

    def uses_id(self, name: str) -> bool:
        return name in self.task_dict or name in self.task_group_dict

    def unused_id(self, wanted: str) -> str:
        """The id itself, or else `id__1`, `id__2` and so on, past the highest that is in use."""
        stem, _ = _stem_and_number(wanted)
        return f"{stem}__{self._suffixes[stem] + 1}" if self.uses_id(wanted) else wanted

    def _note_suffix(self, used: str) -> None:
        stem, number = _stem_and_number(used)
        self._suffixes[stem] = max(self._suffixes[stem], number)


def _stem_and_number(name: str) -> tuple[str, int]:
    stem, separator, number = name.rpartition("__")
    return (stem, int(number)) if separator and number.isdecimal() else (name, 0)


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
    arguments = with_new_names(arguments, supported)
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
            built.defined_at = location
            for name in [name for name in call.arguments if name in keywords(function)]:
                call.arguments[name] = built.param(name, call.arguments[name])
            function(*call.args, **call.kwargs)
        return built

    collected().uncalled[function] = (location, function.__name__)
    return factory
