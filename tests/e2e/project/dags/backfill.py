from datetime import datetime

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, task

# A backfill ignores the start date, and until then these have no live runs.
FAR_OFF = datetime(2100, 1, 1)

for mode in ("each", "once", "none"):
    days = Asset(f"days_{mode}")

    with DAG(f"produce_{mode}", schedule="@daily", start_date=FAR_OFF):
        EmptyOperator(task_id="publish", outlets=[days])

    with DAG(f"consume_{mode}", schedule=days, max_active_runs=1):

        @task
        def days_seen(triggering_asset_events):
            [events] = triggering_asset_events.values()
            return [event.source_dag_run.logical_date.date().isoformat() for event in events]

        days_seen()

# The DAG that the request in docs/backfill.md names.
with DAG("sales", schedule="@monthly", start_date=FAR_OFF):
    EmptyOperator(task_id="total")
