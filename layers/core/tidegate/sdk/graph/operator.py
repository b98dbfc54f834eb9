"""`BaseOperator`, which every task is."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NoReturn

from tidegate.errors import Invalid
from tidegate.sdk.assets.assets import named_assets
from tidegate.sdk.configuration.options import is_airflow2, is_from_airflow
from tidegate.sdk.context import Context, is_running
from tidegate.sdk.definitions import Location, caller, collected
from tidegate.sdk.exceptions import TaskDeferred
from tidegate.sdk.graph.airflow2 import with_new_names
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.graph.deferring import defers_by_default, limits_looks, must_not_defer
from tidegate.sdk.graph.expansion import Expansion
from tidegate.sdk.graph.groups import TaskGroup, placement
from tidegate.sdk.graph.late_outlets import late_outlets
from tidegate.sdk.graph.scopes import Scoping, current_scope
from tidegate.sdk.graph.task_arguments import (
    OTHER_ARGUMENTS,
    backoff_factor,
    check_other_arguments,
    default_args_for,
    known_trigger_rule,
    known_weight_rule,
    parameters_of,
)
from tidegate.sdk.graph.task_facts import TaskFacts
from tidegate.sdk.graph.xcom_arg import RETURN_KEY, XComArg, sources_in
from tidegate.sdk.logs import Logs
from tidegate.sdk.params import ParamsDict, TaskParams
from tidegate.sdk.states import TriggerRule, WeightRule
from tidegate.sdk.templating.placeholders import contents
from tidegate.sdk.templating.templater import Templater
from tidegate.sdk.values import (
    Callbacks,
    callback_list,
    callbacks_as_given,
    duration,
    identifier,
    keywords,
    moment,
    optional,
    whole_number,
)

if TYPE_CHECKING:
    from tidegate.sdk.graph.links import BaseOperatorLink
    from tidegate.sdk.graph.mapped import PartialOperator
    from tidegate.sdk.waits.trigger import BaseTrigger, StartTriggerArgs

DEFAULT_POOL = "default_pool"

# True while a worker builds one instance of a mapped task, which must not join the DAG.
building_instance: ContextVar[bool] = ContextVar("building_instance", default=False)


def taking_default_args(init: Callable[..., None]) -> Callable[..., None]:
    """Each constructor fills its own parameters, and the outermost one then wires the task."""
    may_defer = defers_by_default(init)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in inspect.signature(init).parameters.values())

    @functools.wraps(init)
    def construct(self: BaseOperator, *args: Any, **kwargs: Any) -> None:
        if args:
            raise Invalid(f"{type(self).__name__} takes its arguments by name, as in task_id=...")
        default_args = default_args_for(kwargs)
        defaults = with_new_names(default_args, keywords(init))
        own = {name: defaults[name] for name in keywords(init) & defaults.keys()}
        given = own | with_new_names(kwargs, keywords(init))
        if takes_any and is_from_airflow():
            # Subclasses look there for defaults that are no parameter of theirs.
            given["default_args"] = default_args
        if may_defer and "deferrable" not in given:
            # An operator that a running task makes has no task of its own to resume.
            by_hand = is_running() and not building_instance.get()
            given["deferrable"] = not (by_hand or must_not_defer(type(self), init, given))
            self.defers_by_default = given["deferrable"]
            self.looks_without_limit = given["deferrable"] and not limits_looks(given)
        init(self, **given)
        if type(self).__init__ is construct and not building_instance.get():
            self.set_upstream(sources_in(list(self.template_values())))
            if late := late_outlets(self):
                self.add_outlets(late)

    return construct


class BaseOperator(Scoping, Templater, Logs, TaskFacts):
    """One task of a DAG. A subclass does its work in `execute`."""

    operator_extra_links: Sequence[BaseOperatorLink] = ()
    shallow_copy_attrs: Sequence[str] = ()
    ui_color, ui_fgcolor = "#fff", "#000"
    # Only `default_deferrable` made it defer, so its `execution_timeout` spans the wait.
    defers_by_default = False
    # Nor was it told how often to look. Many have a default for that only when they defer.
    looks_without_limit = False
    # Together these make the task defer at once, in the place of `execute`.
    start_from_trigger = False
    start_trigger_args: StartTriggerArgs | None = None

    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            was_stray = name == "dag" and vars(self).get("dag", value) is None
            super().__setattr__(name, value)
            if was_stray or name in self.template_names():
                self._after_assigning(name, value)

    def _after_assigning(self, name: str, value: Any) -> None:
        """`task.dag = dag` and `task.op_args = [other.output]` count as the arguments would."""
        if "defined_at" not in vars(self) or is_running() or building_instance.get():
            return
        if name != "dag":
            self.set_upstream(sources_in(value))
        elif value:
            value.add_task(self)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # The constructor may also be that of a mixin, which nothing has wrapped.
        owner = next(base for base in cls.__mro__ if "__init__" in vars(base))
        if owner is cls or not issubclass(owner, BaseOperator):
            cls.__init__ = taking_default_args(cls.__init__)  # type: ignore[method-assign]

    @OTHER_ARGUMENTS.shown_by
    @taking_default_args
    def __init__(
        self,
        *,
        task_id: str,
        dag: DAG | None = None,
        task_group: TaskGroup | None = None,
        owner: str = "airflow",
        email: str | Sequence[str] | None = None,
        email_on_failure: bool = True,
        email_on_retry: bool = True,
        task_display_name: str | None = None,
        retries: int | None = 0,
        retry_delay: timedelta | float = timedelta(minutes=5),
        retry_exponential_backoff: float = 0,
        max_retry_delay: timedelta | float | None = None,
        retry_policy: Any = None,
        execution_timeout: timedelta | None = None,
        trigger_rule: str = TriggerRule.ALL_SUCCESS,
        depends_on_past: bool = False,
        ignore_first_depends_on_past: bool = True,
        wait_for_downstream: bool = False,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        pool: str | None = None,
        pool_slots: int = 1,
        executor: str | None = None,
        executor_config: Any = None,
        queue: str | None = "default",
        priority_weight: int = 1,
        weight_rule: str = WeightRule.DOWNSTREAM,
        max_active_tis_per_dag: int | None = None,
        max_active_tis_per_dagrun: int | None = None,
        on_execute_callback: Callbacks = None,
        on_success_callback: Callbacks = None,
        on_failure_callback: Callbacks = None,
        on_retry_callback: Callbacks = None,
        on_skipped_callback: Callbacks = None,
        pre_execute: Callable[[Context], object] | None = None,
        post_execute: Callable[[Context, Any], object] | None = None,
        inlets: Any = None,
        outlets: Any = None,
        params: Mapping[str, Any] | None = None,
        default_args: dict[str, Any] | None = None,
        do_xcom_push: bool = True,
        multiple_outputs: bool = False,
        map_index_template: str | None = None,
        render_template_as_native_obj: bool | None = None,
        **other: Any,
    ) -> None:
        self.dag, self.task_group = placement(dag, task_group)
        task_id = identifier("task_id", task_id)
        self.task_id = identifier(
            "task_id", self.task_group.child_id(task_id) if self.task_group else task_id
        )
        self.owner = owner
        self.email = email
        self.email_on_failure, self.email_on_retry = email_on_failure, email_on_retry
        self.task_display_name = task_display_name or self.task_id
        self.retries = whole_number("retries", retries or 0, least=0)
        self.retry_delay = duration("retry_delay", retry_delay)
        self.retry_exponential_backoff = backoff_factor(retry_exponential_backoff)
        self.max_retry_delay = optional(duration, "max_retry_delay", max_retry_delay)
        self.retry_policy = retry_policy
        self.execution_timeout = optional(duration, "execution_timeout", execution_timeout)
        self.trigger_rule = known_trigger_rule(trigger_rule)
        self.depends_on_past = bool(depends_on_past or wait_for_downstream)
        self.ignore_first_depends_on_past = bool(ignore_first_depends_on_past)
        self.wait_for_downstream = bool(wait_for_downstream)
        dates = {"start_date": start_date, "end_date": end_date}.items()
        vars(self).update({name: moment(name, date) for name, date in dates if date is not None})
        self.pool = pool or DEFAULT_POOL
        self.pool_slots = whole_number("pool_slots", pool_slots, least=1)
        self.executor, self.executor_config, self.queue = executor, executor_config, queue
        self.priority_weight = whole_number("priority_weight", priority_weight, least=None)
        self.weight_rule = known_weight_rule(weight_rule)
        self.max_active_tis_per_dag = _cap("max_active_tis_per_dag", max_active_tis_per_dag)
        self.max_active_tis_per_dagrun = _cap(
            "max_active_tis_per_dagrun", max_active_tis_per_dagrun
        )
        callbacks = callbacks_as_given if is_airflow2() else callback_list
        self.on_execute_callback = callbacks("on_execute_callback", on_execute_callback)
        self.on_success_callback = callbacks("on_success_callback", on_success_callback)
        self.on_failure_callback = callbacks("on_failure_callback", on_failure_callback)
        self.on_retry_callback = callbacks("on_retry_callback", on_retry_callback)
        self.on_skipped_callback = callbacks("on_skipped_callback", on_skipped_callback)
        self._pre_execute_hook = pre_execute
        self._post_execute_hook = post_execute
        self.inlets = named_assets("inlets", inlets)
        self.outlets = named_assets("outlets", outlets)
        defaults = default_args_for(
            {"dag": dag, "task_group": task_group, "default_args": default_args}
        )
        self.params: ParamsDict = TaskParams(
            defaults.get("params"), self.dag.params if self.dag else {}
        )
        self.params.update(params or {})
        self.do_xcom_push = do_xcom_push
        self.multiple_outputs = multiple_outputs
        self.map_index_template = map_index_template
        self.render_template_as_native_obj = render_template_as_native_obj
        self.is_setup = self.is_teardown = self.on_failure_fail_dagrun = False
        self.upstream_task_ids: set[str] = set()
        self.downstream_task_ids: set[str] = set()
        self.mapped_group = self.task_group.mapped_group if self.task_group else None
        # What it is mapped over, by itself or with its group.
        self.expansion: Expansion | None = (
            self.mapped_group.expansion if self.mapped_group else None
        )
        # Not `location`, which is a region to many operators.
        self.defined_at: Location = caller()
        # A subclass may have a parameter of its own that is named like a refused one.
        own = parameters_of(type(self))
        defaults = {name: value for name, value in defaults.items() if name not in own}
        check_other_arguments(other, defaults, keywords(BaseOperator.__init__), self.dag)
        readable = {*OTHER_ARGUMENTS.cosmetic, "sla"}
        vars(self).update({k: value for k, value in (defaults | other).items() if k in readable})
        if not building_instance.get():
            self.__join()

    def __join(self) -> None:
        if self.dag:
            self.dag.add_task(self)
        else:
            collected().strays.append(self)
        if self.task_group:
            self.task_group.children[self.task_id] = self
        if scope := current_scope():
            scope.add_task(self)

    def __repr__(self) -> str:
        return f"<Task({self.operator_name}): {self.task_id}>"

    @classmethod
    def partial(cls, **kwargs: Any) -> PartialOperator:
        """The arguments that all instances of a mapped task share. Follow it with `expand`."""
        from tidegate.sdk.graph.mapped import PartialOperator

        return PartialOperator(cls, kwargs)

    @property
    def operator_class(self) -> type[BaseOperator]:
        return type(self)

    @property
    def task_type(self) -> str:
        return self.operator_class.__name__

    @property
    def operator_name(self) -> str:
        named = getattr(self, "custom_operator_name", None)
        return str(named or getattr(self.operator_class, "custom_operator_name", self.task_type))

    @property
    def mails_on(self) -> set[str]:
        """The states, at the end of a try, that its `email` addresses are told of."""
        wanted = {"failed": self.email_on_failure, "up_for_retry": self.email_on_retry}
        return {state for state, is_wanted in wanted.items() if is_wanted and self.email}

    @property
    def dag_id(self) -> str | None:
        return self.dag.dag_id if self.dag else None

    def get_dag(self) -> DAG | None:
        return self.dag

    def has_dag(self) -> bool:
        return self.dag is not None

    @property
    def output(self) -> XComArg:
        return XComArg(self, RETURN_KEY)

    @property
    def roots(self) -> Sequence[BaseOperator]:
        return [self]

    @property
    def leaves(self) -> Sequence[BaseOperator]:
        return [self]

    @property
    def upstream_list(self) -> list[BaseOperator]:
        return self.get_direct_relatives(upstream=True)

    @property
    def downstream_list(self) -> list[BaseOperator]:
        return self.get_direct_relatives()

    def get_direct_relative_ids(self, upstream: bool = False) -> set[str]:
        return self.upstream_task_ids if upstream else self.downstream_task_ids

    def get_direct_relatives(self, upstream: bool = False) -> list[BaseOperator]:
        return self.__tasks(self.get_direct_relative_ids(upstream))

    def get_flat_relative_ids(self, upstream: bool = False) -> set[str]:
        """All of its descendants, or ancestors."""
        found: set[str] = set()
        waiting = [self]
        while waiting:
            new = waiting.pop().get_direct_relative_ids(upstream) - found
            found |= new
            waiting += self.__tasks(new)
        return found

    def get_flat_relatives(self, upstream: bool = False) -> list[BaseOperator]:
        return self.__tasks(self.get_flat_relative_ids(upstream))

    def __tasks(self, task_ids: set[str]) -> list[BaseOperator]:
        return [self.dag.task_dict[each] for each in sorted(task_ids)] if self.dag else []

    def template_values(self) -> Iterator[object]:
        return contents([getattr(self, name, None) for name in self.template_names()])

    def prepared_for(self, context: Context) -> BaseOperator:
        """A copy with its templates and placeholders filled in. This one serves later attempts."""
        prepared = copy.copy(self)
        prepared._attach_hooks()
        if is_airflow2() and isinstance(self.params, TaskParams):
            # There, a run's conf reaches `self.params` too.
            conf = context["dag_run"].conf
            prepared.params = TaskParams(self.params, context["params"])
            prepared.params.update({name: conf[name] for name in self.params if name in conf})
        if type(self).prepare_template is not Templater.prepare_template:
            prepared.resolve_template_files()
        prepared.render_template_fields(context)
        return prepared

    def _attach_hooks(self) -> None:
        """The `pre_execute=` and `post_execute=` arguments run first, whatever a subclass does."""
        for name in ("pre_execute", "post_execute"):
            if hook := getattr(self, f"_{name}_hook"):
                setattr(self, name, functools.partial(_call_both, hook, getattr(self, name)))
                setattr(self, f"_{name}_hook", None)

    def xcom_push(self, context: Context, key: str, value: Any, execution_date: Any = None) -> None:
        context["ti"].xcom_push(key, value)

    def xcom_pull(self, context: Context, task_ids: Any = None, **which: Any) -> Any:
        return context["ti"].xcom_pull(task_ids, **which)

    def pre_execute(self, context: Context) -> None:
        """Runs before `execute`."""

    def execute(self, context: Context) -> Any:
        """Do the work. What it returns is passed on to other tasks."""
        raise NotImplementedError(f"{type(self).__name__} must define execute(self, context).")

    def post_execute(self, context: Context, result: Any = None) -> None:
        """Runs after `execute` has succeeded."""

    def on_kill(self) -> None:
        """Stop what `execute` has started."""

    def resume_execution(
        self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context
    ) -> Any:
        """Goes on after a deferral."""
        if not callable(method := getattr(self, next_method, None)):
            raise Invalid(f"{self.operator_name} has no method {next_method} to resume.")
        return method(context, **next_kwargs or {})

    def defer(
        self,
        *,
        trigger: BaseTrigger,
        method_name: str,
        kwargs: dict[str, Any] | None = None,
        timeout: timedelta | float | None = None,
    ) -> NoReturn:
        """Once the trigger fires, a fresh operator gets `method_name(context, event, **kwargs)`."""
        raise TaskDeferred(trigger=trigger, method_name=method_name, kwargs=kwargs, timeout=timeout)


def _call_both(first: Callable[..., object], second: Callable[..., object], *args: Any) -> None:
    for hook in (first, second):
        if isinstance(result := hook(*args), Generator):
            # It yields Metadata, and has not run yet. The context is a hook's first argument.
            args[0]["outlet_events"].result_of(result)


def _cap(name: str, value: object) -> int | None:
    return None if value is None else whole_number(name, value, least=1)
