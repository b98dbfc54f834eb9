from datetime import datetime

from airflow.sdk import DAG, Asset, task

receipts = Asset("receipts", uri="s3://landing/receipts/", watch=True)

with DAG("book_receipts", schedule=receipts):

    @task
    def book(triggering_asset_events):
        for event in triggering_asset_events[receipts]:
            print("Booked", event.extra["payload"]["key"])

    book()

# A backfill ignores the start date, and until then this has no live runs.
with DAG("close_day", schedule="@daily", start_date=datetime(2100, 1, 1)):
    task(lambda: None, task_id="close")()

with DAG("send_reminders"):

    @task
    def connect(ti):
        if ti.try_number == 1:
            raise ConnectionError("The mail server is down")
        print("Connected")

    connect() >> task(lambda: None, task_id="send")()
