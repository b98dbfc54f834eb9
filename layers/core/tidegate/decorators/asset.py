"""`@asset`: an asset, and a DAG of one task that produces it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from tidegate.decorators.task import TaskFunction
from tidegate.errors import Invalid
from tidegate.operators.python import PythonOperator
from tidegate.sdk.assets.assets import Asset, AssetAll, NamedAsset, named_assets
from tidegate.sdk.context import Context
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.values import keywords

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
        offered = {each.name: each for each in context["inlets"] if isinstance(each, Asset)} | {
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
        dag_id: str | None = None,
        **arguments: Any,
    ) -> None:
        _require_schedule("@asset", function, arguments)
        self._name = name
        self._dag_id = dag_id
        own = keywords(Asset.__init__) & arguments.keys()
        self._asset_arguments = {key: arguments.pop(key) for key in own}
        self._dag_arguments = arguments

    def __call__(self, function: Callable[..., Any]) -> Asset:
        name = self._name or function.__name__
        produced = Asset(name, **self._asset_arguments)
        _add_dag(self._dag_id or name, self._dag_arguments, function, [produced])
        return produced

    class multi:
        """One task with several outlets. As a schedule, what it gives means all of them."""

        def __init__(
            self,
            function: None = None,
            /,
            *,
            outlets: Iterable[NamedAsset] = (),
            dag_id: str | None = None,
            **dag_arguments: Any,
        ) -> None:
            _require_schedule("@asset.multi", function, dag_arguments)
            self._outlets = named_assets("outlets", outlets)
            if not self._outlets:
                raise Invalid("@asset.multi needs outlets, as in outlets=[orders, refunds].")
            self._dag_id = dag_id
            self._dag_arguments = dag_arguments

        def __call__(self, function: Callable[..., Any]) -> AssetAll:
            if "self" in inspect.signature(function).parameters:
                raise Invalid("An @asset.multi function has several assets, so it takes no self.")
            dag_id = self._dag_id or function.__name__
            _add_dag(dag_id, self._dag_arguments, function, self._outlets)
            return AssetAll(*self._outlets)


def _require_schedule(decorator: str, function: object, arguments: dict[str, Any]) -> None:
    if function is not None or "schedule" not in arguments:
        raise Invalid(
            f"{decorator} needs a schedule, as in {decorator}(schedule='@daily'). None is one."
        )


def _add_dag(
    dag_id: str,
    dag_arguments: dict[str, Any],
    function: Callable[..., Any],
    outlets: list[NamedAsset],
) -> None:
    arguments: dict[str, Any] = {}
    if isinstance(function, TaskFunction):
        arguments |= function.arguments
        function = function.function
    if function.__name__ != function.__qualname__:
        raise Invalid("An @asset function must be at the top level of its module.")
    arguments.setdefault("task_id", function.__name__)
    arguments["outlets"] = [*outlets, *named_assets("outlets", arguments.get("outlets"))]
    with DAG(dag_id, **dag_arguments) as dag:
        dag.doc_md = dag.doc_md or inspect.getdoc(function)
        AssetOperator(function=function, **arguments)
