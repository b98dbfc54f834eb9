"""Classes that their providers have since dropped, some by paths that Airflow 2 redirects."""

from pathlib import Path

from airflow import DAG
from airflow.decorators import task
from airflow.hooks.postgres_hook import PostgresHook
from airflow.hooks.S3_hook import S3Hook
from airflow.operators.http_operator import SimpleHttpOperator
from airflow.operators.sql import BranchSQLOperator, SQLValueCheckOperator
from airflow.providers.amazon.aws.operators.s3 import S3CreateBucketOperator, S3CreateObjectOperator
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.amazon.aws.transfers.s3_to_sql import S3ToSqlOperator
from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.http.sensors.http import HttpSensor
from airflow.providers.postgres.operators.postgres import PostgresOperator
from airflow.providers.slack.notifications.slack_webhook import send_slack_webhook_notification
from airflow.providers.slack.operators.slack_webhook import SlackWebhookOperator
from airflow.providers.smtp.operators.smtp import EmailOperator
from airflow.sensors.sql import SqlSensor

CONNECTIONS = {
    "aws_conn_id": "lake",
    "postgres_conn_id": "warehouse",
    "http_conn_id": "web",
    "slack_webhook_conn_id": "chat",
}
SQL = {"conn_id": "warehouse"}


@task
def found(ti):
    def received(path):
        return HttpHook("GET", "web").run(path).json()

    return {
        "rows": PostgresHook("warehouse").get_records("select day, amount from orders"),
        "object": S3Hook("lake").read_key("orders.csv", "old"),
        "reply": ti.xcom_pull("post"),
        "posted": received("/old"),
        "chats": len(received("/services/T0/B0/made-up")),
        "mails": len(received("/mail/old@example.com")),
    }


with DAG("old", schedule_interval="@daily", catchup=False, default_args=CONNECTIONS):
    (
        S3CreateBucketOperator(task_id="bucket", bucket_name="old")
        >> S3CreateObjectOperator(
            task_id="put", s3_key="s3://old/orders.csv", data="{{ prev_ds }},7"
        )
        >> S3KeySensor(task_id="arrived", bucket_key="s3://old/orders.csv")
        >> PostgresOperator(task_id="create", sql="create table orders (day text, amount int)")
        >> S3ToSqlOperator(
            task_id="load",
            s3_bucket="old",
            s3_key="orders.csv",
            table="orders",
            sql_conn_id="warehouse",
            parser=lambda path: [Path(path).read_text().split(",")],
        )
        >> SqlSensor(task_id="loaded", sql="select count(*) from orders", **SQL)
        >> SQLValueCheckOperator(task_id="check", sql="select 7", pass_value=7, **SQL)
        >> BranchSQLOperator(
            task_id="branch",
            sql="select true",
            follow_task_ids_if_true=["ready"],
            follow_task_ids_if_false=[],
            **SQL,
        )
        >> HttpSensor(task_id="ready", endpoint="/ready/old", poke_interval=0.1)
        >> SimpleHttpOperator(
            task_id="post",
            endpoint="/old",
            data="{{ execution_date.day }}",
            response_filter=lambda response: response.json()["ok"],
            on_success_callback=send_slack_webhook_notification(
                slack_webhook_conn_id="chat", text="{{ ti.task_id }}"
            ),
        )
        >> SlackWebhookOperator(task_id="chat", message="Loaded")
        >> EmailOperator(task_id="mail", to="old@example.com", subject="Loaded", html_content="7")
        >> found()
    )
