"""`@asset`: an asset, and a DAG of one task that produces it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from tidegate.errors import Invalid
from tidegate.operators.python import PythonOperator
from tidegate.sdk.assets import DEFAULT_GROUP, Asset, AssetWatcher
from tidegate.sdk.context import Context
from tidegate.sdk.dag import DAG
from tidegate.sdk.task_decorator import TaskFunction
from tidegate.sdk.unsupported import refused_method

_INJECTED = ("self", "context", "outlet_events")


class AssetOperator(PythonOperator):
    """Hands its function the asset itself, the context, and other assets by their names."""

    custom_operator_name = "@asset"

    def __init__(self, *, function: Callable[..., Any], **kwargs: Any) -> None:
        parameters = inspect.signature(function).parameters.values()
        if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
            raise Invalid("An @asset function takes named parameters only, not *args or **kwargs.")
        self.function = function
        # The assets may be defined in other files, so the loader and the worker look them up.
        self.inlet_names = [
            p.name for p in parameters if p.name not in _INJECTED and p.default is p.empty
        ]
        super().__init__(python_callable=self._produce, **kwargs)

    def _produce(self, **context: Any) -> Any:
        offered = {inlet.name: inlet for inlet in context["inlets"]} | {
            "self": self.outlets[0],
            "context": Context(context),
            "outlet_events": context["outlet_events"],
        }
        parameters = inspect.signature(self.function).parameters
        wanted = [name for name in parameters if name in _INJECTED or name in self.inlet_names]
        return self.function(**{name: offered[name] for name in wanted})


class asset:
    """Takes the arguments of `Asset` and of `DAG`. Names default to that of the function."""

    def __init__(
        self,
        function: None = None,
        /,
        *,
        name: str | None = None,
        uri: str | None = None,
        group: str = DEFAULT_GROUP,
        extra: dict[str, Any] | None = None,
        watchers: Iterable[AssetWatcher] = (),
        dag_id: str | None = None,
        **dag_arguments: Any,
    ) -> None:
        if function is not None or "schedule" not in dag_arguments:
            raise Invalid("@asset needs a schedule, as in @asset(schedule='@daily'). None is one.")
        self._name = name
        self._dag_id = dag_id
        self._asset_arguments: dict[str, Any] = {
            "uri": uri,
            "group": group,
            "extra": extra,
            "watchers": watchers,
        }
        self._dag_arguments = dag_arguments

    def __call__(self, function: Callable[..., Any]) -> Asset:
        arguments: dict[str, Any] = {}
        if isinstance(function, TaskFunction):
            arguments |= function.arguments
            function = function.function
        if function.__name__ != function.__qualname__:
            raise Invalid("An @asset function must be at the top level of its module.")
        name = self._name or function.__name__
        produced = Asset(name, **self._asset_arguments)
        arguments.setdefault("task_id", function.__name__)
        arguments["outlets"] = [produced, *arguments.get("outlets", ())]
        with DAG(self._dag_id or name, **self._dag_arguments) as dag:
            dag.doc_md = dag.doc_md or inspect.getdoc(function)
            AssetOperator(function=function, **arguments)
        return produced

    multi = staticmethod(refused_method("asset.multi"))
