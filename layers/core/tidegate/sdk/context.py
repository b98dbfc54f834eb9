"""What a running task knows about its run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from tidegate.errors import Refused

KEYS = frozenset(
    {
        "asset_state_store",
        "conf",
        "conn",
        "dag",
        "dag_run",
        "data_interval_end",
        "data_interval_start",
        "ds",
        "ds_nodash",
        "inlet_events",
        "inlets",
        "logical_date",
        "macros",
        "map_index_template",
        "outlet_events",
        "outlets",
        "params",
        "partition_date",
        "partition_key",
        "prev_data_interval_end_success",
        "prev_data_interval_start_success",
        "prev_end_date_success",
        "prev_start_date_success",
        "run_id",
        "task",
        "task_instance",
        "task_instance_key_str",
        "task_reschedule_count",
        "task_state_store",
        "ti",
        "triggering_asset_events",
        "ts",
        "ts_nodash",
        "ts_nodash_with_tz",
        "var",
    }
)
# A project for Airflow 2 has these too. Each comes with what takes its place in Airflow 3.
AIRFLOW2_KEYS = {
    "execution_date": "logical_date",
    "next_execution_date": "data_interval_end",
    "next_ds": "data_interval_end | ds",
    "next_ds_nodash": "data_interval_end | ds_nodash",
    "prev_execution_date": "prev_data_interval_start_success, or arithmetic on logical_date",
    "prev_execution_date_success": "prev_data_interval_start_success",
    **dict.fromkeys(("prev_ds", "prev_ds_nodash"), "macros.ds_add, or arithmetic on logical_date"),
    **dict.fromkeys(("yesterday_ds", "yesterday_ds_nodash"), "macros.ds_add(ds, -1)"),
    **dict.fromkeys(("tomorrow_ds", "tomorrow_ds_nodash"), "macros.ds_add(ds, 1)"),
    "triggering_dataset_events": "triggering_asset_events",
    "test_mode": "a variable of your own",
}


def removed(key: str) -> str:
    return (
        f"{key}, which Airflow 3 has removed. Use {AIRFLOW2_KEYS[key]}, or set "
        'schedule_semantics = "airflow2" in tidegate.toml.'
    )


class Context(dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        raise KeyError(f"The task reads {removed(key)}" if key in AIRFLOW2_KEYS else key)


class ParsingContext(NamedTuple):
    dag_id: str | None = None
    task_id: str | None = None


def get_parsing_context() -> ParsingContext:
    """It never names a DAG: a worker imports a file once, for all the DAGs in it."""
    return ParsingContext()


# Not a context variable, so that the threads which a task starts see it too.
_running: list[Context] = []


def is_running() -> bool:
    return bool(_running)


def get_current_context() -> Context:
    if not _running:
        raise Refused("There is a context only while a task runs. Ask for it in one.")
    return _running[-1]


@contextmanager
def running_in(context: Context) -> Iterator[None]:
    _running.append(context)
    try:
        yield
    finally:
        _running.pop()
