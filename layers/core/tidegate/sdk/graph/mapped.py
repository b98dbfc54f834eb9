"""Mapped tasks. The operator itself is built only in the worker, once its arguments are known."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from operator import or_
from typing import Any, NoReturn

from tidegate.errors import Invalid
from tidegate.sdk.context import Context
from tidegate.sdk.definitions import refuse
from tidegate.sdk.graph.expansion import Expansion, OverArguments, OverDicts, nested_mapping
from tidegate.sdk.graph.operator import BaseOperator, building_instance
from tidegate.sdk.graph.task_arguments import parameters_of
from tidegate.sdk.templating.placeholders import Placeholder, contents, replace_contents
from tidegate.sdk.values import keywords

# All instances have one place in the graph, and the scheduler treats them alike.
_SHARED = keywords(BaseOperator.__init__) - {"params", "map_index_template"}
_PLACE = (
    "task_id",
    "upstream_task_ids",
    "downstream_task_ids",
    "expansion",
    "is_setup",
    "is_teardown",
    "trigger_rule",
)


class MappedOperator(BaseOperator):
    def __init__(
        self,
        *,
        kind: type[BaseOperator],
        shared: Mapping[str, Any],
        over: Expansion,
        into: str | None,
        strict: bool,
        **kwargs: Any,
    ) -> None:
        """The mapped values are arguments of `kind`, or go into the dict that `into` names."""
        super().__init__(**kwargs)
        if self.mapped_group:
            raise Invalid(nested_mapping(self.task_id))
        self._kind = kind
        self._into = into
        # Otherwise a mapped value may replace a shared one.
        self._joined = _joined if strict else or_
        self.partial_kwargs = dict(shared)
        self.expansion: Expansion = over
        self.template_fields = kind.template_fields
        self.template_ext = kind.template_ext
        self.python_callable = shared.get("python_callable")
        self.set_upstream(over.sources())

    @classmethod
    def of(
        cls,
        kind: type[BaseOperator],
        shared: Mapping[str, Any],
        over: Expansion,
        into: str | None = None,
        *,
        strict: bool = True,
    ) -> MappedOperator:
        particular = parameters_of(kind) - keywords(BaseOperator.__init__)
        common = {name: value for name, value in shared.items() if name not in particular}
        return cls(kind=kind, shared=shared, over=over, into=into, strict=strict, **common)

    @property
    def operator_class(self) -> type[BaseOperator]:
        return self._kind

    def template_values(self) -> Iterator[object]:
        for name, value in self.partial_kwargs.items():
            templated = name in self.template_names()
            yield from (v for v in contents(value) if templated or isinstance(v, Placeholder))

    def prepared_for(self, context: Context) -> BaseOperator:
        mapped = self.expansion.arguments(context, context["ti"].map_index)
        context["ti"].mapped_input.update(mapped)
        data: list[object] = [mapped]

        def fill(value: object) -> object:
            if not isinstance(value, Placeholder):
                return value
            data.append(value.resolve(context))
            return data[-1]

        shared = replace_contents(self.partial_kwargs, fill)
        if self._into:
            instance = self._instance(
                shared | {self._into: self._joined(shared[self._into], mapped)}
            )
        else:
            instance = self._instance(self._joined(shared, _particular(mapped)))
            context["params"].update({**mapped.get("params", {}), **context["dag_run"].conf})
        written = set(map(id, self.expansion.written()))
        instance._not_templates = {
            id(value): value for value in contents(data) if id(value) not in written
        }
        context["task"] = instance
        return instance.prepared_for(context)

    def _instance(self, arguments: dict[str, Any]) -> BaseOperator:
        token = building_instance.set(True)
        try:
            instance = self._kind(**arguments | {"dag": self.dag, "task_group": self.task_group})
        finally:
            building_instance.reset(token)
        for name in _PLACE:
            setattr(instance, name, getattr(self, name))
        return instance


def _joined(shared: Mapping[str, Any], mapped: Mapping[str, Any]) -> dict[str, Any]:
    if twice := sorted(shared.keys() & mapped.keys()):
        raise Invalid(f"{twice[0]} is given to both partial() and expand_kwargs(). Keep one.")
    return {**shared, **mapped}


def _particular(mapped: Mapping[str, Any]) -> Mapping[str, Any]:
    if shared := sorted(_SHARED & mapped.keys()):
        raise Invalid(f"{shared[0]} is the same for all instances. Give it to partial().")
    return mapped


class PartialOperator:
    """What `Operator.partial(...)` gives. It becomes a task once it is expanded."""

    def __init__(self, kind: type[BaseOperator], shared: Mapping[str, Any]) -> None:
        self._kind = kind
        self._shared = shared

    def expand(self, **mapped: Any) -> MappedOperator:
        for name in sorted(_particular(mapped).keys() - parameters_of(self._kind)):
            refuse(f"{self._kind.__name__} has no argument {name} to map over.", argument=name)
        return MappedOperator.of(self._kind, self._shared, OverArguments(mapped, self._shared))

    def expand_kwargs(self, kwargs: Any, *, strict: bool = True) -> MappedOperator:
        return MappedOperator.of(self._kind, self._shared, OverDicts(kwargs), strict=strict)

    def __rshift__(self, _other: object) -> NoReturn:
        raise Invalid("partial() makes no task yet. Follow it with expand() or expand_kwargs().")

    __lshift__ = __rrshift__ = __rlshift__ = __rshift__
