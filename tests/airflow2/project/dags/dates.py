"""Each task gives the values that Airflow 3 has removed from the context."""

from datetime import timedelta

import pendulum
from airflow import DAG
from airflow.operators.python import PythonOperator

NAMES = (
    *("execution_date", "prev_execution_date", "next_execution_date", "ds", "ts"),
    *("prev_ds", "next_ds", "yesterday_ds", "tomorrow_ds", "data_interval_start"),
    *("prev_ds_nodash", "next_ds_nodash", "yesterday_ds_nodash", "tomorrow_ds_nodash"),
    *("data_interval_end", "test_mode"),
)

for name, zone, schedule in (
    ("daily", "UTC", {"schedule_interval": "@daily"}),
    ("weekdays", "America/Chicago", {"schedule_interval": "30 21 * * MON-FRI"}),
    ("stepped", "UTC", {"schedule_interval": timedelta(hours=6)}),
    ("implicit", "UTC", {}),
):
    with DAG(name, start_date=pendulum.datetime(2026, 3, 6, tz=zone), **schedule):
        PythonOperator(
            task_id="values",
            python_callable=lambda values: values,
            op_args=[{key: f"{{{{ {key} }}}}" for key in NAMES}],
        )
