"""A shop's pipelines, with something in every state that the console shows."""

import logging
from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG, Asset, AssetWatcher, Param, task

from tidegate.sensors import SignalSensor, WaitSensor
from tidegate.timetables import PartitionedAssetTimetable
from tidegate.triggers import S3ObjectTrigger

START = datetime(2020, 1, 1, tzinfo=UTC)
log = logging.getLogger(__name__)


def has_rows(event):
    return event.extra.get("rows") != 0


uploads = Asset("order_files", uri="s3://landing/orders/", watch=True)
orders = Asset("orders", uri="s3://lake/orders", freshness=timedelta(hours=26))
customers = Asset("customers", uri="s3://lake/customers", freshness=timedelta(hours=26))
rates = Asset("exchange_rates", freshness=timedelta(hours=3))
revenue = Asset("revenue", uri="s3://lake/revenue")
stock = Asset("stock_levels", checks=[has_rows])
by_day = S3ObjectTrigger(bucket="landing", key="clicks/", partition_pattern=r"day=([\d-]+)/")
clicks = Asset("clicks", watchers=[AssetWatcher(name="files", trigger=by_day)])


def step(task_id, **options):
    return task(lambda: print(f"{task_id} is done"), task_id=task_id, **options)()


with DAG("load_orders", schedule=uploads, tags=["sales"], description="Loads each uploaded file"):

    @task(outlets=[orders])
    def load(triggering_asset_events):
        for event in triggering_asset_events[uploads]:
            print("Loaded", event.extra["payload"]["key"])

    step("validate") >> load()

with DAG("sync_customers", schedule="0 */2 * * *", start_date=START, tags=["crm"]):

    @task
    def regions():
        return ["emea", "apac", "americas"]

    @task(retries=1, retry_delay=timedelta(seconds=30))
    def export(region, ti):
        if region == "apac" and ti.try_number == 1:
            raise TimeoutError("The CRM did not answer in time")
        log.info("Exported the customers of %s", region)

    settle = WaitSensor(task_id="let_replicas_settle", time_to_wait=timedelta(seconds=90))
    merge = step("merge")
    export.expand(region=regions()) >> merge >> settle >> step("publish", outlets=[customers])
    merge >> step("audit")

with DAG("fetch_rates", schedule="@hourly", start_date=START, tags=["finance"]):

    @task(retries=1, retry_delay=timedelta(seconds=20))
    def download(ti, dag_run):
        log.info("Asking the bank for today's rates")
        if datetime.now(UTC) - dag_run.run_after < timedelta(hours=5) and ti.try_number <= 2:
            log.warning("The bank's certificate was not accepted")
            raise ConnectionError(f"The bank refused try {ti.try_number}")
        print("Got 31 rates")

    step("log_in") >> download() >> step("convert") >> step("store", outlets=[rates])

with DAG("daily_revenue", schedule=orders & customers & rates, tags=["finance", "sales"]):
    step("join") >> step("total", outlets=[revenue])

with DAG("board_report", schedule=revenue, tags=["finance"], max_active_runs=1):
    SignalSensor(task_id="approval", name="cfo-approves") >> step("send")

with DAG("reorder", schedule=stock, tags=["warehouse"]):
    step("place_orders")

with DAG("sessions", schedule=PartitionedAssetTimetable(assets=clicks), tags=["web"]):
    step("sessionize")

with DAG("archive", schedule="@daily", start_date=START, tags=["warehouse"]):
    step("compact")

with DAG(
    "export_ledger",
    tags=["finance"],
    params={
        "year": Param(2025, type="integer", minimum=2000, description="The financial year"),
        "format": Param("csv", enum=["csv", "parquet"]),
        "recipient": "books@example.com",
        "draft": True,
    },
):
    task(lambda params: print(sorted(params.items())), task_id="write")()
