"""Builds the context of one attempt."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from tidegate.errors import NotFound
from tidegate.model.state import task_state_folder
from tidegate.ports import Clock
from tidegate.runtime.context.airflow2 import airflow2_values, dates_of
from tidegate.runtime.context.asset_events import OutletEvents, TriggeringAssetEvents
from tidegate.runtime.context.event_reader import EventReader
from tidegate.runtime.context.history import History
from tidegate.runtime.context.inlets import InletEvents
from tidegate.runtime.context.instance import TaskInstanceView
from tidegate.runtime.context.lookups import Lookups
from tidegate.runtime.context.state_stores import AssetStateStores, StateStore
from tidegate.runtime.context.views import DagRunView
from tidegate.sdk.assets.assets import AssetAlias
from tidegate.sdk.configuration.options import is_airflow2
from tidegate.sdk.context import Context
from tidegate.sdk.graph.dag import DAG
from tidegate.sdk.params import NOTSET, ParamsDict
from tidegate.sdk.secrets.connections import Connection
from tidegate.sdk.secrets.variables import Variable
from tidegate.sdk.templating import macros
from tidegate.state import State

_DATE_FORMATS = {
    "ds": "YYYY-MM-DD",
    "ds_nodash": "YYYYMMDD",
    "ts_nodash": "YYYYMMDD[T]HHmmss",
}


def _of_previous_success() -> dict[str, str]:
    """The keys that tell of the last successful run, each with that run's attribute."""
    names = ("data_interval_start", "data_interval_end", "start_date", "end_date")
    keys = {f"prev_{name}_success": name for name in names}
    return keys | ({"prev_execution_date_success": "logical_date"} if is_airflow2() else {})


class RunContext(Context):
    """The `prev_*_success` keys cost requests, so they are filled in when one is asked for."""

    history: History
    lookups: Lookups

    def __missing__(self, key: str) -> Any:
        if key not in _of_previous_success():
            return super().__missing__(key)
        self._read_previous_success()
        return self[key]

    def __contains__(self, key: object) -> bool:
        return key in _of_previous_success() or super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def fill_for(self, function: Callable[..., Any]) -> None:
        """A function that takes the context as arguments cannot ask later."""
        if any(
            parameter.kind is parameter.VAR_KEYWORD or name in _of_previous_success()
            for name, parameter in inspect.signature(function).parameters.items()
        ):
            self._read_previous_success()

    def _read_previous_success(self) -> None:
        run = self.history.previous_success()
        view = self.lookups.view(run) if run else None
        self.update(
            {key: getattr(view, name, None) for key, name in _of_previous_success().items()}
        )


class _ByName:
    """Gives a template `conn.warehouse`, and `conn.get("warehouse", default)`."""

    def __init__(self, read: Callable[[str], Any]) -> None:
        self._read = read

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Any:
        try:
            return self._read(name)
        except NotFound as error:
            # Jinja would swallow a KeyError, and the advice with it.
            raise NotFound(str(error)) from None

    def get(self, name: str, default: Any = NOTSET) -> Any:
        try:
            return self[name]
        except NotFound:
            if default is NOTSET:
                raise
            return default


def run_context(dag: DAG, history: History, lookups: Lookups) -> RunContext:
    """The date keys of a run with no logical date are present, and None."""
    run = lookups.own_run = DagRunView(history.run, lookups)
    events = TriggeringAssetEvents(EventReader(lookups, history.run))
    if is_airflow2() and not run.logical_date:
        vars(run).update(dates_of(run, dag, events))
    date = run.logical_date
    timestamp = date.isoformat() if date else None
    context = RunContext(
        {key: date.format(form) if date else None for key, form in _DATE_FORMATS.items()},
        ts=timestamp,
        ts_nodash_with_tz=timestamp and timestamp.replace("-", "").replace(":", ""),
        logical_date=date,
        data_interval_start=run.data_interval_start,
        data_interval_end=run.data_interval_end,
        partition_key=run.partition_key,
        partition_date=run.partition_date,
        dag=dag,
        dag_run=run,
        run_id=run.run_id,
        conf=run.conf,
        params=_params(dag.params, run.conf),
        triggering_asset_events=events,
        macros=macros,
        var={
            "value": _ByName(Variable.get),
            "json": _ByName(lambda key: Variable.get(key, deserialize_json=True)),
        },
        conn=_ByName(Connection.get),
    )
    if is_airflow2():
        context.update(airflow2_values(run, dag, events))
    context.history, context.lookups = history, lookups
    return context


def add_instance(
    context: RunContext, instance: TaskInstanceView, outlet_events: OutletEvents, clock: Clock
) -> None:
    context.lookups.own_instance = instance
    store, blobs = context.lookups.store, context.lookups.blobs
    task, moment = instance.task, context["ds_nodash"] or instance.run_id
    folder = task_state_folder(instance.dag_id, instance.run_id, task.task_id, instance.map_index)
    produced = [each for each in task.outlets if not isinstance(each, AssetAlias)]
    context.update(
        params=_params(context["dag"].params, task.params, context["conf"]),
        task=task,
        ti=instance,
        task_instance=instance,
        task_instance_key_str=f"{instance.dag_id}__{instance.task_id}__{moment}",
        task_reschedule_count=0,
        map_index_template=task.map_index_template,
        inlets=list(task.inlets),
        inlet_events=InletEvents(context["triggering_asset_events"].reader, task.inlets),
        outlets=list(task.outlets),
        outlet_events=outlet_events,
        task_state_store=StateStore(lambda: State(folder, blobs, clock)),
        asset_state_store=AssetStateStores([*task.inlets, *produced], store, blobs, clock),
    )


def _params(*layers: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: value for layer in layers for name, value in ParamsDict(layer).dump().items()}
    return copy.deepcopy(values)
