"""Builds the context of one attempt."""

import copy

from tidegate.runtime.asset_events import OutletEvents, TriggeringAssetEvents
from tidegate.runtime.views import DagRunView, TaskInstanceView
from tidegate.sdk.context import Context
from tidegate.sdk.dag import DAG

_DATE_FORMATS = {
    "ds": "YYYY-MM-DD",
    "ds_nodash": "YYYYMMDD",
    "ts_nodash": "YYYYMMDD[T]HHmmss",
}


def build_context(
    dag: DAG,
    run: DagRunView,
    instance: TaskInstanceView,
    triggering_events: TriggeringAssetEvents,
    outlet_events: OutletEvents,
) -> Context:
    """The date keys of a run with no logical date are present, and None."""
    task, date = instance.task, run.logical_date
    texts = {key: date.format(form) if date else None for key, form in _DATE_FORMATS.items()}
    timestamp = date.isoformat() if date else None
    return Context(
        texts,
        ts=timestamp,
        ts_nodash_with_tz=timestamp and timestamp.replace("-", "").replace(":", ""),
        logical_date=date,
        data_interval_start=run.data_interval_start,
        data_interval_end=run.data_interval_end,
        partition_key=run.partition_key,
        partition_date=None,
        dag=dag,
        dag_run=run,
        run_id=run.run_id,
        conf=run.conf,
        params=copy.deepcopy(dag.params | task.params) | run.conf,
        task=task,
        ti=instance,
        task_instance=instance,
        task_instance_key_str=f"{dag.dag_id}__{task.task_id}__{texts['ds_nodash'] or run.run_id}",
        task_reschedule_count=0,
        map_index_template=None,
        inlets=list(task.inlets),
        outlets=list(task.outlets),
        triggering_asset_events=triggering_events,
        outlet_events=outlet_events,
    )
