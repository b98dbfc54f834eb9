"""Validates and cleans each CSV that lands under s3://sales/incoming/.

The result goes to s3://sales/clean/. A bad file fails its run, and so triggers nothing.
"""

import json

import sales_bucket
import sales_csv
from airflow.sdk import dag, task
from airflow.sdk.exceptions import AirflowFailException
from sales_assets import clean, incoming


@dag(schedule=incoming, default_args={"retries": 2}, tags=["sales"])
def clean_sales():
    @task(multiple_outputs=True)
    def validate(triggering_asset_events):
        if not triggering_asset_events[incoming]:
            raise AirflowFailException("Start this DAG by uploading a CSV to s3://sales/incoming/.")
        key = triggering_asset_events[incoming][0].extra["payload"]["key"]
        try:
            sales = sales_csv.parse(sales_bucket.read(key))
        except ValueError as error:
            # Another try would read the same file.
            raise AirflowFailException(f"{key}: {error}") from None
        return {"name": key.removeprefix("incoming/"), "sales": sales}

    @task(outlets=[clean])
    def store(name, sales, outlet_events):
        key = f"clean/{name}.json"
        sales_bucket.write(key, json.dumps(sales))
        outlet_events[clean].extra = {"key": key, "rows": len(sales)}

    checked = validate()
    store(checked["name"], checked["sales"])


clean_sales()
