"""`BaseOperator`, which every task is."""

from __future__ import annotations

import copy
import functools
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, Self

from tidegate.errors import Invalid
from tidegate.sdk.assets import Asset
from tidegate.sdk.context import Context
from tidegate.sdk.dag import DAG, current_dag
from tidegate.sdk.definitions import Location, caller, collected
from tidegate.sdk.dependencies import Node
from tidegate.sdk.states import TriggerRule
from tidegate.sdk.unsupported import OtherArguments, refused_method
from tidegate.sdk.values import duration, identifier, keywords, whole_number
from tidegate.sdk.xcom_arg import RETURN_KEY, Placeholder, XComArg, contents, replace_contents

OTHER_ARGUMENTS = OtherArguments(
    cosmetic=(
        "allow_nested_operators",
        "doc",
        "doc_json",
        "doc_md",
        "doc_rst",
        "doc_yaml",
        "logger_name",
        "map_index_template",
        "show_return_value_in_logs",
        "task_display_name",
        # These only qualify an argument that is refused.
        "email_on_failure",
        "email_on_retry",
        "ignore_first_depends_on_past",
    ),
    refused={
        "depends_on_past": False,
        "email": None,
        "end_date": None,
        "execution_timeout": None,
        "executor": "lambda",
        "executor_config": None,
        "max_active_tis_per_dag": None,
        "max_active_tis_per_dagrun": None,
        "on_execute_callback": None,
        "on_failure_callback": None,
        "on_retry_callback": None,
        "on_skipped_callback": None,
        "on_success_callback": None,
        "pool": "default_pool",
        "pool_slots": 1,
        "post_execute": None,
        "pre_execute": None,
        "priority_weight": 1,
        "queue": "default",
        "render_template_as_native_obj": False,
        "resources": None,
        "retry_policy": None,
        "run_as_user": None,
        "sla": None,
        "start_date": None,
        "task_group": None,
        "templates_dict": None,
        "templates_exts": None,
        "wait_for_downstream": False,
        "wait_for_past_depends_before_skipping": False,
        "weight_rule": "downstream",
    },
)


def default_args_for(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults of a task that is being made with these arguments."""
    dag = arguments.get("dag") or current_dag()
    return {**(dag.default_args if dag else {}), **(arguments.get("default_args") or {})}


def _taking_default_args(init: Callable[..., None]) -> Callable[..., None]:
    """Each constructor fills its own parameters, and the outermost one then wires the task."""

    @functools.wraps(init)
    def construct(self: BaseOperator, *args: Any, **kwargs: Any) -> None:
        if args:
            raise Invalid(f"{type(self).__name__} takes its arguments by name, as in task_id=...")
        defaults = default_args_for(kwargs)
        own = {name: defaults[name] for name in keywords(init) & defaults.keys()}
        init(self, **own | kwargs)
        if type(self).__init__ is construct:
            self.set_upstream([arg for arg in self.template_values() if isinstance(arg, XComArg)])

    return construct


class BaseOperator(Node):
    """One task of a DAG. A subclass does its work in `execute`."""

    # The attributes that may hold the results of other tasks.
    template_fields: Sequence[str] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "__init__" in vars(cls):
            cls.__init__ = _taking_default_args(cls.__init__)  # type: ignore[method-assign]

    @_taking_default_args
    def __init__(
        self,
        *,
        task_id: str,
        dag: DAG | None = None,
        owner: str = "airflow",
        retries: int | None = 0,
        retry_delay: timedelta | float = timedelta(minutes=5),
        retry_exponential_backoff: float = 0,
        max_retry_delay: timedelta | float | None = None,
        trigger_rule: str = TriggerRule.ALL_SUCCESS,
        inlets: Any = None,
        outlets: Any = None,
        params: dict[str, Any] | None = None,
        default_args: dict[str, Any] | None = None,
        do_xcom_push: bool = True,
        multiple_outputs: bool = False,
        **other: Any,
    ) -> None:
        self.task_id = identifier("task_id", task_id)
        self.owner = owner
        self.retries = whole_number("retries", retries or 0, least=0)
        self.retry_delay = duration("retry_delay", retry_delay)
        self.retry_exponential_backoff = _backoff(retry_exponential_backoff)
        self.max_retry_delay = (
            None if max_retry_delay is None else duration("max_retry_delay", max_retry_delay)
        )
        self.trigger_rule = _trigger_rule(trigger_rule)
        self.inlets = _assets("inlets", inlets)
        self.outlets = _assets("outlets", outlets)
        self.params = dict(params or {})
        self.do_xcom_push = do_xcom_push
        self.multiple_outputs = multiple_outputs
        self.upstream_task_ids: set[str] = set()
        self.downstream_task_ids: set[str] = set()
        self.location: Location = caller()
        self.dag = dag or current_dag()
        if self.dag:
            self.dag.add_task(self)
        else:
            collected().strays.append(self)
        self._check_other_arguments({**(default_args or {}), **other}, other)

    def _check_other_arguments(self, own: dict[str, Any], explicit: dict[str, Any]) -> None:
        given = default_args_for({"dag": self.dag}) | own
        # A default that no operator knows may be meant for a subclass.
        given = {name: given[name] for name in given if name in explicit or name in OTHER_ARGUMENTS}
        if not given.get("email_on_failure", True) and not given.get("email_on_retry", True):
            given.pop("email", None)
        for bound in ("start_date", "end_date"):
            if self.dag and given.get(bound) == getattr(self.dag, bound):
                given.pop(bound, None)
        supported = keywords(BaseOperator.__init__)
        inherited = {name: given.pop(name) for name in sorted(given.keys() - own.keys())}
        if self.dag:
            OTHER_ARGUMENTS.check("default_args", inherited, supported, self.dag.location)
        OTHER_ARGUMENTS.check("a task", given, supported)

    def __repr__(self) -> str:
        return f"<Task({self.operator_name}): {self.task_id}>"

    @property
    def operator_name(self) -> str:
        return getattr(self, "custom_operator_name", type(self).__name__)

    @property
    def dag_id(self) -> str | None:
        return self.dag.dag_id if self.dag else None

    @property
    def log(self) -> logging.Logger:
        return logging.getLogger("airflow.task")

    @property
    def output(self) -> XComArg:
        return XComArg(self, RETURN_KEY)

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [self]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return [self]

    def template_values(self) -> Iterator[object]:
        return contents([getattr(self, name, None) for name in self._template_names()])

    def prepared_for(self, context: Context) -> Self:
        """A copy with its placeholders filled in. The original serves later attempts."""

        def fill(value: object) -> object:
            return value.resolve(context) if isinstance(value, Placeholder) else value

        prepared = copy.copy(self)
        for name in self._template_names():
            setattr(prepared, name, replace_contents(getattr(self, name), fill))
        return prepared

    def _template_names(self) -> Sequence[str]:
        names = self.template_fields
        return [names] if isinstance(names, str) else names

    def pre_execute(self, context: Context) -> None:
        """Runs before `execute`."""

    def execute(self, context: Context) -> Any:
        """Do the work. What it returns is passed on to other tasks."""
        raise NotImplementedError(f"{type(self).__name__} must define execute(self, context).")

    def post_execute(self, context: Context, result: Any = None) -> None:
        """Runs after `execute` has succeeded."""

    partial = staticmethod(refused_method("partial"))
    as_setup = refused_method("as_setup")
    as_teardown = refused_method("as_teardown")
    defer = refused_method("defer")


def _backoff(factor: object) -> float:
    if not isinstance(factor, int | float) or not 0 <= factor < float("inf"):
        raise Invalid(f"retry_exponential_backoff must be a factor such as 2, not {factor!r}.")
    # In Airflow 2 it was a switch, which doubled the delay.
    return 2.0 if factor is True else float(factor)


def _trigger_rule(rule: str) -> TriggerRule:
    try:
        return TriggerRule(rule)
    except ValueError:
        raise Invalid(f"trigger_rule {rule!r} is not one of {', '.join(TriggerRule)}.") from None


def _assets(name: str, given: Any) -> list[Asset]:
    if given is None:
        return []
    assets = list(given) if isinstance(given, list | tuple | set) else [given]
    for asset in assets:
        if not isinstance(asset, Asset):
            raise Invalid(f"{name} takes assets, not {type(asset).__name__}. Write Asset(...).")
    return assets
