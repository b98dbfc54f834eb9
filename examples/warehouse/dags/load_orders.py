"""Loads each day's orders from S3 into Postgres, checks them, and tells Slack the revenue.

It needs two connections: `warehouse`, to Postgres, and `slack_default`, an incoming webhook. S3
needs none, since the worker's role may read what a task names in its inlets.
"""

import csv
from datetime import UTC, datetime, timedelta

from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.common.sql.operators.sql import (
    SQLColumnCheckOperator,
    SQLExecuteQueryOperator,
)
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.providers.slack.notifications.slack_webhook import send_slack_webhook_notification
from airflow.providers.slack.operators.slack_webhook import SlackWebhookOperator
from airflow.sdk import DAG, Asset, task

import tidegate

COLUMNS = ["day", "order_id", "country", "amount"]

with DAG(
    "load_orders",
    schedule="@daily",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    default_args={
        "conn_id": "warehouse",
        "on_failure_callback": send_slack_webhook_notification(
            text="{{ ti.task_id }} failed for the orders of {{ ds }}."
        ),
    },
):

    @task(inlets=[Asset("s3://orders/incoming/")], retries=2)
    def load(ds):
        text = S3Hook().read_key(f"incoming/{ds}.csv", tidegate.bucket("orders"))
        orders = [{"day": ds, **order} for order in csv.DictReader(text.splitlines())]
        rows = [[order[column] for column in COLUMNS] for order in orders]
        PostgresHook("warehouse").insert_rows("orders", rows, target_fields=COLUMNS)

    # The upload wakes it. Until then, nothing runs.
    wait = S3KeySensor(
        task_id="wait", bucket_key="s3://orders/incoming/{{ ds }}.csv", timeout=timedelta(hours=12)
    )
    prepare = SQLExecuteQueryOperator(task_id="prepare", sql="sql/prepare.sql")
    check = SQLColumnCheckOperator(
        task_id="check",
        table="orders",
        partition_clause="day = '{{ ds }}'",
        column_mapping={
            "country": {"null_check": {"equal_to": 0}},
            "amount": {"min": {"geq_to": 0}},
        },
    )
    revenue = SQLExecuteQueryOperator(
        task_id="revenue", sql="sql/revenue.sql", outlets=[Asset("revenue")]
    )
    total = SQLExecuteQueryOperator(
        task_id="total", sql="SELECT sum(amount) FROM revenue WHERE day = '{{ ds }}'"
    )
    announce = SlackWebhookOperator(
        task_id="announce",
        slack_webhook_conn_id="slack_default",
        message="Revenue on {{ ds }}: {{ ti.xcom_pull('total')[0][0] }}",
    )

    wait >> prepare >> load() >> check >> revenue >> total >> announce
