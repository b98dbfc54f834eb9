"""Writes each day's exchange rates to s3://sales/rates/<day>.json.

The rates are made up: they come from reference/rates.csv, a small table that ships with the DAGs,
where a real pipeline would ask a bank. A run depends only on its date, so past days can be
backfilled.
"""

import csv
import json
from datetime import UTC, datetime
from pathlib import Path

import sales_bucket
from airflow.sdk import dag, task
from sales_assets import rates

TABLE = Path(__file__).parent / "reference" / "rates.csv"


@dag(schedule="@daily", start_date=datetime(2026, 1, 1, tzinfo=UTC), tags=["sales"])
def exchange_rates():
    @task(outlets=[rates], retries=2)
    def publish(dag_run, outlet_events):
        # A run that is triggered by hand may have no logical date.
        day = (dag_run.logical_date or dag_run.run_after).date().isoformat()
        table = csv.DictReader(TABLE.read_text().splitlines())
        in_force = {row["currency"]: row["euros"] for row in table if row["valid_from"] <= day}
        key = f"rates/{day}.json"
        sales_bucket.write(key, json.dumps(in_force))
        outlet_events[rates].extra = {"key": key, "day": day}

    publish()


exchange_rates()
